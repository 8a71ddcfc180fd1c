"""Every request, with every field."""

import contextlib
import json
import sqlite3

from tests.release import live
from tests.release.history import TOKEN
from tests.release.scenario.steps import ids
from tests.support.ledgers import observation
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"
PATIENT = {"timeout_ms": 60_000}


def play(home, steps):
    home.json("install", "--no-service", "--with", "context,guard")
    home.start(flush_only=True)
    here = {"project": str(home.project)}
    for part in (_flush, _sync, _look_up, _privacy, _notes, _move_notes, _hints, _judge, _brief, _forget):
        part(home, steps.request, here)
    _refusals(home, steps.request, here)
    _framing(home, steps)
    _lean_context(home, steps.request, here)
    _behind(home, steps.request)


def _learn(home, content, cwd=None):
    ledger = home.ledger(cwd)
    id = ledger.observe(content)
    home.flush(ledger)
    return id


def _flush(home, ask, here):
    def status():
        return home.request("recall", id=id, **here)["status"]

    ledger = home.ledger()
    file = {"session_file": str(ledger.path), **PATIENT}
    id = ledger.observe("The cache lives in Redis")
    before_drop, size = ledger.leaf, ledger.path.stat().st_size
    ledger.drop(id)
    assert ask("flush", **file)["archived"] == 1
    assert status() == "dropped"
    ask("flush", **file, leaf_id=before_drop, session_bytes=size)
    assert status() == "dropped"
    ask("flush", **file, leaf_id=before_drop)
    assert status() == "active"
    for reason in ("lookup", "start", "remember", "recall", "compact", "tree", "shutdown"):
        assert ask("flush", reason, **file, reason=reason)["ok"]
    assert ask("flush", "no file yet", session_file=str(home.root / "unborn.jsonl"))["archived"] == 0

    headless = home.ledger()
    headless.path.write_bytes(b"")
    orphan = headless.observe("This ledger has lost its header")
    ask("flush", session_file=str(headless.path), cwd=str(home.project), session_id="its-id", **PATIENT)
    assert home.rows("SELECT session_id FROM occurrences WHERE memory_id = ?", orphan) == [("its-id",)]
    assert home.request("recall", id=orphan, **here)["ok"]


def _sync(home, ask, here):
    named, other = home.ledger(), home.ledger()
    named.observe("Only the named file is read")
    named.write(b"not JSON\n")
    named.switch(False)
    named.observe("Said while off")
    other.observe("Every file is read")
    files = [str(named.path)]
    assert ask("sync", files=files)["archived"] == 1
    assert ask("sync", files=files, include_off=True)["archived"] == 1
    assert ask("sync", all=True, **here)["archived"] == 1
    assert ask("sync", rescan=True)["ledgers"] > home.request("sync")["ledgers"]
    assert ask("progress")["bytes_behind"] == 0
    report = ask("status", text=True, **here)
    assert report["project"]["all"] is True
    assert "omwatch" in report["text"]
    assert ask("status")["project"] is None


def _look_up(home, ask, here):
    ledger = home.ledger()
    id = ledger.observe(FACT)
    reflection = ledger.reflect("The quokka service owns all numbering", [id, "0" * 12])
    gappy = ledger.observe("Its source is missing", ["missing", ledger.leaf])
    home.flush(ledger)
    foreign = _learn(home, "Posts are built by the ibex generator", home.repository("blog"))

    assert id in ids(ask("search", query="quokka", **here, **PATIENT)["hits"])
    assert len(ask("search", query="quokka", limit=1, **here)["hits"]) == 1
    assert ask("search", query="quokka", as_of="2020-01-01", **here)["hits"] == []
    assert ask("search", "a miss", query="ibex", **here)["hits"] == []
    assert foreign in ids(ask("search", query="ibex", scope="all", **here)["hits"])
    assert "call memory_search" in ask("search", query="quokka", agent=True, **here)["text"]
    assert "call recall" in ask("search", query="quokka", agent=True, has_recall=True, **here)["text"]

    assert f"about: {FACT}" in ask("recall", "an observation", id=id[:6], **here)["text"]
    assert FACT in ask("recall", "a reflection", id=reflection, **here)["text"]
    assert ask("recall", "with gaps", id=gappy, **here)["details"]["missingSourceEntryIds"] == ["missing"]
    ask("recall", "another project's", id=foreign, **here)
    assert ask("recall", id=foreign, scope="all", **here)["id"] == foreign
    assert "lines" not in home.request("recall", id=id, raw=True, **here)

    assert FACT in ask("relay", tool="recall", id=id, **here)["text"]
    assert "text" not in ask("relay", "unknown", tool="recall", id=foreign, **here)
    lookup = {"tool": "ctx_knowledge", **here}
    assert id in ask("relay", **lookup, text="No facts matching 'quokka'.", query="quokka")["append"]
    assert "recall" in ask("relay", **lookup, text=f"om:observation:{id}: {FACT}")["append"]


