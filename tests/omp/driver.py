"""Real Oh-My-Pi in a scratch home, with a scripted model and a proxy that passes nothing on."""

import contextlib
import json
import subprocess
from pathlib import Path

from tests.agents.endpoint import Endpoint
from tests.support.model import Model
from tests.support.pi import CONTROL, PATIENCE, Pi, Terminal
from tests.support.waiting import until

BIN = Path(__file__).with_name("node_modules") / ".bin"


class _Model(Model):
    """Subagents and the advisor ask beside their session, so each has a script of its own."""

    def __init__(self):
        super().__init__()
        self.for_subagents, self.for_advisor = Model(), Model()

    def answer(self, request):
        if "yield" in tool_names(request):
            return self.for_subagents.answer(request)
        if "advise" in tool_names(request):
            return self.for_advisor.answer(request)
        return super().answer(request)

    def close(self):
        self.for_subagents.close()
        self.for_advisor.close()
        super().close()


def tool_names(request):
    return [each["function"]["name"] for each in request.get("tools") or ()]


class Launcher:
    def __init__(self, home):
        self.home = home
        self.agent = home.root / ".omp" / "agent"
        self.model = _Model()
        self._proxy = Endpoint()
        self._started = []
        (home.root / "tmp").mkdir()
        self.configure(self.agent)

    def configure(self, agent, **settings):
        """Make `agent` an agent directory that uses the scripted model."""
        provider = self.model.provider()
        provider["models"][0] |= {"name": "scripted", "maxTokens": 4096}
        defaults = {
            "compaction": {"keepRecentTokens": 1},
            "async": {"enabled": False},
            "startup": {"checkUpdate": False, "setupWizard": False},
            # It would look for these on their usual ports.
            "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
        }
        agent.mkdir(parents=True, exist_ok=True)
        (agent / "models.yml").write_text(json.dumps({"providers": {"test": provider}}))
        (agent / "config.yml").write_text(json.dumps(defaults | settings))

    def __call__(self, *args, env=None):
        """Start it in RPC mode."""
        session = Omp(self.model, self._session("--mode", "rpc", *args, env=env))
        self._started.append(session)
        session.state()
        return session

    def terminal(self):
        self._started.append(Terminal(self._session(env={"TERM": "xterm-256color"})))
        return self._started[-1]

    def print(self, message):
        return self._run(self._session("-p", message))

    def run(self, *args, env=None):
        """Run a command such as `omp install`, which must succeed."""
        return self._run(self._invocation(*args, env=env))

    def _run(self, invocation):
        done = subprocess.run(**invocation, input="", capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def _session(self, *args, env=None):
        return self._invocation(*args, "--model", "test/scripted", "-e", CONTROL, env=env)

    def _invocation(self, *args, env=None):
        own = {
            "PATH": f"{self.home.env['PATH']}:{BIN}",
            "TMPDIR": self.home.root / "tmp",
            # A busy machine must not turn a barrier into a timeout. Oh-My-Pi ends a hook after 30 seconds.
            "OMWATCH_TIMEOUT_MS": 25_000,
        }
        merged = self.home.env | self._proxy.as_proxy() | own | (env or {})
        return {
            "args": [BIN / "omp", *args],
            "cwd": self.home.project,
            "env": {name: str(value) for name, value in merged.items()},
        }

    def close(self):
        with contextlib.ExitStack() as stack:
            for each in (self.model.close, self._proxy.close, *(each.quit for each in self._started)):
                stack.callback(each)


class Omp(Pi):
    def prompt(self, message, *turns):
        self.model.script.extend(turns)
        since, id = len(self.events), self.send("prompt", message=message)
        if (self.response(id) or {}).get("agentInvoked") is not False:
            until(lambda: self.seen("agent_end", since) or self.seen("prompt_result", since, id=id), PATIENCE)
            until(lambda: not self.state()["isStreaming"], PATIENCE)

    def entries(self):
        rows = map(json.loads, self.file().read_text().splitlines())
        return [each for each in rows if "parentId" in each]

    def branch(self, prompt):
        """Fork just before that prompt, as `/branch` does."""
        [at] = [each for each in self.call("get_branch_messages")["messages"] if each["text"] == prompt]
        self.call("branch", entryId=at["entryId"])
