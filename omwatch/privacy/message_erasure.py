"""The part of an erasure's plan that is about conversations: which messages go, and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from omwatch.privacy import conversations
from omwatch.privacy.tombstone_rules import TombstoneRules
from omwatch.privacy.tombstones import Covers, Tombstone
from omwatch.store import messages, occurrences, passages, projects
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message
from omwatch.store.occurrences import OccurrenceKey

Rules = Callable[[SessionKey], TombstoneRules]


def plan_for(
    db: Database,
    stones: Collection[Tombstone],
    forgotten: Collection[OccurrenceKey],
    cut_off: Iterable[SessionKey],
    rules_in: Rules,
) -> tuple[ErasurePlan, list[Message]]:
    """The plan, and those of its messages that must go as evidence too.

    `forgotten` are the occurrences of the memories that the tombstones name.
    """
    implied = _exchanges_behind(db, stones, forgotten, rules_in)
    hashes = {int(each.id, 16) for each in stones if each.covers in (Covers.WORDS, Covers.PASSAGES)}
    whole = [
        each
        for each in messages.in_exchanges(db, hashes | {exchange for exchange, _ in implied})
        if any((each.exchange, id) in implied for id in rules_in(each.session).every_project)
        or rules_in(each.session).has_passages(each.exchange)
    ]
    single = [
        each for each in messages.with_keys(db, hashes) if rules_in(each.session).has_passages(each.key)
    ]
    earlier = {
        each
        for session in cut_off
        for each in messages.in_session(db, session)
        if rules_in(session).cuts_off(each.entry_id, each.time)
    }
    # One message that held some text leaves no gap: a summary that holds it too is found by itself.
    leaving_gaps = conversations.with_what_follows(db, whole) | earlier
    leaving_gaps |= conversations.retelling(db, conversations.first_positions(earlier), earlier)
    words = [
        each
        for each in (*whole, *single)
        if any(map(rules_in(each.session).has_words, (each.exchange, each.key)))
    ]
    going = {*leaving_gaps, *single}
    gaps = conversations.first_positions([*leaving_gaps, *(each for each in single if each.retells)])
    return ErasurePlan(
        messages=going, gaps=gaps, implied=implied, passages=passages.left_without(db, going)
    ), words


def _exchanges_behind(
    db: Database, stones: Collection[Tombstone], forgotten: Collection[OccurrenceKey], rules_in: Rules
) -> set[tuple[int, str]]:
    """Those with an entry that a forgotten observation cites, or that a memory's tombstones name."""
    cited = [
        message
        for each in forgotten
        if each.is_observation
        for message in messages.of_entries(db, each.session, occurrences.sources_of(db, each.id))
    ]
    named = {each.id for each in stones if each.covers == Covers.ENTRY and not each.session_id}
    if others := named - {each.entry_id for each in cited}:
        found = messages.with_entry_ids(db, projects.roots(db), others)
        cited += [
            each for each in found if rules_in(each.session).takes_its_exchange(each.entry_id, each.time)
        ]
    return {(each.exchange, each.project_id) for each in cited}
