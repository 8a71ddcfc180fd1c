"""The real agents in a scratch home, with a made-up key and nobody to talk to but an `Endpoint`."""

import contextlib
import json
import os
import re
import subprocess
import urllib.request
import uuid

from tests.agents.endpoint import Endpoint
from tests.support.pi import PATIENCE, ROOT, find_node


class Driver:
    PROGRAM: str
    """A pattern below node_modules. npm installs one package of binaries, the one for this machine."""

    def __init__(self, home, program=None):
        self.home = home
        self.program = program or self.installed()
        self.endpoint = Endpoint()
        (scratch := home.root / "tmp").mkdir(exist_ok=True)
        self.env = home.env | self.endpoint.as_proxy() | {"TMPDIR": str(scratch), "TERM": "xterm-256color"}

    @classmethod
    def installed(cls):
        return min((ROOT / "node_modules").glob(cls.PROGRAM), default=None)

    def invocation(self, *args):
        return {"args": [self.program, *map(str, args)], "cwd": self.home.project, "env": self.env}

    def run(self, *args):
        invocation = self.invocation(*args)
        done = subprocess.run(**invocation, input="", capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def will_answer(self, words, *turns):
        self.endpoint.script[words].extend(turns)

    def close(self):
        self.endpoint.close()
        assert self.endpoint.strays == []


class Claude(Driver):
    PROGRAM = "@anthropic-ai/claude-code-*/claude"
    _KEY = "made-up"

    def __init__(self, home, program=None):
        super().__init__(home, program)
        self.folder = home.root / ".claude"
        self.env |= {
            "ANTHROPIC_BASE_URL": self.endpoint.url,
            "ANTHROPIC_API_KEY": self._KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self._KEY]},
            "projects": {str(home.project): {"hasTrustDialogAccepted": True}},
        }
        (home.root / ".claude.json").write_text(json.dumps(state))
        self.configure()

    def configure(self, **settings):
        permissions = {"defaultMode": "default", "allow": ["Bash", "Read", "Edit", "Write", "Agent", "Skill"]}
        self.folder.mkdir(exist_ok=True)
        (self.folder / "settings.json").write_text(json.dumps({"permissions": permissions, **settings}))

    def ask(self, prompt, *turns, resume=None, fork=None, options=()):
        """Returns the session's id."""
        self.will_answer(prompt, *turns)
        session = resume or str(uuid.uuid4())
        place = ["--resume" if resume else "--session-id", session]
        self.run("-p", prompt, *place, *(["--resume", fork, "--fork-session"] if fork else []), *options)
        return session

    def files(self):
        return sorted(self.folder.glob("projects/**/*.jsonl"))


