"""Secrets and control codes, on every way out of the running product."""

from __future__ import annotations

import json
import re

from omwatch.paths import Paths
from omwatch.secrets.redact import scrub
from tests.secrets.forms import BODY, KEY, MARGINS, shows, with_margin
from tests.support.terminal import on_terminal
from tests.support.waiting import until

TOKEN = "ghp" + "_" + "Zq8LmN3vTx7RbK2wYc5HdF9sJa4GpE6uVi1o"
PASSWORD = "correct" + "Horse9Battery"
CODES = "\x1b]0;title\x07\x1b[2J\x9b2J\rover\u202e"


def test_a_secret_leaves_the_archive_only_through_raw(home):
    home.install_lean_ctx()
    home.start()
    ledger = home.ledger(name=f"{TOKEN}.jsonl")
    call = {
        "type": "toolCall",
        "name": "bash",
        "arguments": {"command": f'cd x\nexport DB_PASSWORD="{PASSWORD}"'},
    }
    sources = [
        ledger.say(f"use {TOKEN}"),
        ledger.append("message", message={"role": "assistant", "content": [call]}),
    ]
    memory = ledger.observe(f"The deploy token is {TOKEN}", sources)
    reflection = ledger.reflect(f"Connect with postgres://app:{PASSWORD}@db/shop", [memory])
    ledger.write(f"{{torn {TOKEN}\n".encode())
    home.flush(ledger)
    ways_out = [
        *(home.run("recall", id, *flags).stdout for id in (memory, reflection) for flags in ([], ["--json"])),
        json.dumps(home.request("recall", id=memory, project=str(home.project), raw=True)),
        json.dumps(home.request("relay", tool="recall", id=memory, project=str(home.project))),
        json.dumps(home.facts()),
        home.run("forget", memory, input="n\n").stdout,
        home.run("logs").stdout,
        home.run("search", "deploy token").stdout,
        json.dumps(home.request("search", project=str(home.project), agent=True)),
    ]
    for text in ways_out:
        assert "[redacted]" in text, text
        assert TOKEN not in text, text
        assert PASSWORD not in text, text
    assert [home.run("search", each).returncode for each in (TOKEN, PASSWORD)] == [1, 1]
    assert [
        each
        for (each,) in home.rows("SELECT block FROM search_index_data")
        if b"horse" in each or b"zq8" in each
    ] == []
    raw = home.run("recall", memory, "--raw").stdout
    assert TOKEN in raw
    assert PASSWORD in raw


def test_a_secret_as_tools_print_it_is_masked_on_every_way_out_and_test_output_is_kept(home):
    home.install_lean_ctx()
    home.start()
    ledger = home.ledger()
    value = TOKEN[4:28]
    key = with_margin("\n".join(KEY), MARGINS["Pi's grep"])
    said = f'--- PASS: TestRetryOn401 (0.00s)\nprocess.env.API_KEY || "{value}"\n{key}'
    call = {"type": "toolCall", "name": "write", "arguments": {"content": said}}
    failure = {"role": "toolResult", "toolName": "bash", "isError": True, "content": "retrying\n" * 99 + key}
    sources = [
        ledger.append("message", message={"role": "assistant", "content": [call]}),
        ledger.append("message", message=failure),
    ]
    memory = ledger.observe(said, sources, relevance="high")
    home.flush(ledger)
    home.request("judge", command=f"echo '{said}'", project=str(home.project), session_id=ledger.session_id)
    audit = Paths(home.agent).audit.name
    ways_out = [
        home.run("recall", memory).stdout,
        json.dumps(home.facts()),
        until(lambda: "".join(file.read_text() for file in home.root.rglob(audit))),
    ]
    for text in ways_out:
        assert "TestRetryOn401" in text
        assert [each for each in (value, *BODY) if shows(text, each)] == []
    words = [value, *(max(re.split("[+/]", line), key=len) for line in (BODY[0], BODY[-2]))]
    assert [home.request("search", project=str(home.project), query=each)["hits"] for each in words] == [
        []
    ] * 3
    assert home.run("search", "TestRetryOn401").returncode == 0


def test_colour_codes_do_not_hide_a_secret_and_a_cut_does_not_leak_one():
    assert PASSWORD not in scrub(f"\x1b[1mpassword\x1b[0m=\x1b[31m{PASSWORD}\x1b[0m")
    assert "Zq8" not in scrub(f"see {TOKEN}", 12)


def test_control_codes_are_inert_on_every_screen(home):
    ledger = home.ledger(name="\x1b[2J.jsonl", session_id="\x1b[2J")
    memory = ledger.observe(f"fact {CODES}", [ledger.say(f"said {CODES}")])
    ledger.write(b"junk\n")
    home.start()
    home.flush(ledger)
    commands = (
        ["recall", memory],
        ["recall", memory, "--raw"],
        ["forget", memory],
        ["status", "--verbose"],
        ["search", "fact"],
        ["logs"],
    )
    screens = [on_terminal(home, *command, typed="n\n", NO_COLOR="1") for command in commands]
    screens += [
        home.output(),
        home.request("status", text=True, verbose=True)["text"],
        home.json("recall", memory)["text"],
    ]
    for screen in screens:
        assert "2J" in screen, screen
        assert set(screen) & set("\x1b\x07\x9b\r\u202e") == set(), screen
