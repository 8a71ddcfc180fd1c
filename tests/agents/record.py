"""Records the story in an agent that is too old or too large for `make test` to install.

Usage: python -m tests.agents.record NAME NODE_MODULES, after one of these in a folder of its own:

    codex-0.130.0    npm install @openai/codex@0.130.0
    omp-18.2.3       npm install bun @oh-my-pi/pi-coding-agent@18.2.3
"""

import contextlib
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests.agents import story
from tests.agents.drivers import Codex, Driver
from tests.support.home import Home
from tests.support.ledgers import encode
from tests.support.model import Model
from tests.support.pi import Pi

RECORDED = Path(__file__).with_name("recorded")
NEUTRAL_HOME = "/home/dev"
_LONGEST_OF_OURS = 200


class _Model(Model):
    def answer(self, request):
        if not request.get("tools"):
            return {"content": story.SUMMARY}, "stop"
        if self.script and callable(self.script[0]):
            self.script[0] = self.script[0](request)
        return super().answer(request)


class OhMyPi(Driver):
    def start(self):
        self.model, self.folder = _Model(), self.home.root / ".omp" / "agent"
        provider = self.model.provider()
        provider["models"][0] |= {"name": "scripted", "maxTokens": 4096}
        settings = {
            "compaction": {"keepRecentTokens": 1},
            "async": {"enabled": False},
            "startup": {"checkUpdate": False},
        }
        self.folder.mkdir(parents=True)
        (self.folder / "models.yml").write_text(json.dumps({"providers": {"test": provider}}))
        (self.folder / "config.yml").write_text(json.dumps(settings))
        self.env["PATH"] += f":{self.program.parent}"
        self.rpc = Pi(self.model, self.invocation("--mode", "rpc", "--model", "test/scripted"))

    def ask(self, prompt, *turns):
        self.model.script.extend(turns)
        since = len(self.rpc.events)
        self.rpc.call("prompt", message=prompt)
        self.rpc.wait_for("agent_end", since)

    def files(self):
        return sorted(self.folder.glob("sessions/**/*.jsonl"))

    def close(self):
        self.rpc.quit()
        self.model.close()
        self.endpoint.close()  # it asks for several makers' lists of models, which the proxy refuses


def lay_out(name, home):
    """Put a recording in `home`, as if it had been made there. Returns the ids of its session and fork."""
    for file in (RECORDED / name).rglob("*.jsonl"):
        (target := home.root / f".{file.relative_to(RECORDED / name)}").parent.mkdir(
            parents=True, exist_ok=True
        )
        target.write_text(file.read_text().replace(NEUTRAL_HOME, str(home.root)))
    return json.loads((RECORDED / name / "ids.json").read_text())


def _shortened(value):
    """Of the makers' own prompts, only the first words stay, and the story's words within them."""
    if isinstance(value, dict):
        return {key: each if key == "pad" else _shortened(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_shortened(each) for each in value]
    if not isinstance(value, str) or len(value) <= _LONGEST_OF_OURS:
        return value
    ours = [each for each in (*story.NEVER_KEPT.values(), story.SUMMARY, story.REPORT) if each in value]
    return "\n".join([re.match(".{0,32}", value)[0] + "…", *ours])


def record(name, modules, home):
    if name.startswith("omp"):
        with contextlib.closing(OhMyPi(home, modules / ".bin" / "omp")) as agent:
            ids = story.in_oh_my_pi(agent)
    else:
        with contextlib.closing(
            Codex(home, min(modules.glob("@openai/codex-*/vendor/*/codex/codex")))
        ) as agent:
            ids = story.in_codex(agent, is_old=True)
    shutil.rmtree(RECORDED / name, ignore_errors=True)
    for file in agent.files():
        target = RECORDED / name / str(file.relative_to(home.root)).removeprefix(".")
        target.parent.mkdir(parents=True, exist_ok=True)
        lines = file.read_bytes().replace(bytes(home.root), NEUTRAL_HOME.encode()).splitlines()
        target.write_bytes(b"".join(encode(_shortened(json.loads(each))) for each in lines))
    (RECORDED / name / "ids.json").write_bytes(encode(ids))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        with contextlib.closing(Home(root / "dev", root)) as scratch_home:
            record(sys.argv[1], Path(sys.argv[2]).resolve(), scratch_home)
