"""The changes, and the pages that ask before them. One that is refused comes back with all that was typed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from omwatch.errors import OmwatchError
from omwatch.paths import shorten
from omwatch.system.text import count
from omwatch.web import pages
from omwatch.web.site import Outcome
from omwatch.web.templates import PASSAGES_OFFERED
from omwatch.web.visit import Visit


def add_note(visit: Visit) -> Response:
    form, names = visit.form, ("type", "name", "since", "privacy", "evidence")
    details: dict[str, Any] = {name: form.get(name, "").strip() or None for name in names}
    details["global"] = "global" in form
    try:
        added = visit.perform(
            "note_add", text=_one_line(visit), core="core" in form, tags=_tags(visit), **details
        )
    except OmwatchError as error:
        return pages.notes(visit, error)
    undo = added["id"] if added["created"] else None
    return _done(visit, added, undo, visit.link("notes"))


def _one_line(visit: Visit) -> str:
    """The box wraps, so a line break in it means nothing."""
    return " ".join(visit.form.get("text", "").split())


def ask_to_correct(visit: Visit, error: OmwatchError | None = None) -> Response:
    """A long message is several passages, of which one is to be chosen."""
    more = (visit.query_param("or") or "").split()[:PASSAGES_OFFERED]
    items = [pages.described(visit, id=other)["item"] for other in (visit.path_param("id"), *more)]
    return visit.page("correct.html", error, items=items)


def correct(visit: Visit) -> Response:
    try:
        added = visit.perform("note_add", text=_one_line(visit), replaces=_chosen(visit), since=_until(visit))
    except OmwatchError as error:
        return ask_to_correct(visit, error)
    undo = added["id"] if added["created"] else added["closed"][0]
    return _done(visit, added, undo)


def close(visit: Visit) -> Response:
    if _one_line(visit):
        return correct(visit)
    try:
        closed = visit.perform("note_close", id=_chosen(visit), until=_until(visit))

    except OmwatchError as error:
        return ask_to_correct(visit, error)
    return _done(visit, closed, closed["id"] if closed["changed"] else None)


def _until(visit: Visit) -> str | None:
    return visit.form.get("until", "").strip() or None


def reopen(visit: Visit) -> Response:
    return _done(visit, visit.perform("note_reopen", id=visit.path_param("id")))


def ask_to_edit(visit: Visit, error: OmwatchError | None = None) -> Response:
    note = pages.listed_note(visit, pages.described(visit)["item"]["id"])
    return visit.page("edit.html", error, note=note)


def edit(visit: Visit) -> Response:
    fields = {"text": _one_line(visit), "tags": _tags(visit), "global": "global" in visit.form}
    try:
        done = visit.perform("note_edit", id=visit.path_param("id"), **fields)
    except OmwatchError as error:
        return ask_to_edit(visit, error)
    return _done(visit, done)


def _tags(visit: Visit) -> list[str]:
    return visit.form.get("tags", "").replace(",", " ").split()


def _chosen(visit: Visit) -> str:
    return visit.form.get("id") or visit.path_param("id")


def mark_core(visit: Visit) -> Response:
    marked = visit.perform("note_core", id=visit.path_param("id"), off="off" in visit.form)
    return _done(visit, marked, onward=visit.back.replace(visit.path_param("id"), marked["id"]))


def undo(visit: Visit) -> Response:
    return _done(visit, visit.perform("note_undo", id=visit.form.get("id", "-")))


def _done(
    visit: Visit, change: Mapping[str, Any], undo: str | None = None, onward: str | None = None
) -> Response:
    return visit.done(Outcome(change["text"], _remarks(visit, change), undo), onward)


def _remarks(visit: Visit, change: Mapping[str, Any]) -> list[str]:
    """The warnings about a change to the notes. This also brings Lean Context up to date with it."""
    warnings = [change["warning"]] if change.get("warning") else []
    return warnings + (visit.update_lean_context() if change.get("lean_context_is_behind") else [])


def ask_for_level(visit: Visit) -> Response:
    return visit.page("privacy.html", item=pages.described(visit)["item"])


def set_level(visit: Visit) -> Response:
    done = visit.perform("privacy", id=visit.path_param("id"), level=visit.form.get("level", ""))
    remarks = [f"Lean Context has not caught up with this yet. {error}" for error in done["errors"]]
    remarks += [*done["out_of_reach"], *_remarks(visit, done)]
    return visit.done(Outcome(f"{done['id']} is now {done['privacy']}.", remarks))


def ask_to_forget(visit: Visit) -> Response:
    return visit.page("forget.html", plan=visit.perform("forget", **_target(visit)))


def forget(visit: Visit) -> Response:
    done = visit.perform("forget", confirm=True, **_target(visit))
    if done["kind"] == "note":
        message = f"Note {done['target']} is closed and hidden."
        remarks = [
            f"Its text is still in {shorten(done['file'])}, and git history holds it too.",
            *_remarks(visit, done),
        ]
    else:
        memories = f"{count(done['memories'], 'memory', 'memories')} and " if done["memories"] else ""
        message = f"Forgot {memories}{count(done['passages'], 'passage')}."
        remarks = done["out_of_reach"]
    return visit.done(Outcome(message, [*done["errors"], *remarks]))


def ask_for_text(visit: Visit, error: OmwatchError | None = None) -> Response:
    return visit.page("forget_text.html", error)


def forget_text(visit: Visit) -> Response:
    """The preview is a POST too, which keeps the text out of the browser's history."""
    try:
        return forget(visit) if "confirm" in visit.form else ask_to_forget(visit)
    except OmwatchError as error:
        return ask_for_text(visit, error)


def _target(visit: Visit) -> dict[str, Any]:
    if "matching" in visit.form:
        return {"matching": visit.form["matching"]}
    if session := visit.query_param("session"):
        return {"session": session}
    if not visit.kind:
        pages.not_found(visit)
    return {"id": visit.path_param("id")}
