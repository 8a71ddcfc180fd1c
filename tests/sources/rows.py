"""Rows in each agent's format, and what the readers make of them."""

from omwatch.model.entry import Entry, Head
from omwatch.sources import loader
from omwatch.sources.jsonl.source import rows_of
from tests.support.ledgers import encode

TIME = "2026-03-01T09:00:00.000Z"
PI_HEADER = {"type": "session", "version": 3, "id": "s", "cwd": "/shop", "timestamp": TIME}


def text(*texts):
    return [{"type": "text", "text": each} for each in texts]


def pi_entry(type, **fields):
    return {"type": type, "id": "e1", "parentId": None, "timestamp": TIME, **fields}


def pi_message(role, content=(), **fields):
    return pi_entry("message", message={"role": role, "content": content, **fields})


def claude_row(type, content="", **fields):
    place = {"uuid": "u1", "parentUuid": None, "sessionId": "s1", "cwd": "/shop", "timestamp": TIME}
    return {"type": type, **place, "message": {"role": type, "content": content}, **fields}


def codex_row(row_type, ordinal=None, **payload):
    place = {} if ordinal is None else {"ordinal": ordinal}
    return {"timestamp": TIME, **place, "type": row_type, "payload": payload}


def codex_meta(**fields):
    return codex_row("session_meta", **{"id": "0a", "cwd": "/shop", "timestamp": TIME, **fields})


def codex_item(type, ordinal=9, **item):
    return codex_row("event_msg", ordinal, type="item_completed", item={"type": type, **item})


class Reader:
    def __init__(self, header, first_row=None):
        self.head = Head(header, b"", 0, first_row or {})

    def found(self, row):
        return rows_of(self.head).read(0, encode(row).rstrip())

    def speeches(self, *rows):
        entries = [each for row in rows for each in self.found(row) if isinstance(each, Entry)]
        return [loader.source_of(self.head.agent).message_in(each) for each in entries]

    def speech(self, row):
        [speech] = self.speeches(row)
        return speech

    def parts(self, *rows):
        return [part for speech in self.speeches(*rows) for part in speech.parts]

    def said(self, *rows):
        return [(part.role, part.text) for part in self.parts(*rows) if part.text]
