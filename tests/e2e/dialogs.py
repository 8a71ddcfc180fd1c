"""A user who types a slash command into Pi over RPC, and answers its dialogs."""

from dataclasses import dataclass

from tests.support.pi import PATIENCE
from tests.support.waiting import until

ESCAPE = object()
_DIALOGS = ("select", "confirm", "input", "editor")


@dataclass(frozen=True)
class Shown:
    dialogs: list[dict]
    notices: list[str]
    editor: list[str]
    """Each text that was put into the editor."""

    @property
    def said(self):
        return "\n".join(self.notices)


def use(session, line, *answers):
    """Run a command that opens exactly one dialog for each answer.

    A selector is answered with a part of one label, or with its index. A function is called, and gives the answer.
    """
    session.confirm = None
    since, id = len(session.events), session.send("prompt", message=line)

    def requests(*methods):
        return [each for each in session.seen("extension_ui_request", since) if each["method"] in methods]

    def dialog(number):
        """None if the command has ended instead."""
        until(lambda: len(requests(*_DIALOGS)) > number or session.seen("response", since, id=id), PATIENCE)
        return next(iter(requests(*_DIALOGS)[number:]), None)

    for number, answer in enumerate(answers):
        asked = dialog(number)
        assert asked, f"It ended before {answer!r}: {requests('notify')}"
        session.answer(asked, **_reply(asked, answer() if callable(answer) else answer))
    assert dialog(len(answers)) is None
    assert session.response(id)["disposition"] == "handled"
    return Shown(
        requests(*_DIALOGS),
        [each["message"] for each in requests("notify")],
        [each["text"] for each in requests("set_editor_text")],
    )


def _reply(dialog, answer):
    if answer is ESCAPE:
        return {"cancelled": True}
    assert isinstance(answer, bool) == (dialog["method"] == "confirm"), dialog
    if dialog["method"] == "confirm":
        return {"confirmed": answer}
    if dialog["method"] != "select":
        return {"value": answer}
    if isinstance(answer, int):
        return {"value": dialog["options"][answer]}
    labels = [each for each in dialog["options"] if answer in each]
    assert len(labels) == 1, (answer, dialog["options"])
    return {"value": labels[0]}
