"""Semantic search as the rest of omwatch sees it: on or off, working or not, and never in a flush's way."""

from __future__ import annotations

import logging
import threading
import time

from omwatch import errors
from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.search.semantic import files
from omwatch.search.semantic.client import Model
from omwatch.search.semantic.protocol import Nearest, Neighbourhood, Similarity
from omwatch.secrets.redact import scrub
from omwatch.store import vectors
from omwatch.store.pool import ReaderPool, Write
from omwatch.system import manifest
from omwatch.system.backoff import Failure

log = logging.getLogger(__name__)

IDLE_SECONDS = 120.0

_BATCH = 16
_CHARACTERS = 1000
_SETTLE_SECONDS = 1.0
_LONGEST_BACKOFF = 600.0
_MISSING = OmwatchError(
    "semantic",
    "The semantic model is missing, so search uses words alone.",
    "Run `omwatch install --with semantic`.",
)


class Embedder:
    def __init__(self, paths: Paths, readers: ReaderPool) -> None:
        self._paths, self._readers = paths, readers
        self._model: tuple[str, Model] | None = None
        self._choosing, self._embedding = threading.Lock(), threading.Lock()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._failure: Failure | None = None

    @property
    def enabled(self) -> bool:
        return "semantic" in manifest.parts(self._paths)

    def error(self) -> OmwatchError | None:
        if not self.enabled:
            return None
        if files.identity(self._paths.model) is None:
            return _MISSING
        failure = self._failure
        return failure.error if failure else None

    def similarity(self, timeout: float) -> Similarity | None:
        """None if search should use words alone."""
        if not self.enabled or ((failure := self._failure) and time.monotonic() < failure.retry_at):
            return None

        def nearest(question: Nearest) -> Neighbourhood | None:
            try:
                identity, model = self._current()
                with self._readers.snapshot() as db:
                    if vectors.generation(db) != identity:
                        self.wake()  # another model has been installed
                        return None
                found = model.nearest(question, timeout)
            except TimeoutError:
                return None
            except OmwatchError as error:
                self._fail(error)
                return None
            self._failure = None
            return found

        return nearest

    def catch_up(self, write: Write) -> None:
        """Compute every missing vector. A failure is kept for `trouble`, since nothing else depends on this."""
        with self._embedding:
            earlier = self._failure
            try:
                if self.enabled:
                    self._embed_all(write)
                    if earlier:  # with no vector missing, nothing has shown yet that the model runs again
                        self._current()[1].embed(["a trial"])
                if self._failure is earlier:  # a search may have met a new one meanwhile
                    self._failure = None
            except Exception as error:
                if not self._closed.is_set():
                    self._fail(errors.explain(error))

    def _embed_all(self, write: Write) -> None:
        identity, model = self._current()
        write(vectors.use_model, identity)
        while not self._closed.is_set():
            with self._readers.snapshot() as db:
                batch = vectors.next_memories(db, _BATCH) or vectors.next_passages(db, _BATCH)
            if batch is None:
                return
            encoded = model.embed([scrub(text, _CHARACTERS) for text in batch.texts]) if batch.texts else []
            write(batch.save, encoded)

    def follow(self, write: Write) -> None:
        """Catch up after each `nudge`, until closed."""
        while not self._closed.wait(_SETTLE_SECONDS):
            self._wake.clear()
            self.catch_up(write)
            if failure := self._failure:
                self._closed.wait(failure.retry_at - time.monotonic())
            else:
                self._wake.wait()

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        if self._model:
            self._model[1].close()

    def _current(self) -> tuple[str, Model]:
        if (identity := files.identity(self._paths.model)) is None:
            raise _MISSING
        with self._choosing:
            if self._model is None or self._model[0] != identity:
                if self._model:
                    self._model[1].close()
                self._model = identity, Model(self._paths.model, self._paths.archive, IDLE_SECONDS)
            return self._model

    def _fail(self, error: OmwatchError) -> None:
        previous, self._failure = self._failure, Failure.after(self._failure, error, _LONGEST_BACKOFF)
        if self._failure.is_news(previous):
            log.warning("%s", error)
