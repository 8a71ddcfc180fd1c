"""A real git repository in the project's folder, with commits on chosen days."""

import shutil
import subprocess


class Repository:
    def __init__(self, home):
        self.root, self._env = home.project, home.env
        shutil.rmtree(self.root / ".git", ignore_errors=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args, day="2026-03-03", cwd=None):
        who = {"NAME": "A Tester", "EMAIL": "tester@example.com", "DATE": f"{day}T20:00:00Z"}
        env = self._env | {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
        done = subprocess.run(["git", *args], cwd=cwd or self.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def commit(self, message, files=None, day="2026-03-03"):
        for path, text in (files or {}).items():
            self.write(path, text)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message, day=day)
        return self.git("rev-parse", "HEAD")
