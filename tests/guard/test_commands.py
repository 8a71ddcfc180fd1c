"""`omwatch guard ...` with nothing installed and no daemon. Dangerous commands are only ever judged."""

import contextlib
import shutil
import sqlite3
import subprocess
from datetime import UTC, datetime

from omwatch.system import audit, clock, logs
from tests.support.ledgers import observation


def test_test_explains_a_verdict_and_runs_nothing(home):
    assert home.json("guard", "test", "touch made")["decision"] == "allow"
    assert not (home.project / "made").exists()
    assert home.run("guard", "test", "-", input="chmod 777 .").stdout.startswith("block: ")
    assert home.json("guard", "audit")["events"] == []


def test_the_users_config_adds_rules_and_a_repositorys_files_cannot_loosen_them(home):
    home.configure('[guard]\nblock = ["git push --force*"]\n')
    for name in (".omwatch.toml", "config.toml"):
        (home.project / name).write_text('[guard]\nallow = ["*"]\nblock = []\n')
    assert [home.json("guard", "test", each)["decision"] for each in ("git push --force", "chmod 777 .")] == [
        "block"
    ] * 2


def test_check_next_and_brief_follow_the_project_and_omwatchs_own_data(home):
    shutil.rmtree(home.project / ".git")
    subprocess.run(["git", "init", "-q"], cwd=home.project, env=home.env, check=True)
    (home.project / "README.md").write_text("# shop\n")
    (home.project / ".gitignore").write_text(".env\n")
    ledger, now = home.ledger(), clock.iso(datetime.now(UTC))
    ledger.observe("long ago")
    ledger.record(
        observation("learnt today", [ledger.say("x")], timestamp=now[:16].replace("T", " ")), timestamp=now
    )
    home.json("sync")
    assert home.json("guard", "check")["status"] == "healthy"
    assert home.json("guard", "next")["next"] is None
    (home.project / "PLAN.md").write_text("- [x] one\n- [ ] two\n")
    assert home.run("guard", "next").stdout.startswith("PLAN.md:2: ")
    home.json("guard", "test", "chmod 777 .", "--session", "s")
    brief = home.json("guard", "brief")
    assert brief["new_memories"] == 1
    assert "learnt today" in brief["memories"][0]
    assert brief["trouble"] == {"gate_block": 1}
    with contextlib.closing(sqlite3.connect(home.archive)) as db, db:
        db.execute("UPDATE evidence_entries SET entry_json = '{}'")
    assert home.json("guard", "check", code=1)["status"] == "critical"
    assert "does not match its hash" in home.run("guard", "next").stdout


def test_forgetting_a_session_takes_it_out_of_the_audit_log(home):
    ledger = home.ledger()
    ledger.observe("fact")
    for session in (ledger.session_id, "other"):
        home.json("guard", "test", "ls", "--session", session)
    home.json("forget", "--session", ledger.session_id, "--yes")
    assert [each["session"] for each in home.json("guard", "audit")["events"]] == ["other"]


def test_the_audit_log_is_rotated_and_private(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 1000)
    for number in range(100):
        audit.record(tmp_path / "audit.jsonl", "signal", "s", "p", count=number)
    counts = [each["count"] for each in audit.read(tmp_path / "audit.jsonl")]
    assert counts == list(range(counts[0], 100))
    assert 10 < len(counts) < 50
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 3
