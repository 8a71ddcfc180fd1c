"""Import notes from our own export, from Mnemoteca's, or from an Intuition store."""

from __future__ import annotations

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from omwatch.errors import Refused
from omwatch.model.audience import Level
from omwatch.model.entry import MEMORY_ID
from omwatch.notes import intuition, rules, scopes
from omwatch.notes.intuition import parse_json
from omwatch.notes.note import GLOBAL, Change, Note, Subject, Unreadable
from omwatch.notes.rules import Draft
from omwatch.notes.scopes import Scopes
from omwatch.notes.store import NoteStore, new_id, same_facts
from omwatch.system import text

HEADER = {"omwatch_notes": 1}

_TEXTS = ("id", "text", "scope", "type", "name", "trust", "since", "until", "privacy", "evidence", "pointer")


@dataclass
class ImportResult:
    imported: list[str] = field(default_factory=list)
    known: int = 0
    skipped: list[Unreadable] = field(default_factory=list)


def read(source: Path, chosen: str | None, project: str) -> list[Draft | Unreadable]:
    """`chosen` is the scope that the user asked for. Without one, notes keep the scope that they had."""
    if source.is_dir() and (source / "shared").is_dir():
        return list(intuition.read(source, chosen or GLOBAL))
    files = sorted(source.glob("*.jsonl")) if source.is_dir() else [source]
    found = [draft for file in files for draft in _read_export(file, chosen, project, len(files) > 1)]
    if not files or (found and not any(isinstance(draft, Draft) for draft in found)):
        fix = "Give a file from `omwatch note export` or `mnemoteca export`, or the folder of an Intuition store."
        raise Refused(
            "bad_import",
            f"{source} holds no notes that omwatch can read{f' ({found[0]})' if found else ''}.",
            fix,
        )
    return found


def import_drafts(store: NoteStore, found: Iterable[Draft | Unreadable], project: Scopes) -> ImportResult:
    """Safe to repeat: a fact that the store has, even closed or forgotten, is not taken again."""
    result = ImportResult()
    staged: dict[object, Note] = {}
    again: list[tuple[str, Note]] = []
    by_words = defaultdict(list)
    for stored in store.snapshot.every.values():
        by_words[stored.words].append(stored)
    for incoming in found:
        if isinstance(incoming, Unreadable):
            result.skipped.append(incoming)
        elif draft := _checked(incoming, result):
            note = draft.note
            # One fact can come twice, closed and then saved again, so its id or its dates decide if it has any.
            key = incoming.note.id or (
                *(note.scope, note.subject.type, note.subject.name.casefold(), note.text.casefold()),
                *((note.since, note.until) if draft.dated else ()),
            )
            same = same_facts(by_words[note.words], note, project)
            known = staged.get(key) or store.snapshot.every.get(note.id) or _best_match(same, incoming, note)
            if not known:
                store.stage(draft, project)
                staged[key] = note
                result.imported.append(note.id)
                continue
            again.append((known.id, note))
            if known.id == note.id and known.text != note.text and not known.forgotten:
                result.skipped.append(
                    Unreadable(note.file, note.line, f"note {note.id} has other words here")
                )
            else:
                result.known += 1
    store.commit(f"import: {text.count(len(staged), 'note')}")
    for id, note in again:
        if id in store.snapshot.every:
            _carry_over(store, store.snapshot.every[id], note)
    return result


def _checked(draft: Draft, result: ImportResult) -> Draft | None:
    """A fact is worth having without evidence that cannot be kept."""
    note = replace(draft.note, id=draft.note.id or new_id())
    reason, checked = None, None
    try:
        checked = rules.checked(replace(draft, note=note))
    except Refused as refusal:
        reason = refusal.cause.rstrip(".")
        with contextlib.suppress(Refused):
            checked = rules.checked(replace(draft, note=note, evidence=None))
            reason += "; the fact was taken without it"
    if reason:
        result.skipped.append(Unreadable(note.file, note.line, reason))
    return checked


def _best_match(same: list[Note], given: Draft, note: Note) -> Note | None:
    if given.note.id:
        return next((old for old in same if old.until == note.until), None)
    if not given.dated:
        return next(iter(same), None)
    alike = (old for old in same if old.forgotten or old.since == note.since or not (old.until or note.until))
    return min(alike, key=lambda old: (old.since != note.since, old.until != note.until), default=None)


def _carry_over(store: NoteStore, known: Note, newer: Note) -> None:
    """A note that was closed or made private in the other store becomes so here. Nothing is reopened or loosened."""
    if newer.until and not known.until:
        store.change(known, Change(known.id, newer.until))
    if newer.level.is_private and known.level not in (newer.level, Level.SECRET):
        store.change(known, Change(known.id, privacy=newer.level))


def _read_export(
    file: Path, chosen: str | None, project: str, among_others: bool
) -> Iterator[Draft | Unreadable]:
    scope = chosen or project
    for number, fields in _objects(text.decode(file.read_bytes())):
        blank = Note("", "", scope, since=str(date.today()), file=str(file), line=number)
        try:
            if "collection" in fields and "content" not in fields:
                collection = scopes.slug(fields["collection"])
                scope = chosen or (GLOBAL if collection == GLOBAL else project)
                if among_others and scope == project and collection != project.rpartition("-")[0]:
                    yield Unreadable(
                        str(file), number, "another project's collection; import this file from there"
                    )
                    return
            elif "content" in fields:
                yield _from_mnemoteca(fields, blank)
            elif not HEADER.keys() & fields.keys():
                yield _from_ours(fields, blank, chosen)
        except Refused as refusal:
            yield Unreadable(str(file), number, refusal.cause.rstrip("."))
        except (ValueError, LookupError, TypeError, AttributeError):
            yield Unreadable(str(file), number, "not a JSON object with a note's fields")


def _objects(content: str) -> Iterator[tuple[int, Any]]:
    whole = parse_json(content)
    if isinstance(whole, dict) and isinstance(whole.get("notes"), list):  # what `export --json` prints
        return enumerate(whole["notes"], 1)
    return ((number, parse_json(line)) for number, line in enumerate(content.split("\n"), 1) if line.strip())


def _from_mnemoteca(fields: dict[str, Any], blank: Note) -> Draft:
    metadata = fields.get("metadata") or {}
    tags = _strings((json.loads(metadata) if isinstance(metadata, str) else metadata).get("tags"))
    return Draft(
        replace(
            blank,
            text=_string(fields["content"]),
            tags=tuple(re.sub(r"[\s:]+", "-", tag.strip()) for tag in tags),
        )
    )


def _from_ours(fields: dict[str, Any], blank: Note, chosen: str | None) -> Draft:
    given = {name: _string(value) for name, value in fields.items() if value and name in _TEXTS}
    scope = chosen or given.get("scope", blank.scope)
    if not scopes.is_safe(scope) or not MEMORY_ID.fullmatch(given.get("id", "0" * 12)):
        raise ValueError
    subject = Subject(
        given.get("type", Subject.type), given.get("name", Subject.name), _strings(fields.get("aliases"))
    )
    note = replace(
        blank,
        id=given.get("id", ""),
        text=given["text"],
        scope=scope,
        subject=subject,
        trust=given.get("trust", Note.trust),
        since=given.get("since"),
        until=given.get("until"),
        tags=_strings(fields.get("tags")),
        pointer=given.get("pointer"),
    )
    usual = replace(note, scope=given.get("scope", scope)).level
    level = rules.level(given["privacy"]) if "privacy" in given else usual
    return Draft(replace(note, privacy=None if level is usual else level), given.get("evidence"))


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _strings(values: Any) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(map(_string, values or ()))
