"""The three tools, through the SDK's own client."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import MCPError, types

from omwatch.paths import Paths
from omwatch.system import lock
from tests.support.ledgers import SAMPLES
from tests.support.mcp import ERAS, YES, connected
from tests.support.pi import EXTENSION
from tests.support.waiting import until

TOOLS = json.loads(EXTENSION.with_name("tools.json").read_text())
MISS = "No memory matches, and the index is up to date."


def id_in(text):
    return re.search(r"\b[0-9a-f]{12}\b", text)[0]


def notes(home):
    return [each["text"] for each in home.json("note", "list")["notes"]]


@pytest.mark.parametrize("mode", ERAS)
def test_it_offers_the_extensions_tools_and_the_rule(home, mode):
    with connected(home, mode=mode) as server:
        assert server.client.instructions.startswith("Call memory_search before")
        assert server.client.instructions.endswith(home.run("rule").stdout.strip().partition("\n")[2])
        offered = server.portal.call(server.client.list_tools).tools
    assert {
        each.name: (each.annotations.read_only_hint, each.annotations.destructive_hint) for each in offered
    } == {
        "memory_search": (True, False),
        "memory_note": (False, True),  # with `replaces` it closes, as `memory_close` does
        "memory_close": (False, True),
    }
    for each in offered:
        own = TOOLS[each.name]
        assert each.description == own["description"]
        assert each.input_schema == own["inputSchema"]


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "with a daemon"])
def test_search_evidence_correction_and_closing(home, daemon):
    ledger = home.ledger()
    memory = ledger.observe("Payments go through Stripe.", [ledger.say("Let us take Stripe, for its fees.")])
    if daemon:
        home.start()
        home.flush(ledger)
    with connected(home) as server:
        assert memory in server.search("payments")
        assert "for its fees" in server.text("memory_search", {"id": memory})
        note = id_in(server.note("Payments go through Adyen.", replaces=memory))
        assert home.found("payments") == [note] == [id_in(server.search("payments"))]
        assert "is closed" in server.text("memory_close", {"id": note})
        assert server.search("Adyen").startswith(MISS)


def test_every_declared_argument_reaches_its_operation(home):
    ledger = home.ledger()
    memory = ledger.observe("Rounding is half up.")
    ledger.call("write", path="vat.py", content="rounding = 'half up'")
    common = {
        "global": False,
        "core": True,
        "type": "org",
        "name": "Tax",
        "aliases": ["VAT"],
        "trust": "inferred",
    }
    saved = common | {"text": "Owns rounding.", "since": "2026-01", "tags": ["money"], "evidence": "so said"}
    narrowed = {
        "query": "rounding",
        "kind": "passage",
        "since": "2026-01",
        "until": "today",
        "file": "vat.py",
    }
    narrowed |= {"session": ledger.session_id, "agent": "pi", "scope": "all", "as_of": "today", "limit": 1}
    elsewhere = {"id", "type", "role", "after", "full", "why"}  # tested with what they do
    assert {*saved, "pointer", "replaces"} == {*TOOLS["memory_note"]["inputSchema"]["properties"]}
    assert {*narrowed, *elsewhere} == {*TOOLS["memory_search"]["inputSchema"]["properties"]}
    with connected(home) as server:
        assert server.text("memory_search", narrowed).count(f"session {ledger.session_id}") == 1
        assert server.text("memory_search", narrowed | {"agent": "codex"}).startswith(MISS)
        owner = id_in(server.text("memory_note", saved))
        server.note("Likes rounding.", pointer=memory, **{"global": True})
        assert re.findall(r"\[(\w+)\]", server.search("rounding", type="org")) == [owner]
    found = {each["text"]: each for each in home.json("note", "show")["notes"]}
    first, second = found["Owns rounding."], found["Likes rounding."]
    assert first["name"] == "Tax"
    assert first["aliases"] == ["VAT"]
    assert first["trust"] == "inferred"
    assert set(first["tags"]) == {"money", "core"}
    assert first["since"][:7] == "2026-01"
    assert first["evidence"] == "so said"
    assert second["scope"] == "global"
    assert second["pointer"] == f"memory:{memory}"


def test_bad_arguments_get_a_tool_error_that_says_how_to_call(home):
    undeclared = {
        "store": str(home.root),
        "privacy": "public",
        "confirmed": ["a"],
        "project": "/",
        "is_global": True,
    }
    cases = [
        ("memory_note", {}, "needs `text`"),
        ("memory_note", {"text": ""}, "needs `text`"),
        ("memory_note", {"text": 7}, "`text` must be text"),
        ("memory_note", {"text": "x", "tags": "one"}, "`tags` must be a list of texts"),
        ("memory_note", {"text": "x", "tags": [1]}, "`tags` must be a list of texts"),
        ("memory_note", {"text": "x", "core": "yes"}, "`core` must be true or false"),
        ("memory_search", {"limit": 21}, "from 1 to 20"),
        ("memory_search", {"limit": True}, "from 1 to 20"),
        ("memory_search", {"scope": "mine"}, "one of project, global, all"),
        ("memory_close", None, "needs `id`"),
        *(
            ("memory_note", {"text": "x", name: each}, f"no argument {name!r}")
            for name, each in undeclared.items()
        ),
    ]
    with connected(home) as server:
        for tool, arguments, cause in cases:
            said = server.text(tool, arguments, is_error=True)
            assert cause in said and "Call it like {" in said
        for name, cause in (("memory_serch", "'memory_search'"), ("guard_check", "no tool")):
            with pytest.raises(MCPError, match=cause) as raised:
                server.text(name, {})
            assert raised.value.code == -32602
        assert "YYYY" in server.text("memory_search", {"since": "whenever"}, is_error=True)
        assert "400" in server.text("memory_note", {"text": "long " * 100}, is_error=True)
        assert "Search for it" in server.text("memory_close", {"id": "abcdef012345"}, is_error=True)
        assert server.search("anything", id="", kind="", limit=None).startswith(MISS)
        config = home.configure("wach = []")
        assert "unknown key" in server.text("memory_search", {}, is_error=True)
        config.unlink()
    assert notes(home) == []


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "with a daemon that watches nothing"])
def test_a_search_sees_what_was_just_written_and_leaves_the_lock(home, daemon):
    ledger = home.ledger()
    pid = home.start(flush_only=True).pid if daemon else None
    with connected(home) as server:
        for word in ("pelican", "albatross"):
            ledger.chat(f"We ship with {word} post.")
            assert word in until(
                lambda word=word: "catching up" not in (said := server.search(word)) and said
            )
            holder = lock.holder(Paths(home.agent))
            assert (holder and holder.pid) == pid


def test_a_command_that_keeps_the_lock_does_not_keep_a_search_from_answering(home):
    ledger = home.ledger()
    ledger.chat("We ship with pelican post.")
    home.json("sync")
    ledger.chat("Or with albatross post.")
    with connected(home) as server:
        with lock.hold(Paths(home.agent), "command", print):
            assert "still catching up" in server.search("albatross")
        assert "albatross" in server.search("albatross")


def test_nothing_is_read_into_the_bridges_archive_before_its_user_was_told(home):
    home.state.mkdir(parents=True)
    shutil.copy(SAMPLES / "bridge.sqlite", home.archive)
    memory = home.ledger().observe("The quokka deal was made while the bridge was off.")
    with connected(home) as server:
        assert [memory in server.search("quokka") for _ in range(2)] == [False, False]
        home.json("install", "--no-service", "--yes")
        assert memory in server.search("quokka")


def test_two_servers_take_many_calls_at_once(home):
    home.ledger().chat("We ship with pelican post.")
    with connected(home) as one, connected(home) as other, ThreadPoolExecutor(8) as pool:

        def work(number):
            server = (one, other)[number % 2]
            return server.note(f"Depot {number} is open.") and server.search("pelican")

        assert all("pelican" in each for each in pool.map(work, range(8)))
    assert len(notes(home)) == 8


@pytest.mark.parametrize("daemon", [False, True], ids=["alone", "with a daemon"])
def test_a_correction_is_in_lean_context_when_it_answers(home, daemon):
    home.install_lean_ctx()
    memory = home.ledger().observe("Payments go through Stripe.")
    if daemon:
        home.start()
    home.json("sync")
    assert "Stripe" in str(home.facts())
    with connected(home) as server:
        server.note("Payments go through Adyen.", replaces=memory)
        facts = str(home.facts())
    assert "Adyen" in facts and "Stripe" not in facts


def test_the_session_that_asks_is_not_offered_its_own_words(home):
    mine, other = home.ledger(), home.ledger()
    mine.chat("The courier is Pelican."), other.chat("The courier was Albatross.")
    with connected(home) as server:
        assert "Pelican" in server.search("courier")
        as_codex = server.text("memory_search", {"query": "courier"}, meta={"threadId": mine.session_id})
    with connected(home, home.env | {"CLAUDE_CODE_SESSION_ID": mine.session_id}) as server:
        as_claude = server.search("courier")
    for said in (as_codex, as_claude):
        assert "Albatross" in said and "Pelican" not in said


def test_an_agent_that_an_off_session_started_saves_nothing(home):
    with connected(home, home.env | {"OMWATCH_PERSISTENCE": "off"}) as server:
        assert "persistence off" in server.text("memory_note", {"text": "A fact."}, is_error=True)
        assert server.search("fact").startswith(MISS)


@pytest.mark.parametrize("mode", ERAS)
def test_the_project_is_the_clients_root_else_the_working_folder(home, mode):
    depot, outside = home.repository("dépôt #1"), home.root / "outside"
    (inside := home.project / "src").mkdir(), outside.mkdir()
    (
        home.json("note", "add", "This place is the shop."),
        home.json("note", "add", "This place is the depot.", cwd=depot),
    )
    for roots, cwd, expected in (
        ([depot], inside, "depot"),
        ([depot, home.project], inside, "shop"),
        ([depot, home.project], outside, "depot"),
        ([], inside, "shop"),
    ):
        with connected(home, cwd=cwd, roots=roots, mode=mode) as server:
            assert re.findall(r"is the (\w+)", server.search("place")) == [expected]
            roots[:] = [home.project]
            assert re.findall(r"is the (\w+)", server.search("place")) == ["shop"]


@pytest.mark.parametrize("mode", ERAS)
def test_what_is_sensitive_is_shown_only_after_a_yes_and_only_once(home, mode):
    depot = home.repository("depot")
    id = home.json("note", "add", "The deal is with Wombat.", "--privacy", "sensitive", cwd=depot)["id"]
    refusals = [
        types.ElicitResult(action="decline"),
        types.ElicitResult(action="cancel"),
        types.ElicitResult(action="accept", content={"confirm": False}),
        types.ElicitResult(action="accept", content={}),
    ]
    with connected(home, roots=[depot], answers=[YES, YES, *refusals], mode=mode) as server:
        assert "Wombat" in server.search("deal")
        assert "Wombat" in server.text("memory_search", {"id": id})
        for _ in refusals:
            assert "Wombat" not in server.search("deal")
        assert [f"[{id}] The deal is with Wombat." in each for each in server.questions] == [True] * 6


@pytest.mark.parametrize("mode", ERAS)
def test_a_core_note_is_changed_only_after_a_yes(home, mode):
    id, no = home.json("note", "add", "Money is cents.", "--core")["id"], types.ElicitResult(action="decline")
    everywhere = {"text": "Be brief.", "global": True, "core": True}
    with connected(home, mode=mode) as server:
        for tool, arguments in (("memory_note", everywhere), ("memory_close", {"id": id})):
            assert "needs the user's confirmation" in server.text(tool, arguments, is_error=True)
    with connected(home, answers=[no, no, YES, YES], mode=mode) as server:
        for expected in (["Money is cents."], ["Be brief."]):
            server.text("memory_note", everywhere), server.text("memory_close", {"id": id})
            assert notes(home) == expected
        assert "every project?" in server.questions[0] and "Be brief." in server.questions[0]


def test_a_client_that_can_only_open_links_or_that_fails_to_ask_confirms_nothing(home):
    home.json("note", "add", "The deal is with Wombat.", "--privacy", "sensitive")
    links = types.ElicitationCapability(url=types.UrlElicitationCapability())
    with connected(home, answers=[YES], elicitation_capabilities=links) as server:
        assert "Wombat" not in server.search("deal")
    with connected(
        home, answers=[types.ErrorData(code=-32603, message="no screen")], mode="legacy"
    ) as server:
        assert "Wombat" not in server.search("deal") and server.questions
