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
    tombstones: Collection[Tombstone],
    forgotten: Collection[OccurrenceKey],
    cut_off: Iterable[SessionKey],
    rules_in: Rules,
) -> tuple[ErasurePlan, list[Message]]:
    """The plan, and those of its messages that must go as evidence too.

    `forgotten` are the occurrences of the memories that the tombstones name.
    """
    implied = _exchanges_behind(db, tombstones, forgotten, rules_in)
    hashes = {
        int(tombstone.id, 16)
        for tombstone in tombstones
        if tombstone.covers in (Covers.WORDS, Covers.PASSAGES)
    }
    whole = [
        message
        for message in messages.in_exchanges(db, hashes | {exchange for exchange, _ in implied})
        if any((message.exchange, id) in implied for id in rules_in(message.session).every_project)
        or rules_in(message.session).has_passages(message.exchange)
    ]
    single = [
        message
        for message in messages.with_keys(db, hashes)
        if rules_in(message.session).has_passages(message.key)
    ]
    earlier = {
        message
        for session in cut_off
        for message in messages.in_session(db, session)
        if rules_in(session).cuts_off(message.entry_id, message.time)
    }
    # A single message takes no stored summary along, since one that holds its text is found by itself.
    leaving_gaps = conversations.with_what_follows(db, whole) | earlier
    leaving_gaps |= conversations.retelling(db, conversations.first_positions(earlier), earlier)
    words = [
        message
        for message in (*whole, *single)
        if any(map(rules_in(message.session).has_words, (message.exchange, message.key)))
    ]
    going = {*leaving_gaps, *single}
    later = [
        message._replace(position=rules_in(message.session).gap_left_by(message.key, message.position))
        for message in single
    ]
    gaps = conversations.first_positions([*leaving_gaps, *later, *(one for one in single if one.retells)])
    return ErasurePlan(
        messages=going, gaps=gaps, implied=implied, passages=passages.left_without(db, going)
    ), words


def _exchanges_behind(
    db: Database, tombstones: Collection[Tombstone], forgotten: Collection[OccurrenceKey], rules_in: Rules
) -> set[tuple[int, str]]:
    """The exchanges with an entry that a forgotten observation cites, or that a memory's tombstones name."""
    cited = [
        message
        for key in forgotten
        if key.is_observation
        for message in messages.of_entries(db, key.session, occurrences.sources_of(db, key.id))
    ]
    named = {
        tombstone.id
        for tombstone in tombstones
        if tombstone.covers == Covers.ENTRY and not tombstone.session_id
    }
    if others := named - {message.entry_id for message in cited}:
        found = messages.with_entry_ids(db, projects.roots(db), others)
        cited += [
            message
            for message in found
            if rules_in(message.session).takes_its_exchange(message.entry_id, message.time)
        ]
    return {(message.exchange, message.project_id) for message in cited}
