"""Decide whether to resume a file, read it from the start, skim it or ignore it.

The work comes in steps, and the caller may commit after any of them: each step stores the ledger's
position together with the rows that it produced.
"""

from __future__ import annotations

import contextlib
import errno
import logging
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

from omwatch.agents import AGENTS
from omwatch.ingest import refiling
from omwatch.ingest.outline import Outline, Rewritten
from omwatch.ingest.reading import Reading, ReadRequest, ReadResult, Steps, copy_trees
from omwatch.model.entry import Head, Header
from omwatch.model.tree import Tree
from omwatch.privacy import conversations
from omwatch.privacy.admission import Admission
from omwatch.privacy.forks import Lineage
from omwatch.sources import loader, pi
from omwatch.sources.source import NotALedger, Reader, Stamp
from omwatch.store import entries, ledgers, marks, memories, projects
from omwatch.store.database import Database
from omwatch.store.ledgers import Ledger, ReadState
from omwatch.system.launcher import runnable
from omwatch.system.policy import Policy

log = logging.getLogger(__name__)

_CACHED_TREES = 32
_ONE_BATCH_BYTES = 128 << 10
_NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


class Ingest:
    def __init__(self, db: Database, scratch: Path, policy: Callable[[], Policy] = Policy) -> None:
        self._db, self._scratch, self._policy = db, scratch, policy
        self._trees: dict[int, Tree] = {}
        self.stride = 1
        """How many of the smallest pieces a step reads at once. It may be changed between any two steps."""

    def discard_cache(self) -> None:
        """Call after a rollback."""
        self._trees.clear()

    def steps(self, request: ReadRequest, result: ReadResult) -> Steps:
        ledger = result.ledger = ledgers.find(self._db, request.path)
        with contextlib.ExitStack() as stack:
            try:
                reader = stack.enter_context(loader.open_ledger(request.path))
            except OSError as error:
                if error.errno not in _NO_SUCH_FILE:
                    raise
                self._note_gone(request, result)
                return
            except NotALedger as reason:
                self._ignore(request, loader.stamp_of(request.path) or Stamp(0, 0, 0), str(reason), result)
                return
            if ledger is None:
                ledger = result.ledger = ledgers.new(self._db, request.path)
                ledgers.save(self._db, ledger)
            try:
                yield from reader.prepare(self._scratch)
                yield from self._catch_up(request, ledger, reader, result)
            except NotALedger as reason:
                self._ignore(request, reader.stamp, str(reason), result)

    def _ignore(self, request: ReadRequest, stamp: Stamp, reason: str, result: ReadResult) -> None:
        ledger = result.ledger = result.ledger or ledgers.new(self._db, request.path)
        if (ledger.state, ledger.reason) != (ReadState.IGNORED, reason):
            log.warning("Ignoring %s: %s", request.path, reason)
        ledger.stamp = stamp
        result.changed = self._retire(ledger, ReadState.IGNORED, reason)

    def _note_gone(self, request: ReadRequest, result: ReadResult) -> None:
        if (ledger := result.ledger) and ledger.state is not ReadState.GONE:
            result.changed = self._retire(ledger, ReadState.GONE)
            if ledger.session and not self._policy().keeps_deleted:
                result.erased = conversations.discard_deleted(self._db, ledger.session)
        elif ledger is None and request.remember:
            ledgers.save(self._db, ledgers.new(self._db, request.path))

    @staticmethod
    def _resumable(ledger: Ledger, reader: Reader, head: Head) -> bool:
        if ledger.state not in (ReadState.READING, ReadState.READ) or not ledger.cursor:
            return False
        if change := reader.change_before(head, ledger.cursor, ledger.stamp):
            log.info("Reading %s again: %s", ledger.path, change)
        return not change

    def _catch_up(self, request: ReadRequest, ledger: Ledger, reader: Reader, result: ReadResult) -> Steps:
        if (head := reader.head()) is None:
            for session_id in reader.sessions_named(ledger.stamp):
                for named in ledgers.with_session_id(self._db, session_id):
                    if named.state is ReadState.READ:
                        yield from self.steps(ReadRequest(named.path), ReadResult())
            ledger.stamp = reader.stamp
            result.changed = self._retire(ledger, ReadState.SKIMMED)
            return
        header = head.header or self._stand_in(request, ledger)
        policy = self._policy()
        if not policy.reads(header.agent):
            ledger.header = header
            raise _not_read(header, policy)
        lineage = Lineage.of_file(self._db, request.path, header, self._scratch)
        admission = Admission(self._db, ledger, lineage, policy, request.include_off)
        if pattern := admission.excluded_by:
            result.changed = self._exclude(ledger, header, reader.stamp, pattern)
            return
        result.read_before = max(result.read_before, ledger.progress)
        is_whole = ledger.has_passages == policy.keeps_passages
        starts_over = (
            request.rescan or request.include_off or not (is_whole and self._resumable(ledger, reader, head))
        )
        if starts_over:
            self._start_over(ledger, header, head, reader)
        if (
            yield from refiling.follow_into_repository(self._db, ledger, reader, head, admission.is_excluded)
        ):
            admission = Admission(self._db, ledger, lineage, policy, request.include_off)
        read = partial(self._read, request, ledger, reader, head, admission, result)
        if starts_over:
            if not policy.keeps_passages and request.may_skim and not (yield from _of_interest(reader)):
                ledger.state = ReadState.SKIMMED
                ledgers.save(self._db, ledger)
                return
            if policy.keeps_passages and reader.size > _ONE_BATCH_BYTES and admission.may_forget_exchanges():
                # A prompt comes before the entry that shows it to be forgotten, so a first pass looks for those.
                ledger.has_passages = False
                with contextlib.suppress(Rewritten):
                    yield from read()
                self._start_over(ledger, header, head, reader)
        ledger.stamp, ledger.header = reader.stamp, header
        try:
            yield from read()
        except Rewritten:
            log.info("Reading %s again: an entry is not where it was", ledger.path)
            self._start_over(ledger, header, head, reader)
            yield from read()

    def _read(
        self,
        request: ReadRequest,
        ledger: Ledger,
        reader: Reader,
        head: Head,
        admission: Admission,
        result: ReadResult,
    ) -> Steps:
        # The tree is out of the cache while it is ahead of what is stored.
        tree = self._trees.pop(ledger.id, None) or entries.load_tree(self._db, ledger.id, ledger.leaf)
        message_in = loader.source_of(head.agent).message_in if self._policy().keeps_passages else None
        outline = Outline(self._db, ledger, tree, reader, admission, message_in)
        reading = Reading(self._db, request, ledger, outline, admission, result)
        yield from reading.run(reader, head, lambda: self.stride)
        self._trees[ledger.id] = tree
        if len(self._trees) > _CACHED_TREES:
            del self._trees[next(iter(self._trees))]

    def _stand_in(self, request: ReadRequest, ledger: Ledger) -> Header:
        """A ledger that is deleted while Pi has it open comes back without its header."""
        named_id = pi.session_id_in_name(request.path)
        if header := ledger.header or request.stand_in or ledgers.header_for(self._db, named_id):
            return header
        raise NotALedger("it has entries but no session header")

    def _start_over(self, ledger: Ledger, header: Header, head: Head, reader: Reader) -> None:
        self._clear(ledger)
        if ledger.project_id is None or not _same_session(ledger.header, header):
            ledger.project_id, unregistered = projects.of_session(
                self._db, header, reader.stamp.mtime_ns / 1e9
            )
            if unregistered:
                projects.register(self._db, unregistered)
            ledger.named_leaf = None
        ledger.header, ledger.state, ledger.stamp = header, ReadState.READING, reader.stamp
        ledger.last_off = ledger.last_off and head.header is None
        if head.header is None and ledger.session:
            marks.inherit(self._db, ledger.id, ledger.session)
        ledgers.save(self._db, ledger)

    def _exclude(self, ledger: Ledger, header: Header, stamp: Stamp, pattern: str) -> bool:
        """The header is kept, so that its forks stay out even after this file is deleted."""
        ledger.project_id = ledger.project_id if _same_session(ledger.header, header) else None
        ledger.stamp, ledger.header = stamp, header
        return self._retire(ledger, ReadState.EXCLUDED, pattern)

    def _retire(self, ledger: Ledger, state: ReadState, reason: str | None = None) -> bool:
        """Drop the outline of a file that is no ledger now. Its rows keep their status, unless a twin knows better."""
        changed = False
        if (session := ledger.session) and (twins := copy_trees(self._db, ledger, session)):
            memory_ids = marks.all_ids(self._db, ledger.id)
            marks.settle(self._db, twins, memory_ids)
            changed = memories.refresh(self._db, session.project_id, memory_ids)
        self._clear(ledger)
        ledger.state, ledger.reason = state, reason
        ledgers.save(self._db, ledger)
        return changed

    def _clear(self, ledger: Ledger) -> None:
        self._trees.pop(ledger.id, None)
        if ledger.state in (ReadState.READING, ReadState.READ):
            entries.clear(self._db, ledger.id)
        ledgers.rewind(self._db, ledger)
        ledger.has_passages = self._policy().keeps_passages


def _not_read(header: Header, policy: Policy) -> NotALedger:
    install = runnable(f"`omwatch install --with {header.agent}`")
    needs = install if policy.keeps_passages else "`sessions.enabled = true`"
    return NotALedger(f"it is a session of {AGENTS[header.agent].title}, and those need {needs}")


def _same_session(known: Header | None, header: Header) -> bool:
    return known is not None and (known.session_id, known.cwd) == (header.session_id, header.cwd)


def _of_interest(reader: Reader) -> Generator[None, None, bool]:
    for found in reader.contains(pi.MARKS):
        if found:
            return True
        yield
    return False
