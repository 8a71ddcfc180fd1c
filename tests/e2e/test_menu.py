"""The subcommands of `/omwatch` that ask the daemon."""

import json

import pytest

from tests.e2e.dialogs import ESCAPE, use
from tests.support.pi import EXTENSION
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"
OTHER = "Refunds need two approvals"
DOWN, ENTER, ESC = "\x1b[B", "\r", "\x1b"


@pytest.fixture
def session(home, pi):
    home.start(flush_only=True)
    return pi()


def remember(home, text=FACT, level=None, cwd=None):
    """An observation of an earlier session, whose evidence has none of its words."""
    ledger = home.ledger(cwd)
    id = ledger.observe(text, [ledger.say("Look at the billing module")])
    home.json("sync")
    if level:
        home.json("privacy", id, level)
    return id


def notes(home, *options):
    return json.loads(home.run("note", "list", *options, "--json").stdout)["notes"]


def texts(home):
    return [each["text"] for each in notes(home)]


# search


def test_a_hit_goes_into_the_editor_and_cannot_pass_for_a_command(home, session):
    id = remember(home, "!echo quokka")
    [text] = use(session, "/omwatch search quokka", "echo quokka", "Put it").editor
    assert text.startswith(f"From memory (observation {id}")
    assert "!echo quokka" in text


def test_search_asks_for_words_and_finds_what_was_just_said(session):
    session.prompt("The wombat has a queue")
    shown = use(session, "/omwatch search", "wombat", ESCAPE)
    assert "wombat has a queue" in shown.dialogs[1]["options"][0]


def test_what_is_private_is_shown_and_reaches_neither_the_model_nor_the_session(home, session):
    remember(home, level="secret")
    session.prompt("Hello")
    before = session.file().read_bytes()
    shown = use(session, "/omwatch search quokka", "[secret]", "evidence", ESCAPE, ESCAPE)
    assert FACT in shown.said and "billing module" in shown.said
    assert session.file().read_bytes() == before
    session.prompt("Hello again")
    assert "quokka" not in json.dumps(session.model.requests)


@pytest.mark.parametrize("level", ["sensitive", "secret"])
def test_a_private_hit_goes_into_the_editor_only_after_a_warning(home, session, level):
    remember(home, level=level)
    declined = use(session, "/omwatch search quokka", 0, "Put it", False, ESCAPE, ESCAPE)
    assert level in declined.dialogs[2]["title"] and "the model" in declined.dialogs[2]["message"]
    assert declined.editor == []
    assert FACT in use(session, "/omwatch search quokka", 0, "Put it", True).editor[0]


@pytest.mark.parametrize("variable", ["PI_SESSION_ID", "CLAUDECODE"])
def test_a_pi_that_an_agent_started_is_shown_nothing_private(home, pi, variable):
    home.start()
    remember(home, level="secret")
    assert FACT in pi.print("/omwatch search quokka").stderr
    assert "nothing matches" in pi.print("/omwatch search quokka", env={variable: "1"}).stderr


def test_hits_with_the_same_label_stay_distinct(home, session):
    start = "The quokka service " + "is very old and " * 15
    ids = {
        home.json("note", "add", start + end)["id"]
        for end in ("numbers invoices for every European shop", "prints labels in the Lisbon warehouse")
    }
    runs = [use(session, "/omwatch search quokka", index, "Put it") for index in (0, 1)]
    first, second = runs[0].dialogs[0]["options"]
    assert first.removeprefix("1. ") == second.removeprefix("2. ")
    assert {id for id in ids for each in runs if id in each.editor[0]} == ids


def test_stored_text_is_inert_wherever_it_is_shown(home, session):
    remember(home, "The quokka \x1b]0;title\x07 clears \x1b[2J and \x9b31m turns \u202e around")
    answers = (0, "evidence", "Correct", ESCAPE, "Forget", False, "Put it")
    shown = use(session, "/omwatch search quokka", *answers)
    everything = json.dumps([shown.dialogs, shown.notices, shown.editor])
    assert not [
        each
        for each in ("\\u001b", "\\u0007", "\\u009b", "\\u202e")
        if each in everything.replace("\\\\", "")
    ]
    assert "\\x1b[2J" in shown.editor[0]


def test_a_correction_replaces_the_hit_and_a_refused_one_is_not_lost(home, session):
    id, long = remember(home), "word " * 100
    shown = use(session, "/omwatch search quokka", 0, "Correct", long, "Stripe numbers\nthe invoices")
    first, again = shown.dialogs[2:]
    assert first["prefill"] == FACT
    assert again["prefill"] == long.strip()
    assert "400" in again["title"]
    [note] = notes(home)
    assert note["text"] == "Stripe numbers the invoices"
    assert note["replaces"] == [id]


def test_a_hit_of_another_project_is_found_with_all_and_forgotten_there(home, session):
    id = remember(home, cwd=home.repository("blog"))
    assert "nothing matches" in use(session, "/omwatch search quokka").said
    shown = use(session, "/omwatch search --all quokka", "blog", "evidence", "Forget", True)
    assert "billing module" in shown.said
    assert id not in home.archived()


