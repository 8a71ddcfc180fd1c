"""Random histories of real files, read by the real engine and compared with `model` after each flush.

MACHINE_EXAMPLES=5000 makes a longer run, with a fresh seed.
"""

import contextlib
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from omwatch.model.audience import OWNER
from omwatch.operations.core import local, registry
from omwatch.paths import Paths
from omwatch.sources.jsonl import tail
from tests.support.archive import EVIDENCE
from tests.support.ledgers import Ledger, encode, memory_id, observation
from tests.trust.model import ABSENT, Model

ANY = st.integers(0, 11)
REPEATED = ("tea", "milk", "honey")


def pick(items, number):
    """Counts from the newest, which is where small numbers should point."""
    return items[-1 - number % len(items)]


class Session(Ledger):
    """A ledger whose writer can be caught in the middle of a line."""

    def __init__(self, path, cwd, **header):
        super().__init__(path, cwd, **header)
        self.header = self.path.read_bytes()
        self.entries = {}
        self.citable = ["nowhere"]
        self.supports = ["0" * 12]
        self.owed = b""
        self.tear = None

    def append(self, type, **fields):
        entry = self.entry(type, **fields)
        line, owed = encode(entry), b""
        cut, then = self.tear or (0, "rest")
        if self.tear:
            cut = max(1, len(line) - cut)
            then = "rest" if cut == len(line) - 1 else then
            line, owed = line[:cut], {"rest": line[cut:], "newline": b"\n", "nothing": b""}[then]
        self.write(self.owed + line)
        self.owed, self.tear = owed, None
        if then == "rest":
            self.entries[entry["id"]] = entry
            self.citable.append(entry["id"])
        else:
            self.leaf = entry["parentId"]
        return entry["id"]

    def finish(self):
        self.write(self.owed)
        self.owed = b""


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=Path.home())).resolve()
        self.paths = Paths(self.root)
        self.numbers = itertools.count()
        self.model, self.sessions, self.deleted = Model(), [], []
        self.running = contextlib.ExitStack()
        self.restart()

    def new_session(self, **header):
        self.sessions.append(
            Session(self.paths.sessions / f"{next(self.numbers)}.jsonl", self.root, **header)
        )
        return self.sessions[-1]

    @initialize()
    def begin(self):
        self.new_session().say("hello")

    @rule(
        which=ANY, text=st.sampled_from(["plain", "é\u2028\0", "cut \ud83d", '"om.observations.recorded"}'])
    )
    def say(self, which, text):
        pick(self.sessions, which).say(text)

    @rule(which=ANY, cited=st.lists(ANY, max_size=2), repeated=st.sampled_from(REPEATED))
    def observe(self, which, cited, repeated):
        session, unique = pick(self.sessions, which), f"fact {next(self.numbers)}"
        sources = [pick(session.citable, each) for each in cited] or [session.say("source")]
        session.record(observation(unique, sources), observation(repeated, sources[:1]))
        session.supports.append(memory_id(unique))

    @rule(which=ANY, supports=st.lists(ANY, min_size=1, max_size=3))
    def reflect(self, which, supports):
        session = pick(self.sessions, which)
        session.reflect(f"lesson {next(self.numbers)}", [pick(session.supports, each) for each in supports])

    @rule(which=ANY, unique=ANY, repeated=st.sampled_from(REPEATED))
    def drop(self, which, unique, repeated):
        session = pick(self.sessions, which)
        session.drop(pick(session.supports, unique), memory_id(repeated))

    @rule(which=ANY, enabled=st.sampled_from([True, True, False]))
    def switch(self, which, enabled):
        pick(self.sessions, which).switch(enabled)

    @rule(
        which=ANY,
        cut=st.sampled_from([1, 2, 3, 40, 100]),
        then=st.sampled_from(["rest", "newline", "nothing"]),
    )
    def tear_the_next_line(self, which, cut, then):
        pick(self.sessions, which).tear = cut, then

    @rule(which=ANY, to=ANY, named=st.booleans())
    def move(self, which, to, named):
        session = pick(self.sessions, which)
        session.leaf = pick([None, *session.entries], to)
        if named:
            self.check(session, session.leaf)

    @rule(which=ANY)
    def fork(self, which):
        parent = pick(self.sessions, which)
        parent.finish()
        self.check(parent)  # as Pi's extension does when it leaves a session
        fork, id, branch = self.new_session(parentSession=str(parent.path)), parent.leaf, []
        while id:
            branch.insert(0, parent.entries[id])
            id = branch[0]["parentId"]
        fork.entries = {entry["id"]: entry for entry in branch}
        fork.leaf, fork.citable, fork.supports = parent.leaf, [*parent.citable], [*parent.supports]
        fork.write(b"".join(map(encode, branch)))

    @rule(which=ANY, lost=st.integers(0, 3), spaced=st.booleans(), by_rename=st.booleans())
    def rewrite(self, which, lost, spaced, by_rename):
        session = pick(self.sessions, which)
        kept = list(session.entries.values())[: -lost or None]
        lines = [json.dumps(entry).encode() + b"\n" if spaced else encode(entry) for entry in kept]
        draft = self.root / "draft" if by_rename else session.path
        draft.write_bytes(session.header + b"".join(lines))
        draft.replace(session.path)
        session.entries = {entry["id"]: entry for entry in kept}
        session.leaf, session.owed, session.tear = kept[-1]["id"] if kept else None, b"", None
        session.say("rewritten")

    @rule(which=ANY, noticed=st.booleans())
    def delete(self, which, noticed):
        session = pick(self.sessions, which)
        self.sessions.remove(session)
        self.deleted.append((session, session.path.read_bytes()))
        session.path.unlink()
        if noticed:
            self.check(session)
        if not self.sessions:
            self.begin()

    @rule()
    def restore(self):
        if self.deleted:
            session, data = self.deleted.pop()
            session.path.write_bytes(data)
            self.sessions.append(session)

    @rule()
    def restart(self):
        self.running.close()
        self.context = self.running.enter_context(local.writing(self.paths, print))

    @rule(which=ANY, leaf=st.sampled_from(["absent", "current", "unknown"]))
    def flush(self, which, leaf):
        session = pick(self.sessions, which)
        self.check(session, {"absent": ABSENT, "current": session.leaf, "unknown": "nowhere"}[leaf])

    def check(self, session, leaf=ABSENT):
        self.age(session)
        fields = {"session_file": str(session.path), "reason": "tree", "timeout_ms": 60_000}
        named = {} if leaf is ABSENT else {"leaf_id": leaf}
        registry.perform(self.context, "flush", fields | named, OWNER)
        self.model.flush(session.path, leaf)
        with self.context.readers.snapshot() as db:
            assert occurrences(db) == {
                key: (each.memory, each.evidence, each.off_branch, each.dropped_at is not None)
                for key, each in self.model.occurrences.items()
            }
            rows = db.execute(f"SELECT session_id, source_entry_id, line FROM ({EVIDENCE})")
            assert {(session_id, id): line for session_id, id, line in rows} == self.model.evidence
            assert dict(db.execute("SELECT memory_id, status FROM memories")) == self.model.statuses()
            rows = db.execute("SELECT entry_id, session_id FROM messages JOIN sessions ON number = session")
            assert sorted(rows) == sorted((id, each) for id, held in self.model.said.items() for each in held)
            assert db.execute("SELECT count(*) FROM passages").get == len(self.model.said)
            assert db.execute("SELECT total(indexed) FROM strands").get == len(self.model.said)

    def age(self, session):
        """Steps follow each other within one tick of the file system's clock, as no real rewrite does."""
        with contextlib.suppress(FileNotFoundError):
            if session.path.stat().st_mtime > 10**9:
                os.utime(session.path, (0, next(self.numbers)))

    def teardown(self):
        try:
            for session in self.sessions:
                self.check(session)
        finally:
            self.running.close()
            shutil.rmtree(self.root)


def occurrences(db):
    found = {}
    for number, *key, memory, off_branch, dropped in db.execute(
        """SELECT occurrence_id, session_id, ledger_entry_id, record_index, memory_id,
                  off_branch IS 1, observation_status IS 'dropped'
           FROM occurrences LEFT JOIN standings USING (occurrence_id)"""
    ):
        query = "SELECT source_entry_id FROM occurrence_evidence WHERE occurrence_id = ? ORDER BY ordinal"
        assert tuple(key) not in found
        found[tuple(key)] = memory, [id for (id,) in db.execute(query, (number,))], off_branch, dropped
    return found


@pytest.mark.slow
@pytest.mark.timeout(0 if "MACHINE_EXAMPLES" in os.environ else 300)
def test_after_every_flush_the_archive_is_what_the_model_says(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tail, "PIECE_BYTES", 900)  # so that small ledgers are read in many pieces too
    examples = os.environ.get("MACHINE_EXAMPLES")
    chosen = settings(
        max_examples=int(examples or 120),
        stateful_step_count=60,
        derandomize=not examples,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Histories, settings=chosen)
