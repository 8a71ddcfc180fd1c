"""Every command, with every flag."""

import json
import signal
import subprocess

from tests.release import live
from tests.release.scenario.steps import ids
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"
IN_PI = {"PI_CODING_AGENT": "true"}


def play(home, steps):
    memory = _sync(home, steps.command)
    _look_up(home, steps.command, memory)
    _notes(home, steps.command, memory)
    _guard(home, steps.command)
    _daemon(home, steps)
    _forget(home, steps.command, memory)
    _install(home, steps.command)
    assert steps.command("demo")["steps"]
    steps.command("no-such-command")


def _sync(home, run):
    assert "no_daemon" in [each["code"] for each in run("status", name="nothing yet")["problems"]]
    ledger = home.ledger()
    memory = ledger.observe(FACT)
    ledger.write(b"not JSON\n")
    ledger.reflect("Numbering belongs to one service", [memory])
    ledger.switch(False)
    ledger.observe("Said while off")
    stranger = home.sessions / "stranger.jsonl"
    stranger.write_text('{"not": "a ledger"}\n')
    assert run("sync --all --project", home.project)["archived"] == 2
    assert run("sync --no-all --rescan --include-off", ledger.path)["archived"] == 1
    run("sync", stranger, name="not a ledger")
    run("sync", home.root / "missing.jsonl", name="no such file")
    return memory


def _look_up(home, run, memory):
    here = ("--project", home.project, "--store", home.notes)
    assert len(run("search quokka --limit 1 --scope all", *here)["hits"]) == 1
    assert run("search quokka --as-of 2020-01-01")["hits"] == []
    run("search quokka --limit 0")
    assert FACT in run("recall --scope all", memory[:6], *here)["text"]
    assert FACT in run("recall --raw", memory)["lines"][0]
    run("recall --raw", memory, name="in Pi", env=IN_PI)
    run("recall ffffffffffff")
    cases = home.root / "cases.jsonl"
    cases.write_text(json.dumps({"query": "invoices", "expect": [memory]}))
    assert run("eval", cases, *here)["hit@5"] == 1
    cases.write_text("{}")
    run("eval", cases, name="bad case")
    assert "omwatch" in run("rule")["rule"]


def _notes(home, run, memory):
    store = home.root / "my notes"
    there = ("--store", store, "--project", home.root / "blog")
    assert run("note init", store, *there)["store"] == str(store)
    subject = "--type org --name Payments --alias billing --trust observed --since 2024-01 --tag teams"
    id = run(f"note add 'Owns checkout' {subject} --core --privacy public --evidence said", *there)["id"]
    everywhere = run("note add 'Prefers tabs' --global --pointer", memory, "--store", store)["id"]
    run("note add 'A fact' --type nonsense")
    assert "Owns checkout" in run("context", *there)["block"]
    assert ids(run("search --type org", *there)["hits"]) == [id]
    assert run("note close --until 2024-06-01", id, *there)["until"] == "2024-06-01"
    for verb in ("list", "show"):
        filters = "--type org --name billing --tag teams --as-of 2024-03-01 --scope project"
        assert ids(run(f"note {verb} {filters}", *there)["notes"]) == [id]
        assert ids(run(f"note {verb} --global", *there)["notes"]) == [everywhere]
    assert id in ids(run("note list --all", *there)["notes"])
    run("note show nobody", *there)
    assert run("note undo", *there)["undone"] == "close"
    file = home.root / "notes.jsonl"
    assert len(run("note export --scope all", file, *there)["notes"]) == 2
    assert run("note import --global", file, "--store", home.notes)["imported"] == 2
    assert run("note import", file, *there)["known"] >= 1
    assert run("privacy", id, "secret", *there, name="a note")["privacy"] == "secret"
    assert run("forget --yes", id, *there, name="a note")["forgotten"] == 1