# sessions


def test_a_chosen_pi_session_is_read_and_resumed(session):
    session.prompt("Plan the wombat queue", "Use a ring buffer")
    earlier = session.file()
    session.call("new_session")
    session.prompt("Something else")
    current = use(session, "/omwatch sessions", "(this one)", ESCAPE, ESCAPE).dialogs[1]
    assert current["options"] == ["Read it", "Forget it"]
    shown = use(session, "/omwatch sessions WOMBAT", 0, "Read it", "Resume it")
    assert len(shown.dialogs[0]["options"]) == 1
    assert "Use a ring buffer" in shown.said
    assert session.file() == earlier


def test_a_hit_leads_to_its_session(session):
    session.prompt("Plan the wombat queue")
    earlier = session.file()
    session.call("new_session")
    use(session, "/omwatch search wombat", 0, "its session", "Resume it")
    assert session.file() == earlier


def test_a_session_whose_file_is_gone_is_not_resumed(home, session):
    ledger, current = home.ledger(), session.file()
    ledger.chat("Plan the wombat queue")
    home.json("sync")
    shown = use(session, "/omwatch sessions", 0, lambda: ledger.path.unlink() or "Resume it")
    assert "file is gone" in shown.said
    assert session.file() == current
    home.json("sync")
    dialog = use(session, "/omwatch sessions", 0, ESCAPE, ESCAPE).dialogs[1]
    assert "file is gone" in dialog["title"] and "Resume it" not in dialog["options"]


# note


def test_notes_are_saved_listed_and_closed(home, session):
    assert FACT in use(session, f"/omwatch note {FACT}").said
    use(session, '/omwatch note --global add "Prefers short answers" --core')
    use(session, "/omwatch note close the pool with --force last")
    use(session, "/omwatch note", "Save a new", OTHER)
    saved = {each["text"]: each for each in notes(home)}
    assert set(saved) == {FACT, OTHER, "Prefers short answers", "close the pool with --force last"}
    assert [text for text in saved if saved[text]["scope"] == "global"] == ["Prefers short answers"]
    assert [text for text in saved if saved[text]["tags"] == ["core"]] == ["Prefers short answers"]
    use(session, "/omwatch note list", "quokka", "Close it")
    use(session, "/omwatch note close", "the pool")
    use(session, f"/omwatch note close {saved[OTHER]['id'][:6]}")
    assert texts(home) == ["Prefers short answers"]


def test_while_persistence_is_off_no_note_is_saved_corrected_or_closed(home, session):
    id = home.json("note", "add", FACT)["id"]
    assert "`/omwatch on`" in use(session, "/omwatch off").said
    for line, *answers in (
        [f"/omwatch note {OTHER}"],
        [f"/omwatch note close {id}"],
        ["/omwatch note", "Save a new"],
        ["/omwatch search quokka", 0, "Correct"],
    ):
        assert "persistence is off" in use(session, line, *answers).said
    assert texts(home) == [FACT]
    session.prompt("The wombat is off the record")
    use(session, "/omwatch on")
    use(session, f"/omwatch note {OTHER}")
    assert set(texts(home)) == {FACT, OTHER}
    assert "nothing matches" in use(session, "/omwatch search wombat").said


# forget


def test_forget_shows_what_goes_and_erases_only_after_a_yes(home, session):
    id, kept = remember(home), remember(home, OTHER)
    for no in (False, ESCAPE):
        shown = use(session, f"/omwatch forget {id[:6]}", no)
        assert FACT in shown.dialogs[0]["message"]
        assert "nothing was forgotten" in shown.said
    assert id in home.archived()
    assert "forgot 1 memory" in use(session, "/omwatch forget", "by its id", id, True).said
    assert home.archived() == [kept]


@pytest.mark.parametrize("typed", ["--session", "this session"])
def test_forget_takes_this_session(home, session, typed):
    assert "nothing of it is archived" in use(session, f"/omwatch forget {typed}").said
    home.ledger().chat("Keep this session")
    home.json("sync")
    session.prompt("The wombat has a queue")
    assert "wombat" in use(session, f"/omwatch forget {typed}", True).dialogs[0]["message"]
    assert home.said() == ["Keep this session", "ok"]


def test_forget_takes_text_names_the_notes_that_hold_it_and_takes_those_too(home, session):
    note = home.json("note", "add", "Acme Holdings pays late")["id"]
    session.prompt("Write to Acme Holdings")
    session.prompt("Order the decaf")
    assert note in use(session, '/omwatch forget "acme holdings"', True).dialogs[0]["message"]
    use(session, "/omwatch forget --matching decaf", True)
    assert home.said() == ["ok", "ok"]
    assert "closed and hidden" in use(session, f"/omwatch forget {note}", True).said
    assert texts(home) == []


