"""Bringing the archive level with one file: deciding whether to resume, start over, skim or ignore it.

The work comes in steps, and the caller may commit after any of them: each step stores the ledger's
position together with the rows that it produced.
"""

from __future__ import annotations

import contextlib
import errno
import logging
import time
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

from omwatch.ingest.outline import Outline, Rewritten
from omwatch.ingest.reading import Reading, ReadRequest, ReadResult, Steps, twin_trees
from omwatch.model.entry import Head, Header
from omwatch.model.tree import Tree
from omwatch.privacy import conversations
from omwatch.privacy.admission import Admission
from omwatch.privacy.forks import Lineage
from omwatch.sources import formats, pi
from omwatch.sources.jsonl import tail
from omwatch.sources.jsonl.file import LedgerFile, NotALedger, Stamp
from omwatch.store import entries, ledgers, marks, memories, projects
from omwatch.store.database import Database
from omwatch.store.ledgers import Ledger, ReadState
from omwatch.system.launcher import runnable
from omwatch.system.policy import Policy

log = logging.getLogger(__name__)

_CACHED_TREES = 32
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
        try:
            file = LedgerFile(request.path)
        except OSError as error:
            if error.errno not in _NO_SUCH_FILE:
                raise
            if ledger and ledger.state is not ReadState.GONE:
                result.changed = self._retire(ledger, ReadState.GONE)
                if ledger.session and not self._policy().keeps_deleted:
                    result.erased = conversations.discard_deleted(self._db, ledger.session)
            elif ledger is None and request.remember:
                ledgers.save(self._db, ledgers.new(self._db, request.path))
            return
        with file:
            if ledger is None:
                ledger = result.ledger = ledgers.new(self._db, request.path)
                ledgers.save(self._db, ledger)
            try:
                yield from file.unpack(self._scratch)
                yield from self._catch_up(request, ledger, file, result)
            except NotALedger as reason:
                if (ledger.state, ledger.reason) != (ReadState.IGNORED, str(reason)):
                    log.warning("Ignoring %s: %s", request.path, reason)
                ledger.stamp = file.stamp
                result.changed = self._retire(ledger, ReadState.IGNORED, str(reason))

    def _catch_up(self, request: ReadRequest, ledger: Ledger, file: LedgerFile, result: ReadResult) -> Steps:
        if ledger.stamp != file.stamp and ledger.stamp.size == file.stamp.size == file.size:
            # An append moves the mtime a moment before the size, and would then pass for a rewrite.
            time.sleep(0.002)
            file.restat()
        if (head := formats.read_head(file)) is None:
            ledger.stamp = file.stamp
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
            result.changed = self._exclude(ledger, header, file.stamp, pattern)
            return
        result.read_before = max(result.read_before, ledger.position.scanned)
        read = partial(self._read, request, ledger, file, head, admission, result)
        is_whole = ledger.has_passages == policy.keeps_passages
        if request.rescan or request.include_off or not (is_whole and self._resumable(ledger, file, head)):
            self._start_over(ledger, header, head, file)
            if not policy.keeps_passages and request.may_skim and not (yield from _of_interest(file)):
                ledger.state = ReadState.SKIMMED
                ledgers.save(self._db, ledger)
                return
            if policy.keeps_passages and file.size > tail.PIECE_BYTES and admission.may_forget_exchanges():
                # A prompt comes before the entry that shows it to be forgotten, so a first pass looks for those.
                ledger.has_passages = False
                with contextlib.suppress(Rewritten):
                    yield from read()
                self._start_over(ledger, header, head, file)
        ledger.stamp, ledger.header = file.stamp, header
        try:
            yield from read()
        except Rewritten:
            log.info("Reading %s again: an entry is not where it was", ledger.path)
            self._start_over(ledger, header, head, file)
            yield from read()

    def _read(
        self,
        request: ReadRequest,
        ledger: Ledger,
        file: LedgerFile,
        head: Head,
        admission: Admission,
        result: ReadResult,
    ) -> Steps:
        # The tree is out of the cache while it is ahead of what is stored.
        tree = self._trees.pop(ledger.id, None) or entries.load_tree(self._db, ledger.id, ledger.leaf)
        speech_in = formats.of(head.agent).speech_in if self._policy().keeps_passages else None
        outline = Outline(self._db, ledger, tree, file, admission, speech_in)
        reading = Reading(self._db, request, ledger, outline, admission, result)
        yield from reading.run(file, head, lambda: self.stride)
        self._trees[ledger.id] = tree
        if len(self._trees) > _CACHED_TREES:
            del self._trees[next(iter(self._trees))]

    def _stand_in(self, request: ReadRequest, ledger: Ledger) -> Header:
        """A ledger that is deleted while Pi has it open comes back without its header."""
        named_id = pi.session_id_in_name(request.path)
        if header := ledger.header or request.stand_in or ledgers.header_for(self._db, named_id):
            return header
        raise NotALedger("it has entries but no session header")

    @staticmethod
    def _resumable(ledger: Ledger, file: LedgerFile, head: Head) -> bool:
        if ledger.state not in (ReadState.READING, ReadState.READ) or not ledger.fingerprint:
            return False
        doubt = _doubt(ledger.stamp, file.stamp)
        if not doubt and ledger.fingerprint != tail.fingerprint(file, head, ledger.position):
            doubt = "bytes that were already read have changed"
        if doubt:
            log.info("Reading %s again: %s", ledger.path, doubt)
        return not doubt

    def _start_over(self, ledger: Ledger, header: Header, head: Head, file: LedgerFile) -> None:
        self._clear(ledger)
        if ledger.project_id is None or not _same_session(ledger.header, header):
            ledger.project_id, unregistered = projects.of_session(self._db, header, file.stamp.mtime_ns / 1e9)
            if unregistered:
                projects.register(self._db, unregistered)
            ledger.named_leaf = None
        ledger.header, ledger.state, ledger.stamp = header, ReadState.READING, file.stamp
        ledger.position = tail.ReadPosition(head.end, head.end)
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
        if (session := ledger.session) and (twins := twin_trees(self._db, ledger, session)):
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
    return NotALedger(f"it is a session of {formats.NAMES[header.agent]}, and those need {needs}")


def _same_session(known: Header | None, header: Header) -> bool:
    return known is not None and (known.session_id, known.cwd) == (header.session_id, header.cwd)


def _of_interest(file: LedgerFile) -> Generator[None, None, bool]:
    for found in tail.skim(file, pi.MARKS):
        if found:
            return True
        yield
    return False


def _doubt(before: Stamp, now: Stamp) -> str | None:
    if now.inode != before.inode:
        return "it was replaced"
    if now != before and now.size <= before.size:
        return "it changed without growing"
    return None
