"""Turns that a real agent undid or imported."""

import contextlib
import json
import time

from tests.agents import asking
from tests.support.model import Call
from tests.support.pi import Terminal
from tests.support.waiting import until

KEPT, UNDONE = "Set the heron timeout to 30 s.", "Set the heron timeout to 5 s."


def undone(home, session):
    home.json("sync")
    return [passage["text"] for passage in asking.passages(home, session) if passage["off_branch"]]


def assert_the_kept_word_leads(home):
    hits = [hit for hit in asking.hits(home, "heron timeout") if hit["role"] == "user"]
    assert [(hit["text"].partition("\n")[0], hit["status"]) for hit in hits] == [
        (KEPT, "active"),
        (UNDONE, "off-branch"),
    ]


def test_a_rewind_in_claude_code_stays_marked_after_its_file_is_deleted(home, claude):
    session = claude.ask(KEPT, "Thirty.")
    [file] = claude.files()
    reply = [row for row in map(json.loads, file.read_text().splitlines()) if row["type"] == "assistant"][-1]
    claude.ask(UNDONE, "Five.", resume=session)
    asking.read_all(home)
    claude.ask("Carry on.", "Done.", resume=session, options=["--resume-session-at", reply["uuid"]])
    assert undone(home, session) == [UNDONE, "Five."]
    file.unlink()
    assert undone(home, session) == [UNDONE, "Five."]
    assert_the_kept_word_leads(home)


def test_codex_reverts_renames_and_sets_a_goal(home, codex):
    asking.read_all(home)
    with codex.app_server() as call:
        session = call("thread/start", cwd=str(home.project))["thread"]["id"]

        def ask(text):
            started = call(
                "turn/start", until="turn/completed", threadId=session, input=[{"type": "text", "text": text}]
            )
            return started["turn"]["id"]

        turns = [ask(KEPT), ask(UNDONE), ask("Run the tests.")]
        call("thread/revert", threadId=session, beforeTurnId=turns[1])
        ask("Carry on.")
        call("thread/goal/set", threadId=session, objective="Make it fast.", status="paused")
        call("thread/goal/set", threadId=session, tokenBudget=5000)
        assert undone(home, session) == [UNDONE, "ok", "Run the tests.", "ok"]
        assert_the_kept_word_leads(home)
        assert asking.conversation(home, session).count(("user", "Make it fast.")) == 1
        home.start()
        for name in ("Timeouts", "Herons", "Timeouts"):
            call("thread/name/set", threadId=session, name=name)
            until(lambda name=name: asking.sessions(home)[session]["title"] == name)


def test_opencode_undoes_redoes_and_then_deletes_the_rows(home, opencode):
    asking.read_all(home)
    with opencode.server() as call:
        session = call("POST", "/session")["id"]
        opencode.send(call, session, KEPT, "Thirty.")
        prompt = opencode.send(call, session, UNDONE, "Five.")
        for action, expected in (
            ("revert", [UNDONE, "Five."]),
            ("unrevert", []),
            ("revert", [UNDONE, "Five."]),
        ):
            call("POST", f"/session/{session}/{action}", messageID=prompt)
            assert undone(home, session) == expected
        opencode.send(call, session, "Carry on.", "Done.")
    assert undone(home, session) == [UNDONE, "Five."]
    home.json("sync", "--rescan")
    assert undone(home, session) == [UNDONE, "Five."]
    assert_the_kept_word_leads(home)


def test_gemini_rewinds(home, gemini):
    session = gemini.ask(KEPT, "Thirty.")
    gemini.ask(UNDONE, "Five.", resume=session)
    steps = [
        ("/rewind", "Jump back"),
        ("\r", "Stay at current position"),
        ("\x1b[A", f"● {UNDONE}"),
        ("\r", "Confirm Rewind"),
        ("\r", ""),
    ]

    def is_rewound():
        return "$rewindTo" in gemini.file_of(session).read_text()

    def try_to_rewind(pause):
        """Gemini CLI drops keys while it starts, and takes one that follows another at once for pasted text."""
        terminal = Terminal(gemini.invocation("--resume", session))
        try:
            terminal.wait_for("Type your message")
            for keys, then in steps:
                time.sleep(pause)
                terminal.type(keys, "")
                until(lambda then=then: then in terminal.drawn(), 10 * pause)
            until(is_rewound, 10 * pause)
        finally:
            terminal.quit()

    for pause in (1, 2, 4, 6):
        with contextlib.suppress(AssertionError):
            if not is_rewound():
                try_to_rewind(pause)

    asking.read_all(home)
    assert undone(home, session) == [UNDONE, "Five."]
    assert_the_kept_word_leads(home)


def import_into(codex):
    with codex.app_server() as call:
        found = call("externalAgentConfig/detect", includeHome=True, cwds=[str(codex.home.project)])["items"]
        sessions = [item for item in found if item["itemType"] == "SESSIONS"]
        call(
            "externalAgentConfig/import",
            until="externalAgentConfig/import/completed",
            migrationItems=sessions,
        )


def test_an_import_into_codex_is_stored_once_and_brings_back_nothing_forgotten(home, claude, codex):
    forgotten, kept = claude.ask("The stoat is a secret.", "Noted."), claude.ask(KEPT, "Thirty.")
    asking.read_all(home)
    home.json("forget", "--session", forgotten, "--yes")
    import_into(codex)
    assert len(codex.files()) == 2
    for file in claude.files():
        file.unlink()
    home.json("sync")
    assert list(asking.sessions(home)) == [kept]
    assert b"stoat" not in home.stored_bytes()


def test_an_import_whose_original_is_not_read_has_its_first_date_and_no_tool_output(home, claude, codex):
    claude.ask(KEPT, Call("Bash", {"command": "echo okapi"}), "Thirty.")
    [file] = claude.files()
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    file.write_text(
        "".join(json.dumps(row | {"timestamp": "2026-01-05T09:00:00.000Z"}) + "\n" for row in rows)
    )
    import_into(codex)
    home.json("install", "--no-service", "--with", "codex")
    home.json("sync")
    [session] = asking.sessions(home)
    said = [(passage["text"], passage["time"]) for passage in asking.passages(home, session)]
    assert said == [(KEPT, "2026-01-05T09:00:00.000Z"), ("Thirty.", "2026-01-05T09:00:00.000Z")]
