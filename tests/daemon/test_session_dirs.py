import json

import pytest

from tests.support.ledgers import Ledger
from tests.trust.health import caught_up, holds

BY_PI = "2026-03-0{0}T09-00-00-000Z_session{0}.jsonl"


@pytest.mark.parametrize(
    "settings", [".pi", "../.pi/agent", None], ids=["the project's", "the user's", "a flag"]
)
def test_older_sessions_in_a_projects_own_folder_are_read_once_one_there_flushes(home, settings):
    folder, name = home.project / "talks", "{}.jsonl" if settings else BY_PI
    if settings:
        (home.project / settings).mkdir(parents=True)
        (home.project / settings / "settings.json").write_text(json.dumps({"sessionDir": "talks"}))
    memories = [Ledger(folder / name.format(1), home.project).observe("older")]
    home.start()
    # At the start of a session its file does not exist yet.
    new = {"session_file": str(folder / name.format(2)), "session_id": "s", "cwd": str(home.project)}
    assert home.request("flush", **new, reason="start")["ok"]
    holds(home, memories)
    home.stop()
    memories.append(Ledger(folder / name.format(3), home.project).observe("while the daemon was down"))
    home.json("sync")
    assert home.archived() == memories


def test_the_other_files_beside_a_ledger_that_was_merely_opened_are_left_alone(home):
    downloads = home.root / "Downloads"
    opened = Ledger(downloads / "shared with me.jsonl", home.project)
    Ledger(downloads / BY_PI.format(1), home.project).observe("never opened")
    (downloads / "data.jsonl").write_text('{"rows": 1}\n')
    memory = opened.observe("opened")
    home.start()
    home.flush(opened), home.json("sync")
    assert home.archived() == [memory]
    assert caught_up(home)["ledgers"]["ignored"] == 0
