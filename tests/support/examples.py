"""Run the examples of a page of the manual on the demo history, and compare what they print.

A page is one story, in a scratch home of its own. It starts in `~/shop`, with omwatch installed and no daemon.
systemd is the tests' stand-in.

- In a `console` block, each `$ ` line is run, without a shell. The lines below it are its output, in which a line
  of `...` stands for any text. Spacing and line breaks are not compared. An answer after `[y/N]` is typed.
- A block that starts with a comment such as `# ~/.config/omwatch/config.toml` is written to that file.
- `<!-- test: NAME -->` does what the reader is said to have done. `EVENTS` has the names.

`python -m tests.support.examples PAGE...` rewrites the output that no longer matches.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from omwatch import __version__
from omwatch.install import demo_history
from tests.agents.drivers import Claude
from tests.agents.endpoint import Endpoint
from tests.sources.rows import claude_row, text
from tests.support.home import Home
from tests.support.systemctl import script_systemctl

# What the manual shows in place of the values that differ between runs.
TODAY, HOME, PID = "2025-06-30", "/home/dev", "4242"

# The real command line, without the deadlines after which it gives a shorter answer on a busy machine.
_PATIENT_OMWATCH = """
import subprocess
from omwatch import client
from omwatch.cli import main
from omwatch.guard import gate

run, request = subprocess.run, client.request
subprocess.run = lambda *args, timeout=None, **options: run(*args, **options)
client.request = lambda paths, op, wait=None, /, **fields: request(paths, op, None, **fields)
gate.MAX_SECONDS += 600
main()
"""
# In a process of its own, because a memory's timestamp is in local time.
_WRITE_HISTORY = """
import sys
from pathlib import Path
from omwatch.install import demo_history

