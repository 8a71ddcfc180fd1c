"""A month of work on an imaginary shop: its git repository, its notes, and its sessions as Pi writes them.

Every time, id and commit hash is the same on each run, because the manual's examples show them.
"""

from __future__ import annotations

import hashlib
import json
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.system import clock, git_program

_NOTES: tuple[dict[str, object], ...] = (
    {"text": "Money is always integer cents, never floats.", "tags": ["core"], "since": "2025-06-26"},
    {"text": "We deploy on Tuesdays, after the nightly export has finished.", "since": "2025-06-03"},
    {
        "text": "Prefers a failing test before any fix.",
        "scope": "global",
        "type": "preference",
        "since": "2025-06-02",
    },
)
_CHORES = (
    (2, "Why does CI take nine minutes?", "It builds the image twice. With a cache it takes four."),
    (
        4,
        "Add a filter by size to the catalogue.",
        "Added, with an index:\n\n```sql\nCREATE INDEX by_size ON variants (size);\n```",
    ),
    (10, "Draft a wholesale quote for Acme at 30% off.", "The quote for Acme is in your drafts."),
    (16, "Upgrade the PDF library.", "Done. Invoices render the same."),
    (19, "Translate the order email.", "It follows the language of the checkout now."),
)
_CART = """VAT_PERCENT = 19


def tax(line):
    {}


def total(lines):
    return sum(line.cents + tax(line) for line in lines)
"""
_FLOAT_TAX = "return line.cents * VAT_PERCENT / 100"
_ROUNDED_TAX = "return (line.cents * VAT_PERCENT + 50) // 100"
_EXPLANATION = "Tax was summed as floats and rounded at the end. It is now rounded on each line."


