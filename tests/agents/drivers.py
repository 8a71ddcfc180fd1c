"""Real Claude Code and real Codex in a scratch home, with a made-up key and nobody to talk to but an `Endpoint`."""

import json
import subprocess
import uuid

from tests.agents.endpoint import Endpoint
from tests.support.pi import PATIENCE, ROOT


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
