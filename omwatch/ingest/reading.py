"""One pass over a ledger, from its stored position to its end."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace

from omwatch.ingest.conversation import Conversation, JudgedEntry
from omwatch.ingest.outline import Outline, Rewritten
from omwatch.ingest.recorder import Recorder
from omwatch.model.entry import Entry, Found, Head, Header, MemoryRecord, ParseProblem, UnknownRow
from omwatch.model.tree import ROOT, Tree
from omwatch.privacy.admission import Admission, Admitted, Refusal
from omwatch.sources import loader, passages, pi
from omwatch.sources.source import Reader
from omwatch.store import (
    entries,
    ledgers,
    marks,
    memories,
    messages,
    occurrences,
    restored_standings,
    sessions,
)
from omwatch.store.database import Database
from omwatch.store.entries import EntryLocation
from omwatch.store.ledgers import Ledger, ReadState, SessionKey
from omwatch.store.marks import Mark
from omwatch.system import clock

log = logging.getLogger(__name__)

Steps = Generator[None, None, None]


@dataclass(frozen=True)
class NamedLeaf:
    id: str
    """'' is the root."""
    file_size: int
    """When the flush was sent, or failing that when it arrived. An entry appended since then outranks the name."""


@dataclass(frozen=True)
class ReadRequest:
    path: str
    leaf: NamedLeaf | None = None
    stand_in: Header | None = None
    """Whose ledger it is, should it turn out to have no header."""
    remember: bool = False
    """Keep the path even if there is no such file yet, since no walk would find it."""
    may_skim: bool = False
    rescan: bool = False
    include_off: bool = False


@dataclass
class ReadResult:
    ledger: Ledger | None = None
    archived: int = 0
    passages: int = 0
    erased: bool = False
    """Whether any passages were."""
    changed: bool = False
    """Whether any memory was added or changed its status."""
    entries: list[Admitted] = field(default_factory=list)
    """The entries of the latest step."""
    read_before: int = 0
    """How far the file had been read when this pass began. It may have started over since."""


def copy_trees(db: Database, ledger: Ledger, session: SessionKey) -> dict[int, Tree]:
    return {
        ledger_id: entries.load_tree(db, ledger_id, leaf)
        for ledger_id, leaf in ledgers.twins(db, ledger, session).items()
    }


class Reading:
    def __init__(
        self,
        db: Database,
        request: ReadRequest,
        ledger: Ledger,
        outline: Outline,
        admission: Admission,
        result: ReadResult,
    ) -> None:
        assert ledger.session
        self._db, self._request, self._ledger, self._session = db, request, ledger, ledger.session
        self._outline, self._admission, self._result = outline, admission, result
        self._recorder = Recorder(db, ledger, outline, admission)
        self._marks: list[Mark] = []
        assert ledger.header
        self._conversation = Conversation(db, ledger, self._session, ledger.header, admission)

    def run(self, reader: Reader, head: Head, stride: Callable[[], int]) -> Steps:
        ledger, before = self._ledger, replace(self._ledger)
        for found, cursor, progress in reader.read(head, ledger.cursor, stride):
            if ledger.has_passages:
                self._result.entries = []
                yield from self._conversation.prepare(found)
            ledger.state, ledger.cursor, ledger.progress = ReadState.READING, cursor, progress
            try:
                self._take(found)
            except Rewritten:
                self._settle()  # what the batch has archived so far stays, and needs its memory rows
                raise
            self._settle()
            if progress < reader.size:
                ledgers.save(self._db, ledger)
                yield
        if head.title and ledger.has_passages:
            self._take_title(head)
        self._move_to_named_leaf()
        self._settle()
        if ledger.has_passages and head.header:
            messages.undo_spans(self._db, self._session, head.header.undone)
        ledger.state = ReadState.READ
        if ledger != before:
            ledgers.save(self._db, ledger)

    def _take(self, found: list[Found]) -> None:
        added = self._outline.add([entry for entry in found if isinstance(entry, Entry)])
        problems = [problem for problem in found if isinstance(problem, ParseProblem)]
        self._ledger.unknown_rows += sum(isinstance(entry, UnknownRow) for entry in found)
        self._result.entries, heard, has_records = [], [], self._ledger.has_records
        for entry, location, content in added:
            verdict = self._admission.admit(entry, location)
            heard.append(JudgedEntry(entry, verdict, location, content))
            if not isinstance(verdict, Refusal):
                self._result.entries.append(verdict)
            if not location.is_source and has_records:
                problems += self._archive(entry, location, verdict)
        for problem in problems:
            if self._ledger.bad_lines + self._ledger.bad_records < 3:
                log.warning("Skipped in %s at byte %d: %s", self._ledger.path, problem.offset, problem.reason)
            ledgers.add_parse_problem(self._db, self._ledger, problem)
        arrived = [entry.id for entry, *_ in added] + [mark.memory_id for mark in self._marks]
        for entry, location in self._outline.fetch(entries.take_awaiting(self._db, self._ledger.id, arrived)):
            self._archive(entry, location, self._admission.admit(entry, location))
        if self._outline.has_exchanges:
            forgotten = self._admission.exchanges_to_forget((entry, location) for entry, location, _ in added)
            self._admission.forget_exchanges(forgotten | self._recorder.forgotten_exchanges)
        self._recorder.forgotten_exchanges.clear()
        if self._ledger.has_passages:
            self._result.passages += self._conversation.take(heard)
        self._result.erased |= self._admission.has_erased or self._conversation.has_erased

    def _take_title(self, head: Head) -> None:
        """Store a title that has no place in the tree. It is read last, once all off spans are known."""
        assert head.title
        location = EntryLocation(*ROOT, 0, 0, False, False, passages.number_from(self._session.id))
        content = loader.source_of(head.agent).message_in(head.title)
        self._result.passages += self._conversation.take(
            [JudgedEntry(head.title, self._admission.admit(head.title, location), location, content)]
        )

    def _archive(
        self, entry: Entry, location: EntryLocation, verdict: Admitted | Refusal
    ) -> list[ParseProblem]:
        found = pi.records_in(entry)
        if records := [record for record in found if isinstance(record, MemoryRecord)]:
            if not isinstance(verdict, Refusal):
                self._recorder.store(verdict, records)
            stored = occurrences.ids_in_entry(self._db, self._session, entry.id)
            for record in records:  # it may be stored though it is off now, as after `--include-off`
                if occurrence_id := stored.get((record.index, record.id)):
                    self._marks.append(Mark(record.id, *location.place, occurrence_id))
                elif isinstance(verdict, Refusal):
                    self._admission.note_refused(record, verdict)
        # A drop holds no text, so it counts inside an off span too.
        if dropped := pi.drops_in(entry):
            dropped_at = clock.normalise(entry.timestamp) or ""
            self._marks += [Mark(memory_id, *location.place, 0, dropped_at) for memory_id in dropped]
        return [problem for problem in found if isinstance(problem, ParseProblem)]

    def _move_to_named_leaf(self) -> None:
        ledger, named = self._ledger, self._request.leaf
        if named and named.id != ledger.leaf_id:
            slots = self._outline.slots([named.id, ledger.last_id or ""])
            last = slots.get(ledger.last_id or "")
            if (not named.id or named.id in slots) and not (last and last.offset >= named.file_size):
                ledger.named_leaf, ledger.named_after = named.id, ledger.last_id
        if ledger.named_leaf is not None and ledger.named_after == ledger.last_id:
            location = self._outline.slots([ledger.named_leaf]).get(ledger.named_leaf)
            if location or not ledger.named_leaf:
                self._outline.tree.move_leaf(location.place if location else ROOT)

    def _settle(self) -> None:
        db, ledger, tree = self._db, self._ledger, self._outline.tree
        grown, crossed = tree.take_changes()
        entries.save_runs(db, ledger.id, tree, grown)
        ledger.leaf = tree.leaf
        if crossed:
            self._mark_branches(min(low for low, _ in crossed.values()))
        marks.add(db, ledger.id, self._marks)
        memory_ids = {mark.memory_id for mark in self._marks} | marks.ids_within(db, ledger.id, crossed)
        memory_ids |= restored_standings.release(db, self._session, ledger.extent)
        self._marks = []
        if memory_ids:
            marks.settle(db, {ledger.id: tree, **copy_trees(db, ledger, self._session)}, memory_ids)
            self._result.changed |= memories.refresh(db, self._session.project_id, memory_ids)
        self._result.archived += self._recorder.archived
        self._recorder.archived = 0

    def _mark_branches(self, lowest: int) -> None:
        """A message is off-branch if no copy of its session has it on the path to its leaf."""
        db, tree = self._db, self._outline.tree
        if not (stored := sessions.find(db, self._session)):
            return
        places = entries.messages_from(db, self._ledger.id, stored.number, lowest)
        is_off = {id: not tree.on_path(place, tree.leaf) for id, place in places.items()}
        for ledger_id, copy in copy_trees(db, self._ledger, self._session).items():
            slots = entries.slots(db, ledger_id, places)
            is_off |= {id: False for id, slot in slots.items() if copy.on_path(slot.place, copy.leaf)}
        messages.set_off_branch(db, stored.number, is_off)
