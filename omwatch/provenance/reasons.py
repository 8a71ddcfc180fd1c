"""What was asked for, and what the assistant said, around the call that wrote some code."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from omwatch.lookup import outcomes
from omwatch.lookup.disclosure import joined
from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.model.message import SPOKEN, Role
from omwatch.search import excerpt, intent, tokenize
from omwatch.search.locate import LocatedPassage
from omwatch.secrets.redact import scrub
from omwatch.store import events, messages, passages, sessions
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession

_LOOKED_BACK, _PROMPTS = 2000, 3
_PROMPT_CHARACTERS, _EXPLANATION_CHARACTERS = 600, 400
_SUBJECT_TERMS = 3
_SHORTEST_EXPLANATION = 80


class Speech(NamedTuple):
    message: Message
    role: Role
    text: str


class Reason(NamedTuple):
    prompt: Disclosed
    explanation: Disclosed
    level: Level
    """The strictest of those of its parts."""


def speaking_session(view: View, session: StoredSession) -> StoredSession:
    """A subagent's work was asked for in its parent."""
    keys = (SessionKey(project_id, session.parent_id or "") for project_id in view.repository)
    parents = (sessions.find(view.db, key) for key in keys) if session.is_spawned else ()
    return next((parent for parent in parents if parent and parent.size), session)


def of(view: View, call: LocatedPassage, code: str, left_out: Collection[Message]) -> Reason:
    """`code` is the text that was asked about, which picks the telling part of a long message."""
    terms, levels = tokenize.terms(code), [view.level_of_key(call.message.key)]

    def shown(said: Speech, room: int) -> Disclosed:
        levels.append(view.level_of_key(said.message.key))
        text = scrub(said.text)  # before it is cut, which could hide a secret from the patterns
        return view.disclose_message(
            said.message.key, " ".join(excerpt.best_part(text, terms, [1.0] * len(terms), room).split())
        )

    # "Yes, do it" gives no reason, so the prompts before it count too.
    prompts: list[Disclosed] = []
    for said in itertools.islice(_prompts_before(view, call, left_out), _PROMPTS):
        prompts.insert(0, shown(said, _PROMPT_CHARACTERS))
        if len(intent.subject_of(tokenize.terms(said.text))) >= _SUBJECT_TERMS:
            break
    exchange = [
        message
        for message in messages.in_exchanges(view.db, [call.message.exchange])
        if message.session_number == call.session.number
    ]
    spoken = _speech(view, sorted({*exchange} - {*left_out}, key=lambda message: message.cursor))
    tasks = events.tasks(view.db, [call.session.number])
    replies = [said for said in spoken if said.role is Role.ASSISTANT and said.message.number not in tasks]
    before = [said for said in replies if said.message.cursor <= call.message.cursor]
    # The words that lead up to the call, or the closing reply. A long one has more of the code's words by chance.
    choices = [*before[-3:], *replies[-1:]]
    best = max(
        reversed(choices),
        key=lambda said: (
            len(said.text) >= _SHORTEST_EXPLANATION,
            len(tokenize.held_by(said.text, terms)) / len(said.text) ** 0.3,
        ),
        default=None,
    )
    plain = best and best._replace(text=outcomes.extract_of(best.text, len(best.text)))
    explanation = shown(plain, _EXPLANATION_CHARACTERS) if plain else joined(())
    return Reason(joined(prompts, "\n[then] "), explanation, max(levels, key=list(Level).index))


def _prompts_before(view: View, call: LocatedPassage, left_out: Collection[Message]) -> Iterator[Speech]:
    """The latest first. A session with no prompt of the user's has its task instead."""
    session, (position, number) = speaking_session(view, call.session), call.message.cursor
    earlier = list(
        itertools.islice(messages.before_cursor(view.db, session.number, (position, number)), _LOOKED_BACK)
    )
    kept = [message for message in earlier if message.is_off_branch <= call.message.is_off_branch]
    tasks = events.tasks(view.db, [session.number])
    spoken = _speech(view, kept)
    prompts = [said for said in spoken if said.role is Role.USER] or [
        said for said in spoken if said.message.number in tasks
    ]
    return itertools.takewhile(lambda said: said.message not in left_out, prompts)


def _speech(view: View, held: list[Message]) -> list[Speech]:
    pieces = passages.of_messages(view.db, held, SPOKEN)
    return [
        Speech(message, role, "".join(passage.text for _, passage in whole))
        for (message, role), whole in itertools.groupby(pieces, lambda pair: (pair[0], pair[1].role))
    ]
