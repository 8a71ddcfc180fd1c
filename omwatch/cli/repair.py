"""`omwatch repair`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import click

from omwatch.cli import asking, screen
from omwatch.cli.frame import Result, command, wants_json
from omwatch.paths import Paths
from omwatch.system.text import count, inert

_NOUNS = {"sessions": "session", "messages": "message", "memories": "memory", "notes": "note"}
_PLAN = (
    "A repair combines what can still be read, the safety copy and the session files. It erases nothing. "
    "The daemon is stopped meanwhile."
)


@command("omwatch repair", "omwatch repair --yes")
@click.option("--yes", is_flag=True, help="Do not ask.")
def repair(yes: bool) -> Result:
    """Find damage to omwatch's files, and recover what can be. Says what was lost."""
    from omwatch.install import control
    from omwatch.install import repair as repairing
    from omwatch.restoring.backup import refuse_agent

    refuse_agent(asking.audience(), "repair omwatch's files")
    paths, nothing = Paths.from_environment(), dict.fromkeys(_NOUNS, 0)
    found = [{"code": error.code, "cause": error.cause} for error in repairing.examine(paths)]
    reply = {"damage": found, "recovered": nothing, "lost": nothing, "lost_sessions": []}
    if not found:
        return Result(reply, ["Nothing is damaged."])
    if not wants_json() or not yes:
        click.echo(inert("\n".join([*(damage["cause"] for damage in found), _PLAN])), err=wants_json())
    if not (yes or asking.confirmed("Repair now?", "nothing was changed")):
        return Result(reply, ["Nothing was changed."], ok=False)
    was_running = control.stop(paths)
    recovered, by_session, errors = repairing.repair(paths, asking.announce_wait)
    if was_running:
        control.start(paths)
    for error in errors:
        screen.warn(error)
    lost = nothing | {
        "sessions": len(by_session),
        "messages": sum(messages for messages, _ in by_session.values()),
        "memories": sum(memories for _, memories in by_session.values()),
    }
    sessions = [
        {"id": id, "messages": sizes[0], "memories": sizes[1]} for id, sizes in sorted(by_session.items())
    ]
    return Result(
        reply | {"recovered": recovered, "lost": lost, "lost_sessions": sessions},
        _summary(recovered, by_session),
    )


def _summary(recovered: Mapping[str, int], lost: Mapping[str, tuple[int, int]]) -> Iterator[str]:
    yield f"Repaired. Recovered {_listed(recovered)}." if any(recovered.values()) else "Repaired."
    for id, (messages, memories) in sorted(lost.items()):
        yield f"Lost from session {id}: {_listed({'messages': messages, 'memories': memories})}."
    if not lost:
        yield "Nothing was lost."


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(count(number, _NOUNS[kind], kind) for kind, number in counts.items() if number)