def _guard(home, run):
    here = ("--project", home.project, "--store", home.notes)
    assert run("guard test 'rm -rf /'")["decision"] == "block"
    piped = run("guard test - --session s1 --cwd / --project", home.project, input="rm -rf usr")
    assert piped["decision"] == "block"
    assert run("guard test ls --session s1")["decision"] == "allow"
    assert [each["decision"] for each in run("guard audit --event verdict --lines 1")["events"]] == ["allow"]
    (home.project / ".git").rmdir()
    subprocess.run(["git", "init", "-q", home.project], env=home.env, check=True)
    assert run("guard next", name="nothing to do")["next"] is None
    (home.project / "PLAN.md").write_text("- [ ] ship it\n")
    assert "ship it" in run("guard next", *here)["next"]["message"]
    assert [each["name"] for each in run("guard check --only integrity", *here)["checks"]] == ["integrity"]
    declared = home.project / ".omwatch.toml"
    declared.write_text('required = ["LICENSE"]')
    checks = {each["name"]: each["result"] for each in run("guard check", name="degraded")["checks"]}
    assert checks["required-files"] == "fail"
    assert {"secrets", "exfiltration", "versions", "ignore-rules", "boundaries", "owners", "plan"} <= {
        *checks
    }
    assert run("guard brief", *here)["status"] == "degraded"
    run("guard check --only nonsense")
    run("guard check --project", home.root / "missing")
    declared.write_text("nonsense = 1")
    run("guard check", name="bad project file")
    declared.unlink()


def _daemon(home, steps):
    run = steps.command
    daemon = home.spawn(("run", "--json"))
    until(lambda: home.endpoint().get("pid") == daemon.pid)
    steps.keep("omwatch.json", "", home.endpoint())
    run("run", name="a second daemon")
    steps.keep("omwatch run", "", None, exit=home.stop())
    pid = run("start")["pid"]
    assert run("start", name="already running")["started"] is False
    ledger = home.ledger()
    ledger.say("Hello.", timestamp=live.now())
    home.flush(ledger)
    assert run("status --project", home.project)["daemon"]["pid"] == pid
    run("doctor --deep --project", home.project)
    assert len(run("logs --lines 1")["lines"]) == 1
    _follow(home, steps)
    assert run("stop")["pid"] == pid
    run("stop", name="not running")
    assert run("start --auto", name="after a stop")["started"] is False


def _follow(home, steps):
    command = [home.executable, "logs", "--follow", "--json"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE) as following:
        try:
            steps.keep("omwatch logs --follow", "", json.loads(following.stdout.readline()))
        finally:
            following.send_signal(signal.SIGTERM)


def _forget(home, run, memory):
    folder = home.root / "backup"
    assert str(folder / "evidence.sqlite") in run("backup", folder, "--store", home.notes)["files"]
    run("backup", home.state, name="a folder in use")
    run("privacy", memory, "secret", name="a memory")
    assert run("recall", memory, name="secret, in Pi", env=IN_PI)["withheld"]
    run("privacy", memory, "nonsense", name="no such level")
    run("privacy", memory, "project", name="the default")
    run("forget", name="nothing named")
    run("forget", memory, name="nobody to ask")
    assert run("forget", memory, name="declined", input="n\n")["forgotten"] == 0
    assert run("forget", memory, name="agreed", input="y\n")["forgotten"] == 1
    ledger = home.ledger()
    ledger.observe("Refunds need two approvals")
    assert run("forget --yes --session", ledger.session_id)["kind"] == "session"
    assert run("forget --yes --project", home.project)["kind"] == "project"
    assert home.archived() == []


def _install(home, run):
    home.extension.mkdir(parents=True)
    (home.extension / "index.ts").write_text("// Somebody else's.")
    run("install --no-service", name="over another extension")
    parts = "--with context,guard --without tools"
    assert run(f"install --no-service --force --agents-md {parts}")["parts"] == ["context", "guard"]
    assert "omwatch" in (home.agent / "AGENTS.md").read_text()
    run("install --with nonsense")
    assert run("install --project", home.project)["pid"] == home.endpoint()["pid"]
    run("uninstall")
    assert not home.extension.exists()
    bridge = {"packages": ["npm:pi-observational-memory-leanctx-bridge"]}
    (home.agent / "settings.json").write_text(json.dumps(bridge))
    run("install --no-service", name="beside the bridge")
    run("doctor", name="beside the bridge")
    home.configure("nonsense = 1")
    run("sync", name="bad config")