def _privacy(home, ask, here):
    id = _learn(home, "Robin of the bilby team is leaving")
    assert ask("privacy", id=id, level="sensitive", **here)["privacy"] == "sensitive"
    for op, fields in {
        "search": {"query": "bilby", "agent": True, "can_confirm": True},
        "recall": {"id": id, "agent": True},
        "relay": {"tool": "recall", "id": id},
    }.items():
        held = ask(op, "sensitive", **fields, **here)
        assert id in ids(held["confirm"])
        assert "Robin" not in held["text"]
        assert "Robin" in ask(op, **fields, confirmed=ids(held["confirm"]), **here)["text"]
    assert "Robin" not in str(ask("search", "cannot confirm", query="bilby", agent=True, **here))
    assert "Robin" not in str(ask("search", query="bilby", in_pi=True, **here))
    assert "Robin" not in str(ask("recall", id=id, in_pi=True, confirmed=[id], **here))
    assert "Robin" in home.request("recall", id=id, **here)["text"]


def _notes(home, ask, here):
    def listed(**filters):
        return ids(ask("note_list", **here, **filters)["notes"])

    described = {"type": "org", "name": "Payments", "aliases": ["billing"], "trust": "observed"}
    described |= {
        "text": "Owns checkout",
        "since": "2024-01",
        "privacy": "public",
        "evidence": "they said so",
    }
    id = ask("note_add", **described, tags=["teams"], core=True, **here)["id"]
    [note] = ask("note_list", **here)["notes"]
    assert {key: note[key] for key in described} == described
    assert {*note["tags"]} == {"teams", "core"}
    memory = _learn(home, "Tabs were asked for twice")
    other = ask("note_add", text="Prefers tabs", pointer=memory, agent=True, **here, **{"global": True})["id"]
    assert memory in ask("recall", "a note", id=other, **here)["text"]
    assert listed(scope="global") == [other]
    assert listed(about="Payments") == listed(type="org") == listed(name="billing") == [id]
    assert listed(tags=["teams"]) == listed(as_of="2024-03-01") == [id]
    assert ids(ask("search", type="org", **here)["hits"]) == [id]
    assert "Owns checkout" in ask("context", **here)["block"]
    assert ask("note_close", id=id, until="2024-06-01", **here)["until"] == "2024-06-01"
    assert ids(home.request("note_list", **here)["notes"]) == [other]
    assert {*listed(closed=True)} == {id, other}
    assert ask("note_undo")["id"] == id
    ask("note_undo", "nothing to undo")
    assert ids(ask("note_export", scope="global", **here)["notes"]) == [other]
    ask("privacy", "a note", id=other, level="secret", **here)
    assert ask("note_close", id=other, agent=True, **here)["ok"] is False


def _move_notes(home, ask, here):
    store = home.root / "my notes"
    there = {"store": str(store), **here}
    assert ask("note_init", store=str(store))["store"] == str(store)
    source = home.root / "notes.jsonl"
    home.json("note", "export", source, "--scope", "project")
    assert ask("note_import", source=str(source), into="global", **there)["imported"] == 2
    assert {each["scope"] for each in ask("note_export", **there)["notes"]} == {"global"}
    with source.open("a") as file:
        file.write("not JSON\n")
    assert len(ask("note_import", source=str(source), **there)["skipped"]) == 1

    added = ask("note_add", text="Lemurs review the schema", core=True, **there)
    id = added["id"]
    assert home.request("recall", id=id, **here)["ok"] is False
    with open(added["file"], "a") as file:
        file.write("- (since 2024-13-45) An impossible day\n")
    assert id in ids(ask("note_list", **there)["notes"])
    assert ids(ask("search", query="lemurs", **there)["hits"]) == [id]
    for op, fields in {"recall": {"id": id}, "relay": {"tool": "recall", "id": id}, "context": {}}.items():
        assert "Lemurs" in str(ask(op, **fields, **there))
    assert added["file"] in str(ask("status", **there))
    assert ask("note_close", id=id, **there)["changed"]
    assert ask("note_undo", store=str(store))["id"] == id
    assert ask("privacy", id=id, level="public", **there)["ok"]
    assert ask("forget", id=id, **there)["kind"] == "note"
    assert ask("forget", id=id, confirm=True, **there)["forgotten"] == 1


def _hints(home, ask, here):
    id, stuck = _learn(home, live.REMEDY), home.ledger()
    session = {"session_file": str(stuck.path), **here, **PATIENT}
    live.fail(stuck, 1)
    home.flush(stuck)
    call = live.call(stuck, command="npm test")
    # It takes three failures, and one call's is counted once.
    for name in ("first", "again"):
        assert ask("context", name, **session, error=live.ERROR, call_id=call)["hint"] is None
    live.result(stuck, call, live.ERROR, failed=True)
    call = live.call(stuck, command="npm test")
    hint = ask("context", **session, error=live.ERROR, call_id=call, debug=True)["hint"]
    assert live.REMEDY in hint
    until(lambda: id in home.run("logs").stdout)
    assert "retry_loop" in [each["signal"] for each in ask("status", "with a signal", **here)["signals"]]
    live.recover(stuck, call, hint)
    home.flush(stuck)
    assert ask("recall", "after a hint", id=id, **here)["weight"] > 0.5