def _hex(text: str, digits: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def _june(day: int) -> datetime:
    return datetime(2025, 6, day, 10, tzinfo=UTC)


class DemoSession:
    """A session file. Its entries are 40 seconds apart, and each takes its id from its time."""

    def __init__(self, folder: Path, project: Path, began: datetime) -> None:
        self.time = began
        self._leaf: str | None = None
        id = str(uuid.UUID(_hex(f"session {began}", 32), version=4))
        self.path = folder / f"{id}.jsonl"
        self._write({"type": "session", "version": 3, "id": id, "cwd": str(project)})

    def say(self, role: str, content: object, **more: object) -> str:
        return self._append(type="message", message={"role": role, "content": content, **more})

    def chat(self, asked: str, answered: str) -> list[str]:
        return [self.say("user", asked), self.say("assistant", answered)]

    def run(self, tool: str, output: str, failed: bool = False, **arguments: str) -> str:
        call = _hex(f"call {self.time}", 32)
        self.say("assistant", [{"type": "toolCall", "id": call, "name": tool, "arguments": arguments}])
        return self.say("toolResult", output, toolCallId=call, toolName=tool, isError=failed)

    def name(self, title: str) -> None:
        self._append(type="session_info", name=title)

    def observe(self, content: str, sources: list[str], relevance: str = "high") -> str:
        id = _hex(content, 12)
        record = {
            "id": id,
            "content": content,
            "timestamp": clock.local(clock.iso(self.time)),
            "relevance": relevance,
            "sourceEntryIds": sources,
        }
        self._append(type="custom", customType="om.observations.recorded", data={"observations": [record]})
        return id

    def _append(self, **fields: object) -> str:
        parent, self._leaf = self._leaf, _hex(f"entry {self.time}", 8)
        self._write({**fields, "id": self._leaf, "parentId": parent})
        return self._leaf

    def _write(self, fields: dict[str, object]) -> None:
        self.time += timedelta(seconds=40)
        with self.path.open("a") as file:
            print(json.dumps(fields | {"timestamp": clock.iso(self.time)}), file=file)


class _DemoRepository:
    """The shop's working tree. Without git it has the files, but no commits."""

    def __init__(self, root: Path) -> None:
        self._root, self._program = root, git_program.locate()
        (root / ".git").mkdir(parents=True, exist_ok=True)
        self._git("init")
        self._git("symbolic-ref", "HEAD", "refs/heads/main")
        self._git("remote", "add", "origin", "https://example.com/shop.git")

    def commit(self, message: str, files: dict[str, str], time: datetime) -> str:
        """Returns the line with which git reports the commit."""
        for name, content in files.items():
            (self._root / name).parent.mkdir(exist_ok=True)
            (self._root / name).write_text(content)
        self._git("add", *files)
        return self._git("commit", "-m", message, time=time).partition("\n")[0]

    def _git(self, *arguments: str, time: datetime | None = None) -> str:
        if self._program is None:
            return ""
        # Nothing of the user's environment is passed on, since it could name another repository or a signing key.
        env = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_DEFAULT_HASH": "sha1"}
        signature = {"NAME": "Demo", "EMAIL": "demo@example.com", "DATE": (time or _june(1)).isoformat()}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_{field}": value for field, value in signature.items()}
        command = [self._program, *arguments]
        done = subprocess.run(command, cwd=self._root, env=env, capture_output=True, text=True)
        if done.returncode:
            raise OmwatchError("demo", f"`git {arguments[0]}` failed.", done.stderr.strip())
        return done.stdout


def write(folder: Path, home: Path) -> None:
    """Make the projects `shop` and `diary` in `home`, and their session files in `folder`."""
    project, diary = home / "shop", home / "diary"
    diary.mkdir()
    DemoSession(folder, diary, _june(8)).chat("Tidy up my entry for Sunday.", "I fixed two typos.")
    repository = _DemoRepository(project)
    files = {"README.md": "# Shop\n", "shop/cart.py": _CART.format(_FLOAT_TAX)}
    repository.commit("Add the cart", files, _june(1))
    for day, asked, answered in _CHORES:
        DemoSession(folder, project, _june(day)).chat(asked, answered)
    _choose_stripe(DemoSession(folder, project, _june(6)))
    _start_the_database(DemoSession(folder, project, _june(12)))
    _move_to_adyen(DemoSession(folder, project, _june(23)))
    _fix_the_rounding(DemoSession(folder, project, _june(26)), repository)


def write_notes(file: Path) -> None:
    """Write the notes in the form that `note import` takes, which lets them keep their ids."""
    notes = ({"id": _hex(str(note["text"]), 12), **note} for note in _NOTES)
    file.write_text("".join(f"{json.dumps(note)}\n" for note in notes))


def _choose_stripe(session: DemoSession) -> None:
    said = session.chat("Let's take payments with Stripe.", "Checkout now creates a Stripe payment intent.")
    session.observe("User decided to take payments with Stripe.", said)
    said = session.chat(
        "And refunds?", "`refund(order)` returns the whole amount. Partial refunds are not handled yet."
    )
    session.observe("Partial refunds are not handled yet.", said[1:], "medium")


def _start_the_database(session: DemoSession) -> None:
    session.name("Run the migrations")
    session.say("user", "Run the migrations on postgres://shop:k3QvT9xw2Lm@localhost/shop.")  # omwatch: allow
    session.run("bash", "Error: connect ECONNREFUSED 127.0.0.1:5432", True, command="make migrate")
    session.run("bash", "", command="docker compose up -d db && make migrate")
    session.say("assistant", "Postgres was down. I started it, and the migrations ran.")


def _move_to_adyen(session: DemoSession) -> None:
    said = session.chat("Move payments to Adyen. Stripe's fees are high.", "Checkout now uses Adyen.")
    session.observe("User moved payments from Stripe to Adyen because of the fees.", said)


def _fix_the_rounding(session: DemoSession, repository: _DemoRepository) -> None:
    session.name("The cart total is off by a cent")
    rule = session.say(
        "user", "The cart total is off by a cent. Money is always integer cents, never floats."
    )
    failure = session.run(
        "bash", "FAILED test_total: assert 1189 == 1188", True, command="pytest tests/test_cart.py"
    )
    session.run("edit", "", path="shop/cart.py", oldText=_FLOAT_TAX, newText=_ROUNDED_TAX)
    session.run("bash", "48 passed in 1.2s", command="pytest")
    cause = session.say("assistant", _EXPLANATION)
    session.observe(
        "User requires all money to be stored as integer cents, never floats.", [rule], "critical"
    )
    session.observe(
        "The total was off because tax was summed as floats; tax() now rounds each line.", [cause, failure]
    )
    decision = session.say("user", "Good. The tax office rounds half up, so keep it that way. Commit it.")
    message = "Round the tax on each order line"
    report = repository.commit(message, {"shop/cart.py": _CART.format(_ROUNDED_TAX)}, session.time)
    session.run("bash", report, command=f'git commit -am "{message}"')
    session.say("assistant", "Committed. Tax is rounded half up on each line.")
    session.observe("User decided that VAT is rounded half up for each order line.", [decision])
