"""The process that holds the model: one JSON request a line on stdin, one reply a line on stdout.

It ends when stdin closes or stays quiet, which gives all of its memory back.
"""

from __future__ import annotations

import contextlib
import functools
import json
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from omwatch.search.semantic.encoder import Encoder
from omwatch.search.semantic.space import Near, Space, packed
from omwatch.search.semantic.unstored import UnstoredTexts
from omwatch.store import database, vectors

T = TypeVar("T")

_space = functools.lru_cache(maxsize=8)(Space)  # agents in several projects ask by turns


def _nearest(
    archive: Path, encoder: Encoder, unstored: UnstoredTexts, request: dict[str, Any]
) -> list[list[Near]]:
    """The memories, the passages and the unstored texts that answer a `query.Nearest`."""
    query, limit = encoder.encode_query(request["query"]), request["limit"]
    memory_keys = [(project_id, id) for project_id, id in request["memories"] if project_id is not None]
    unstored_ids = [id for project_id, id in request["memories"] if project_id is None]
    with contextlib.closing(database.open_for_reading(archive)) as db, database.transaction(db, "DEFERRED"):
        memories = _space(vectors.OF_MEMORIES, tuple(request["projects"]), len(query))
        passages = _space(vectors.OF_PASSAGES, tuple(request["passage_projects"]), len(query))
        stored = [
            memories.nearest(db, query, limit, memory_keys),
            passages.nearest(db, query, limit, [(number,) for number in request["passages"]]),
        ]
    return [*stored, unstored.nearest(request["unstored"], query, memories.mean, limit, unstored_ids)]


def serve(folder: Path, archive: Path, idle_seconds: float) -> None:
    encoder = Encoder(folder)
    unstored = UnstoredTexts(encoder)
    while line := _with_idle_timeout(sys.stdin.readline, idle_seconds):
        request = json.loads(line)
        reply: list[Any]
        if "texts" in request:
            reply = [packed(encoder.encode(text)).hex() for text in request["texts"]]
        else:
            reply = _nearest(archive, encoder, unstored, request)
        _with_idle_timeout(functools.partial(_send, reply), idle_seconds)


def _with_idle_timeout(wait: Callable[[], T], seconds: float) -> T:
    """The alarm ends the process. A client that has given up may leave half a request sent, or a reply unread."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    result = wait()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return result


def _send(reply: object) -> None:
    print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
    except Exception as error:
        _send({"error": f"{type(error).__name__}: {error}"[:300]})