def _judge(home, ask, here):
    def logged():
        return [each["session"] for each in home.json("guard", "audit", "--event", "verdict")["events"]]

    assert ask("judge", command="rm -rf usr", **here)["decision"] == "allow"
    assert ask("judge", command="rm -rf usr", cwd="/", **here)["decision"] == "block"
    assert ask("judge", "unknown target", command='rm -rf "$DIR"', **here)["decision"] == "ask"
    private = home.root / "private"
    home.configure(f'file_events = false\nsweep_seconds = 0\nexclude = ["{private}"]')
    ask("judge", command="ls", session_id="excluded", session_file=str(private / "1.jsonl"), **here)
    ask("judge", command="ls", session_id="named", **here)
    assert until(logged) == ["named"]


def _brief(home, ask, _here):
    project = home.repository("busy")
    there = {"project": str(project)}
    ledger, today = home.ledger(project), f"{home.request('brief', **there)['date']} 12:00"
    ledger.record(observation("Learnt today", [ledger.say("News.")], timestamp=today))
    home.flush(ledger)
    home.request("judge", command="rm -rf /", session_id="busy", **there)
    until(lambda: home.request("brief", **there)["trouble"])
    assert ask("brief", **there)["new_memories"] == 1


def _forget(home, ask, here):
    project = home.repository("client")
    there = {"project": str(project)}
    ledger = home.ledger(project)
    source = ledger.say("The account pays late, by cheque.")
    id, sibling = (ledger.observe(each, [source]) for each in ("It pays late", "It pays by cheque"))
    ledger.reflect("It is a slow payer", [id])
    preview = ask("forget", id=id, **there)
    assert preview["shared_evidence"] == [sibling]
    assert id in home.archived()
    ask("forget", id=id, confirm=True, **there)
    assert id not in home.archived()
    assert sibling in home.archived()
    last = _learn(home, "Its contract ends in May", project)
    ask("forget", session=ledger.session_id, confirm=True, **there)
    assert sibling not in home.archived()
    assert last in home.archived()
    (project / "src").mkdir()
    ask("forget", whole_project=True, project=str(project / "src"))
    ask("forget", whole_project=True, confirm=True, **there)
    assert last not in home.archived()


def _refusals(home, ask, here):
    ledger = home.ledger()
    source = [ledger.say("Two of a kind.")]
    ledger.record(*(observation(f"Twin {n}", source) | {"id": f"abcdef00000{n}"} for n in (1, 2)))
    home.flush(ledger)
    ask("nonsense")
    ask("status", v=999)
    ask("flush", "no file")
    ask("flush", "relative", session_file="x.jsonl")
    ask("sync", "no such file", files=[str(home.root / "missing.jsonl")])
    ask("search", "no such day", as_of="2024-13-45", **here)
    ask("search", "a wrong type", query=7, **here)
    ask("recall", "not an id", id="not an id", **here)
    ask("recall", "ambiguous", id="abcdef", **here)
    ask("forget", "nothing named", **here)
    ask("note_add", "too long", text="long " * 100, **here)
    ask("note_add", "two lines", text="one\ntwo", **here)
    ask("note_add", "a secret", text=f"The token is {TOKEN}", **here)
    ask("note_add", "dangling", text="A fact", pointer="f" * 12, **here)
    ask("note_add", text="Likes spam", type="preference", trust="external", **here)
    ask("note_close", "no such note", id="f" * 12, **here)
    assert ask("progress", field_of_a_later_version=1)["ok"]
    levels = home.state / "privacy.json"
    intact = levels.read_bytes()
    levels.write_text("damaged")
    ask("search", "damaged levels", query="bilby", **here)
    assert ask("relay", "damaged levels", tool="recall", id="f" * 12, **here)["withheld"]
    levels.write_bytes(intact)


def _framing(home, steps):
    lines = {"not JSON": b"{", "too large": b" " * 2**21 + b"{}", "no version": b'{"op": "progress"}'}
    with home.connect() as connection, connection.makefile("rb") as replies:
        for name, line in lines.items():
            connection.sendall(line + b"\n")
            steps.keep("a line on one connection", name, json.loads(replies.readline()))


def _lean_context(home, ask, here):
    hold = home.root / "hold"
    hold.touch()
    home.install_lean_ctx(before=f'while [ -e "{hold}" ]; do sleep 0.05; done')
    ledger = home.ledger()
    id = ledger.observe("Only a lookup waits for Lean Context")
    file = {"session_file": str(ledger.path), **PATIENT}
    assert ask("flush", "held", **file, reason="recall")["knowledge"] == "pending"
    hold.unlink()
    assert ask("flush", "let go", **file, reason="lookup")["knowledge"] == "synced"
    assert f"om:observation:{id}" in home.facts()
    home.request("sync")
    assert ask("status", "with Lean Context", **here)["project"]["in_lean_context"] > 0


def _behind(home, ask):
    ledger = home.ledger()
    id = ledger.observe("A flush that times out is still carried out")
    with contextlib.closing(sqlite3.connect(home.archive, timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        ask("flush", "out of time", session_file=str(ledger.path), timeout_ms=50)
    until(lambda: id in home.archived())
