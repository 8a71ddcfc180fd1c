"""Find what an earlier backup holds and a new one would lack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from omwatch.privacy import expiry
from omwatch.privacy.tombstones import Tombstone
from omwatch.restoring import sifting
from omwatch.store import ledgers, messages, occurrences, passages, sessions
from omwatch.store.database import Database, transaction
from omwatch.system.policy import Policy


def missing_from(
    new: Database, earlier: Database, tombstones: Collection[Tombstone], policy: Policy, scratch: Path
) -> Counter[str]:
    """The messages and memories that only `earlier` has, and that were neither forgotten nor have expired.

    It erases those in `earlier`, which must be a scratch copy.
    """
    sifting.erase_forgotten(earlier, new, tombstones, scratch)
    with transaction(earlier):
        expiry.erase_all(earlier, expiry.cutoff(new, policy))
    missing: Counter[str] = Counter()
    for session in sifting.sessions_in(earlier):
        target = sifting.filed_as(earlier, session, new)
        ours, theirs = occurrences.in_session(new, target), occurrences.in_session(earlier, session)
        missing["memories"] += len({one.memory_id for one in theirs} - {one.memory_id for one in ours})
        known = ledgers.of_session(new, target)
        # With these settings the user has asked for a conversation to go.
        if not policy.keeps_passages or (known and not policy.keeps_deleted):
            continue
        kept = {message.key for message in messages.in_session(new, target)}
        has_gap = (stored := sessions.find(new, target)) and stored.gap_at
        lacking = [
            message
            for message in messages.in_session(earlier, session)
            if message.key not in kept and not (message.retells and has_gap)
        ]
        missing["messages"] += len({message for message, _ in passages.of_messages(earlier, lacking)})
    return missing