# All of them


def test_escape_at_any_step_changes_nothing(home, session):
    id = remember(home)
    for line, *answers in (
        ["/omwatch search", ESCAPE],
        ["/omwatch search quokka", 0, "Correct", ESCAPE, "Correct", FACT, "Forget", ESCAPE, ESCAPE, ESCAPE],
        ["/omwatch sessions", 0, "Forget", ESCAPE, ESCAPE, ESCAPE],
        ["/omwatch note", "Save a new", ESCAPE, ESCAPE],
        ["/omwatch forget", "some text", ESCAPE, "by its id", ESCAPE, ESCAPE],
    ):
        assert use(session, line, *answers).editor == []
    assert home.archived() == [id]
    assert texts(home) == []


def test_a_dialog_that_outlives_its_session_or_pi_does_no_harm(home, session):
    id = remember(home)
    use(session, f"/omwatch forget {id}", lambda: bool(session.call("new_session")))
    assert home.archived() == [id]
    since = len(session.events)
    session.send("prompt", message="/omwatch search")
    session.wait_for("extension_ui_request", since, method="input")
    session.quit()


def test_mistakes_and_empty_results_are_explained_and_never_prompt_the_model(home, session):
    for typed, answer in {
        "serach x": 'no subcommand "serach"',
        "constructor": "no subcommand",
        "help": "/omwatch takes",
        "note --help": "/omwatch takes",
        "search quokka": "nothing matches",
        "sessions": "no session of this project",
        "sessions quokka": "no session has that",
        "note close": "no notes here",
        "note close abcdef": "no note, memory or passage abcdef",
        "forget abcdef": "No memory abcdef",
        "forget quokka": "holds that text",
        "forget --project": "Usage",
        "off please": "nothing was changed",
        "doctor": "was not installed",
        "setup": "was not installed",
    }.items():
        assert answer in session.command(f"/omwatch {typed}")
    assert session.model.requests == []
    assert texts(home) == []


def test_each_says_that_the_daemon_is_away(pi):
    session = pi()
    until(session.notices)
    for typed in ("search quokka", "sessions", "note", f"note {FACT}", "forget quokka"):
        assert "the daemon is not running" in session.command(f"/omwatch {typed}")


def test_with_no_ui_they_print_and_forget_erases_nothing(home, pi):
    home.start()
    id = remember(home)
    for typed, printed in {
        "search": FACT,
        "sessions": "Resume: pi --session",
        f"note {OTHER}": "Saved note",
        "note": OTHER,
        "forget": "Usage",
        f"forget {id}": "nobody to ask",
    }.items():
        done = pi.print(f"/omwatch {typed}")
        assert done.returncode == 0
        assert done.stdout == ""
        assert printed in done.stderr
    assert home.archived() == [id]
    assert pi.model.requests == []


def test_beside_a_second_copy_they_work_and_a_session_gets_its_command(home, pi):
    home.start()
    remember(home)
    copy = home.root / "copy"
    copy.mkdir()
    for file in EXTENSION.parent.iterdir():
        (copy / file.name).write_bytes(file.read_bytes())
    session = pi("-e", copy / "index.ts")
    assert "pi --session" in use(session, "/omwatch sessions", 0, "Show the command").said
    assert pi.model.requests == []


# In a terminal


def test_completion_offers_the_subcommands_and_leaves_enter_to_a_whole_one(pi, standin):
    terminal = pi.terminal()
    standin.wait_for("start")
    terminal.type("/omwatch ", then="Read or resume a past session")
    terminal.type("fo", then="→ forget")
    terminal.type("\t", then="/omwatch forget")
    terminal.type(" --s", then="→ --session")
    terminal.type("\t", then="/omwatch forget --session")
    terminal.type(ENTER, then="nothing of it is archived")


def test_in_a_narrow_window_rows_are_cut_evidence_is_paged_and_enter_forgets_nothing(home, pi):
    home.start()
    ledger = home.ledger()
    evidence = ledger.say("\n".join(f"step {number}" for number in range(30)))
    id = ledger.observe("quokka " + "請求書" * 30, [evidence])
    home.json("sync")
    terminal = pi.terminal(size=(24, 40))
    terminal.wait_for("[Extensions]")
    terminal.type("/omwatch search quokka", then="search quokka")
    terminal.type(ENTER, then="1 hit")
    terminal.wait_for("navigate")
    # Each of these characters takes two columns.
    assert f"→ 1. quokka {'請求書' * 4} {'請求書' * 5}…" in " ".join(terminal.drawn().split())
    terminal.type(ENTER, then="Forget it")
    terminal.type(DOWN + ENTER, then="page 1")
    assert "step 29" not in terminal.drawn()
    terminal.type(ENTER, then="page 2")
    terminal.type(ESC, then="Forget it")
    terminal.type(DOWN * 4 + ENTER, then="→ No")
    terminal.type(ENTER, then="nothing was forgotten")
    assert home.archived() == [id]
