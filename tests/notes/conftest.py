import subprocess

import pytest


class Notes:
    def __init__(self, home):
        self.home = home
        self.root = home.root / ".local/share/omwatch/notes"

    def add(self, *arguments, **options):
        return self.home.json("note", "add", *arguments, **options)["id"]

    def listed(self, *arguments, **options):
        return [note["id"] for note in self.home.json("note", "list", *arguments, **options)["notes"]]

    def found(self, *arguments, **options):
        done = self.home.run("search", *arguments, **options)
        return [line[:12] for line in done.stdout.splitlines() if done.returncode == 0 and line[0] != " "]

    def git(self, *arguments, cwd=None):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=cwd or self.root, env=self.home.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def log(self):
        return self.git("log", "--format=%s").splitlines()

    def page(self):
        [file] = self.root.rglob("*.md")
        return file


@pytest.fixture
def notes(home):
    return Notes(home)
