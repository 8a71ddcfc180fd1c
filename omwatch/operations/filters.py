"""What the operations that search and list have in common: their filters, and whether all has been read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from omwatch.daemon import discovery
from omwatch.errors import Refused, nearest
from omwatch.lookup.filters import Narrowing
from omwatch.model.entry import Agent
from omwatch.operations.requests import Narrowed
from omwatch.operations.runtime import Runtime
from omwatch.search import indexes
from omwatch.store import ledgers
from omwatch.store.database import Database
from omwatch.system import clock

MAX_LIMIT = 1000


def narrowing_of(request: Narrowed[Any], session: str | None = None) -> Narrowing:
    since = clock.parse_date(request.since) if request.since else None
    until = clock.parse_date(request.until, last=True) if request.until else None
    if since and until and since > until:
        raise Refused("bad_date", f"Nothing can be since {since} and until {until}.", "Swap the two dates.")
    if request.file and "\0" in request.file:
        raise Refused("bad_request", "A file's name cannot have a NUL in it.", "Leave that out.")
    return Narrowing(
        since, until, session or None, one_of(Agent, request.agent_name, "agent"), request.file or None
    )


def one_of(choices: Iterable[str], given: str | None, what: str) -> str | None:
    if given and given not in (choices := [str(each) for each in choices]):
        raise Refused("bad_request", f"Unknown {what} {given[:40]!r}.", nearest(given[:40], choices))
    return given or None


def limit_of(given: int | None, default: int) -> int:
    if given is not None and not 1 <= given <= MAX_LIMIT:
        raise Refused("bad_request", f"The limit cannot be {given}.", f"Use 1 to {MAX_LIMIT}.")
    return given or default


def is_caught_up(runtime: Runtime, db: Database, thorough: bool) -> bool:
    """With no watcher, `thorough` costs a stat of every ledger, so callers ask for it only after finding nothing."""
    engine = runtime.running
    if not indexes.is_whole(db) or (engine and engine.is_behind()):
        return False
    if not thorough or (engine and engine.watching not in (None, "flushes only")):
        return True
    roots = discovery.roots(runtime.paths, runtime.config)
    return not any(discovery.survey(roots, ledgers.stamps(db, runtime.policy)).changed.values())