class Codex(Driver):
    PROGRAM = "@openai/codex-*/vendor/*/bin/codex"

    def __init__(self, home, program=None):
        super().__init__(home, program)
        self.folder = home.root / ".codex"
        self.env |= {"MADE_UP_KEY": "made-up"}
        self.configure()

    def configure(self, *lines, model="gpt-5.5"):
        """Its own sandbox is off, since a container may not allow one, and every command here is the test's."""
        unwanted = "apps plugins remote_plugin daemon_auto_start daemon_updates shell_snapshot".split()
        self.folder.mkdir(exist_ok=True)
        settings = [
            f'model = "{model}"',
            'model_provider = "scripted"',
            'model_providers.scripted.name = "scripted"',
            f'model_providers.scripted.base_url = "{self.endpoint.url}/v1"',
            'model_providers.scripted.env_key = "MADE_UP_KEY"',
            'sandbox_mode = "danger-full-access"',
            'approval_policy = "never"',
            "allow_login_shell = false",
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            f'projects.{json.dumps(str(self.home.project))}.trust_level = "trusted"',
            *(f"features.{each} = false" for each in unwanted),
        ]
        (self.folder / "config.toml").write_text("\n".join([*settings, *lines, ""]))

    def ask(self, prompt, *turns, resume=None, fork=None, options=()):
        """Returns the session's id."""
        self.will_answer(prompt, *turns)
        place = ["resume", resume] if resume else ["fork", fork] if fork else []
        events = self.run("exec", "--json", "--skip-git-repo-check", *options, *place, prompt)
        return json.loads(events.partition("\n")[0])["thread_id"]

    def files(self):
        return sorted(self.folder.glob("*sessions/**/rollout-*"))

    @contextlib.contextmanager
    def app_server(self):
        """Yields `call(method, until=None, **params)`, which waits for the reply and for the notification `until`."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(**self.invocation("app-server"), **pipes, text=True) as server:

            def call(method, until=None, **params):
                print(
                    json.dumps({"id": 1, "method": method, "params": params}), file=server.stdin, flush=True
                )
                reply = None
                while reply is None or until:
                    message = json.loads(server.stdout.readline())
                    assert "error" not in message, message
                    reply = message.get("result", reply)
                    until = None if message.get("method") == until else until
                return reply

            try:
                call(
                    "initialize",
                    clientInfo={"name": "test", "version": "1"},
                    capabilities={"experimentalApi": True},
                )
                yield call
            except BaseException:
                server.kill()
                raise


class OpenCode(Driver):
    PROGRAM = "opencode-*/bin/opencode"

    def __init__(self, home, program=None):
        super().__init__(home, program)
        self.settings = home.root / ".config" / "opencode" / "opencode.json"
        self.database = home.root / ".local" / "share" / "opencode" / "opencode.db"
        unwanted = "MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD AUTOUPDATE".split()
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted} | {"npm_config_offline": "true"}
        # Its own search tools would download ripgrep.
        (home.bin / "rg").write_text("#!/bin/sh\nexit 1\n")
        (home.bin / "rg").chmod(0o755)
        options = {"baseURL": f"{self.endpoint.url}/v1", "apiKey": "made-up"}
        settings = {
            "share": "disabled",
            "snapshot": False,
            "model": "scripted/model",
            "agent": {"title": {"disable": True}},
            "provider": {
                "scripted": {"npm": "@ai-sdk/anthropic", "options": options, "models": {"model": {}}}
            },
        }
        self.settings.parent.mkdir(parents=True, exist_ok=True)
        self.settings.write_text(json.dumps(settings, indent=2))

    def ask(self, prompt, *turns, resume=None, fork=None, options=()):
        """Returns the session's id."""
        self.will_answer(prompt, *turns)
        place = ["--session", resume] if resume else ["--session", fork, "--fork"] if fork else []
        events = self.run("run", "--format", "json", *place, *options, prompt)
        return json.loads(events.partition("\n")[0])["sessionID"]

    def send(self, call, session, prompt, *turns):
        """Prompt through the server. Returns the prompt's id."""
        self.will_answer(prompt, *turns)
        reply = call("POST", f"/session/{session}/message", parts=[{"type": "text", "text": prompt}])
        return reply["info"]["parentID"]

    @contextlib.contextmanager
    def server(self):
        """Yields `call(method, path, **body)`, for the server that its terminal interface talks to."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(**self.invocation("serve", "--port", 0), **pipes, text=True) as server:
            try:
                url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

                def call(method, path, **body):
                    headers = {"Content-Type": "application/json"}
                    request = urllib.request.Request(
                        url + path, json.dumps(body).encode(), headers, method=method
                    )
                    with direct.open(request, timeout=PATIENCE) as reply:
                        return json.load(reply)

                yield call
            finally:
                server.kill()


class Gemini(Driver):
    PROGRAM = "@google/gemini-cli/bundle/gemini.js"

    def __init__(self, home, program=None):
        super().__init__(home, program)
        self.folder = home.root / ".gemini"
        self.env |= {
            "PATH": f"{home.env['PATH']}:{os.path.dirname(find_node())}",
            "GEMINI_API_KEY": "made-up",
            "GOOGLE_GEMINI_BASE_URL": self.endpoint.url,
            "GEMINI_CLI_NO_RELAUNCH": "1",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        self.configure()

    def configure(self, **settings):
        usual = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.folder.mkdir(exist_ok=True)
        (self.folder / "settings.json").write_text(json.dumps(usual | settings))

    def invocation(self, *args):
        is_chat = args[0] != "mcp"
        return super().invocation(
            *(["-m", "gemini-2.5-flash", "--approval-mode", "yolo"] if is_chat else []), *args
        )

    def ask(self, prompt, *turns, resume=None, fork=None, options=()):
        """Returns the session's id. Its nearest thing to a fork is to load a session's file as a new session."""
        self.will_answer(prompt, *turns)
        place = ["--resume", resume] if resume else ["--session-file", self.file_of(fork)] if fork else []
        return json.loads(self.run("-o", "json", *place, *options, "-p", prompt))["session_id"]

    def files(self):
        return sorted(self.folder.glob("tmp/*/chats/**/*.jsonl"))

    def file_of(self, session):
        return max(self.folder.glob(f"tmp/*/chats/session-*-{session[:8]}.jsonl"), key=os.path.getsize)