demo_history.write(Path(sys.argv[1]), Path.home())
"""
_STEP = re.compile(
    r"^<!-- test: (?P<event>[^\n]*) -->$|^```console\n(?P<console>.*?)^```|^```\w+\n(?P<file># ~/.*?)^```",
    re.MULTILINE | re.DOTALL,
)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_SAVED_NOTE = re.compile(r"^Saved note ([0-9a-f]{12})", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    command: str
    shown: str
    printed: str
    span: tuple[int, int]
    """Where the page shows the output."""

    @property
    def matches(self):
        parts = re.split(r"^ *\.\.\.$", self.shown, flags=re.MULTILINE)
        pattern = r"(?: \S+)*".join(re.escape(_as_one_line(part)) for part in parts)
        return re.fullmatch(pattern, _as_one_line(self.printed)) is not None


def _today():
    return datetime.now(UTC).date()  # the scratch home's time zone


def _as_one_line(lines):
    return "".join(f" {word}" for word in lines.split())


class Reader:
    """Somebody who follows a page."""

    def __init__(self, home):
        self.home, self.folder, self._began = home, home.project, _today()
        self._note_ids = {}  # A new note's id is random, so each real id maps to the one on the page.
        home.env |= {"GIT_CONFIG_NOSYSTEM": "1"}
        home.sessions.mkdir(parents=True)
        home.configure("# Settings go here.\n")
        (script := home.bin / "patient_omwatch.py").write_text(_PATIENT_OMWATCH)
        self._programs = {"omwatch": [sys.executable, "-uP", str(script)], "git": ["git"]}
        daemon = shlex.join([*self._programs["omwatch"], "run"])
        script_systemctl(home, f"{daemon} </dev/null >/dev/null 2>&1 & echo $! > ~/systemctl.pid")
        subprocess.run([sys.executable, "-Pc", _WRITE_HISTORY, home.sessions], env=home.env, check=True)
        demo_history.write_notes(notes := home.root / "notes.jsonl")
        home.json("install", "--no-service")
        home.json("sync")
        home.json("note", "import", notes)

    def follow(self, page):
        """Yields an `Example` for each command."""
        for step in _STEP.finditer(page):
            if step["event"]:
                EVENTS[step["event"]](self.home)
            elif step["file"]:
                name, _, content = step["file"].removeprefix("# ~/").partition("\n")
                (self.home.root / name).write_text(content)
            else:
                commands = list(_COMMAND.finditer(page, *step.span("console")))
                assert "".join(found[0] for found in commands) == step["console"]
                for found in commands:
                    yield Example(found[1], found[2], self._run(found[1], found[2]), found.span(2))

    def _run(self, command, shown):
        for real, in_page in self._note_ids.items():
            command = command.replace(in_page, real)
        words = [re.sub("^~/", f"{self.home.root}/", word) for word in shlex.split(command)]
        variables = dict([words.pop(0).split("=")] if "=" in words[0] else [])
        program, *arguments = words
        if program == "cd":
            self.folder /= arguments[0]
            return ""
        typed = "".join(re.findall(r"\[y/N\] (.*\n)", shown))
        printed = subprocess.run(
            [*self._programs[program], *arguments],
            cwd=self.folder,
            env=self.home.env | variables,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        self._note_ids |= zip(_SAVED_NOTE.findall(printed), _SAVED_NOTE.findall(shown), strict=False)
        return self._as_in_page(printed.replace("[y/N] ", f"[y/N] {typed}"))

    def _as_in_page(self, printed):
        days = [self._began + timedelta(days) for days in range((_today() - self._began).days + 1)]
        replacements = {str(self.home.root): HOME, **self._note_ids, **dict.fromkeys(map(str, days), TODAY)}
        for real, in_page in replacements.items():
            printed = printed.replace(real, in_page)
        printed = printed.replace(f"omwatch {__version__}", "omwatch 0.3.0")
        return re.sub(r"\bpid \d+", f"pid {PID}", printed)


def _start_from_nothing(home):
    home.json("uninstall", "--purge", "--yes")


def _move_to_a_new_machine(home):
    _start_from_nothing(home)
    for file in home.sessions.iterdir():
        file.unlink()
    home.json("install", "--no-service")


def _work_in_claude_code(home):
    (home.bin / "claude").symlink_to(Claude.installed())
    session = {"sessionId": "c1a0de00-5b1e-4c57-9d3a-7f20e6b84a11", "cwd": str(home.project)}
    turns = (
        ("user", "Cache the exchange rates for an hour."),
        ("assistant", text("Rates are now cached for an hour, in Redis.")),
    )
    rows = [
        claude_row(role, content, **session, uuid=role, timestamp=f"2025-06-27T10:0{minute}:00.000Z")
        for minute, (role, content) in enumerate(turns)
    ]
    (folder := home.root / ".claude" / "projects" / "shop").mkdir(parents=True)
    (folder / f"{session['sessionId']}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _delete_the_last_tombstone(home):
    file = home.state / "tombstones.jsonl"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))


def _stop_the_service(home):
    home.json("install")
    home.json("stop")


def _corrupt_the_archive(home):
    home.json("stop")
    for file in home.state.glob("evidence.sqlite-*"):
        file.unlink()
    home.archive.write_bytes(b"not a database" * 1000)


EVENTS = {
    "start from nothing": _start_from_nothing,
    "move to a new machine": _move_to_a_new_machine,
    "work in Claude Code": _work_in_claude_code,
    "delete the last tombstone": _delete_the_last_tombstone,
    "stop the service": _stop_the_service,
    "corrupt the archive": _corrupt_the_archive,
}


def run(page, home):
    """Every example of the page. A real agent that it starts can reach only a local stand-in for the network."""
    endpoint = Endpoint()
    home.env |= endpoint.as_proxy()
    try:
        return list(Reader(home).follow(page))
    finally:
        endpoint.close()


@contextmanager
def _scratch_home():
    with tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as folder:
        home = Home(Path(folder).resolve() / "home", folder)
        try:
            yield home
        finally:
            home.close()


def _wrapped(printed):
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "".join(f"{wrapper.fill(line)}\n" for line in printed.splitlines())


def update(path):
    page = path.read_text()
    with _scratch_home() as home:
        home.env["COLUMNS"] = "100"
        examples = run(page, home)
    for example in reversed(examples):
        if not example.matches:
            print(f"{path}: {example.command}")
            page = page[: example.span[0]] + _wrapped(example.printed) + page[example.span[1] :]
    path.write_text(page)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        update(Path(name))
