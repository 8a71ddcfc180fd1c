"""Two machines live through random days, and their backups are restored in random orders."""

import contextlib
import json
import os
import random
from unittest import mock

import pytest

from omwatch.install.backup import back_up
from omwatch.model.audience import OWNER
from omwatch.operations.core import local, registry
from omwatch.paths import Paths
from omwatch.store import database
from tests.restoring.comparing import held


@contextlib.contextmanager
def inside(home):
    """Performs requests in this process, which is several times faster than commands."""
    with (
        mock.patch.dict(os.environ, home.env, clear=True),
        local.writing(Paths.from_environment(), print) as runtime,
    ):

        def ask(op, **fields):
            reply = registry.answer(
                runtime, json.dumps({"op": op, "project": str(home.project), **fields}).encode()
            )
            assert reply["ok"] or reply["error"]["code"] == "not_found", reply
            return reply

        yield ask


class Life:
    def __init__(self, home, rng):
        self.home, self.rng = home, rng
        self.ledgers, self.leaves, self.memories = [home.ledger()], {}, {}

    def work(self):
        rng, ledger = self.rng, self.rng.choice(self.ledgers)
        known, words = self.memories.setdefault(ledger, []), f"word{rng.randrange(10**9)}"
        match rng.randrange(10):
            case 0 if known:
                ledger.drop(rng.choice(known))
            case 1 if known:
                ledger.reflect(words, [rng.choice(known)])
            case 2 if ledger in self.leaves:
                ledger.say(words, parent=rng.choice(self.leaves[ledger]))
            case 3:
                self.ledgers.append(ledger.fork(ledger.path.with_name(f"fork-{len(self.ledgers)}.jsonl")))
                self.memories[self.ledgers[-1]] = [*known]
            case 4:
                self.ledgers.append(self.home.ledger())
            case 5 if ledger.leaf:
                ledger.compact(words, ledger.leaf)
            case _:
                known.append(
                    ledger.observe(words, [rng.choice(ledger.chat(f"about {words}", f"yes, {words}"))])
                )
        if ledger.leaf:
            self.leaves.setdefault(ledger, []).append(ledger.leaf)

    def decide(self, ask):
        rng, notes = self.rng, [each["id"] for each in ask("note_list", closed=True)["notes"]]
        # Python's own SQLite must not open an archive that this process is writing.
        with contextlib.closing(database.open_for_reading(self.home.archive)) as db:
            ids = [id for (id,) in db.execute("SELECT DISTINCT memory_id FROM occurrences ORDER BY 1")]
        match rng.randrange(8):
            case 0 if ids:
                ask("forget", id=rng.choice(ids + notes), confirm=True)
            case 1:
                ask("forget", session=rng.choice(self.ledgers).session_id, confirm=True)
            case 2 if ids:
                ask("privacy", id=rng.choice(ids), level=rng.choice(["project", "sensitive", "secret"]))
            case 3 | 4 if notes:
                ask(
                    "privacy",
                    id=rng.choice(notes),
                    level=rng.choice(["public", "project", "sensitive", "secret"]),
                )
            case 5 if notes:
                ask("note_close", id=rng.choice(notes), until=f"2026-0{rng.randint(2, 9)}")
            case _:
                words = f"note{rng.randrange(10**9)}"
                ask("note_add", text=words, evidence=f"said {words}", name=rng.choice("ab"), since="2026-01")


@pytest.mark.parametrize("seed", range(3))
def test_any_order_gives_the_same_and_a_second_round_adds_nothing(home, other, machine, tmp_path, seed):
    rng, folders = random.Random(seed), []
    lives = [Life(home, rng), Life(other, rng)]
    for day in range(6):
        life = lives[day % 2]
        for _ in range(8):
            life.work()
        with inside(life.home) as ask:
            ask("sync")
            if folders and rng.random() < 0.7:
                ask("restore", folder=str(rng.choice(folders)))
            for _ in range(3):
                life.decide(ask)
            folders.append(tmp_path / f"day {day}")
            back_up(Paths.from_environment(), folders[-1], None, OWNER)
    ends = []
    for here in (home, other, machine(), machine()):
        with inside(here) as ask:
            for folder in rng.sample(folders, len(folders)):
                ask("restore", folder=str(folder))
            assert [any(ask("restore", folder=str(each))["added"].values()) for each in folders] == [
                False
            ] * 6
            listed = ask("note_list", closed=True)["notes"]
        notes = {
            each["id"]: [each[key] for key in ("text", "until", "privacy", "evidence")] for each in listed
        }
        ends.append(held(here) | {"notes": notes})
    for kind in ends[0]:
        assert [each[kind] for each in ends] == [ends[0][kind]] * len(ends), kind
