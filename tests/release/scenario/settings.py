"""Every config key, set to what is not its default, and the environment's variables."""

from tests.release import live
from tests.support.ledgers import Ledger
from tests.support.waiting import until

CONFIG = """\
watch = ["~/more"]
exclude = ["*/diary"]
store = "~/my notes"
file_events = false
sweep_seconds = 0

[lean_ctx]
enabled = false
command = "~/bin/renamed"
timeout_seconds = 45

[search]
hits = 2
characters = 400

[context]
core_characters = 300

[hints]
window_seconds = 900
retry_loop = 1
error_loop = 2
edit_burst = 1
context_pressure = 1
min_weight = 0.1

[guard]
allow = ["rm -rf /opt/cache/*"]
ask = ["git push"]
block = ["terraform destroy"]
ask_seconds = 7
"""
TOPICS = ("invoices", "refunds", "shipping labels", "warehouse stock")


def play(home, steps):
    home.json("install", "--no-service", "--with", "context,guard")
    home.configure(CONFIG)
    home.start()
    here = {"project": str(home.project)}
    for part in (_reading, _notes, _hints, _gate, _lean_context):
        part(home, steps, here)


def _reading(home, steps, here):
    watched = Ledger(home.root / "more" / "deep" / "1.jsonl", home.project)
    found = [watched.observe(f"The quokka handles {f'{topic}, ' * 25}") for topic in TOPICS]
    home.ledger(home.root / "diary").observe("Dear diary")
    assert steps.request("sync")["ok"] is True
    assert home.archived() == found
    assert steps.request("status")["ledgers"]["watching"] == "flushes only"
    answer = steps.request("search", query="quokka", agent=True, **here)
    assert len(answer["hits"]) == 2
    assert len(answer["text"]) <= 400


def _notes(home, steps, here):
    for topic in TOPICS:
        added = home.request("note_add", text=f"Take care with {topic} " * 4, core=True, **here)
        assert added["file"].startswith(f"{home.root}/my notes/")
    assert 0 < len(steps.request("context", **here)["block"]) <= 300
    moved = {"OMWATCH_STORE": str(home.root / "moved")}
    assert steps.command("note init", env=moved)["store"] == moved["OMWATCH_STORE"]
    second = {"PI_CODING_AGENT_DIR": str(home.root / "second")}
    assert steps.command("status", env=second)["daemon"]["running"] is False


def _hints(home, steps, _here):
    def signals():
        home.flush(ledger)
        return {each["signal"] for each in home.request("status")["signals"]}

    ledger = home.ledger()
    live.fail(ledger, 1)
    for tool in ("edit", "read"):
        live.result(ledger, live.call(ledger, tool, path="cart.py"), "ok", tool=tool)
    assert signals() == {"retry_loop", "edit_burst", "context_pressure"}
    live.fail(ledger, 1)
    assert "error_loop" in signals()
    for event in ("tool_call", "signal"):
        until(lambda event=event: home.json("guard", "audit", "--event", event)["events"])
        steps.command(f"guard audit --event {event}")


def _gate(_home, steps, here):
    for decision, command in {
        "allow": "rm -rf /opt/cache/a",
        "ask": "git push",
        "block": "terraform destroy",
    }.items():
        verdict = steps.request("judge", decision, command=command, **here)
        assert verdict["decision"] == decision
        assert verdict["ask_seconds"] == 7


def _lean_context(home, steps, _here):
    home.install_lean_ctx()
    (home.bin / "lean-ctx").rename(home.bin / "renamed")
    assert steps.request("sync", "turned off")["knowledge"] == "off"
    home.configure(CONFIG.replace("enabled = false", "enabled = true"))
    until(lambda: home.request("status")["knowledge"]["installed"])
    assert steps.request("sync", "by another name")["knowledge"] == "synced"
