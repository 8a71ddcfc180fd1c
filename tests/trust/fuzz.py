"""`make fuzz`: atheris on one agent's reader, on files of any bytes, or on the request parser.

Usage: python -m tests.trust.fuzz TARGET SECONDS. An input that fails is saved under .venv/, and
giving its path in place of SECONDS runs it again.
"""

import contextlib
import gzip
import json
import logging
import random
import re
import shutil
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import atheris

with atheris.instrument_imports(include=["omwatch"]):
    from omwatch import protocol
    from omwatch.errors import Refused
    from omwatch.ingest.reading import ReadRequest, ReadResult
    from omwatch.model.entry import BLANK, Entry, MemoryRecord
    from omwatch.operations.core import registry
    from omwatch.sources import loader, passages, pi
    from omwatch.sources.jsonl import tail
    from omwatch.sources.jsonl.file import LedgerFile
    from omwatch.sources.jsonl.parse import objects_in
    from omwatch.sources.jsonl.source import JsonlReader, rows_of
    from omwatch.sources.source import NotALedger

    loader.all_sources()  # they are imported on demand, which would be too late to instrument them

from tests.sources.claude import cases as claude_cases
from tests.sources.codex import cases as codex_cases
from tests.sources.gemini import cases as gemini_cases
from tests.sources.opencode import cases as opencode_cases
from tests.sources.pi import cases as pi_cases
from tests.sources.rows import PI_HEADER, claude_row, codex_meta
from tests.support.archive import Archive
from tests.support.ledgers import Ledger, encode
from tests.trust import mutations

MAX_BYTES = 8192
# An empty message is keyed by its id, so it cannot be told from one whose whole text is that id. Real ids are UUIDs.
_SAYS_ITS_ID = re.compile(rb'"id":("[^"]*").*"(?:content|text)":\1')


def read_ledger(scratch, data):
    """Any bytes are read or refused. Evidence is the file's own bytes, and the size of a piece changes nothing."""
    (path := scratch / "fuzzed").write_bytes(data)
    with contextlib.suppress(NotALedger), LedgerFile(str(path)) as file:
        list(file.unpack(scratch))
        if (head := JsonlReader(file).head()) is None:
            return
        found = _read(file, head, 1 << 17)
        assert found == _read(file, head, 7 + file.size // 9)
        for entry in (row for batch in JsonlReader(file).read(head, "", lambda: 1) for row in batch.found):
            if not isinstance(entry, Entry) or entry.type == BLANK:
                continue
            assert file.read(entry.offset, len(entry.line)) == entry.line
            texts = [entry.id, entry.type, entry.timestamp or "", *pi.drops_in(entry)]
            texts += [each.content for each in pi.records_in(entry) if isinstance(each, MemoryRecord)]
            if said := entry.line and pi.content_of(entry.line):  # a damaged off switch has no line
                texts += [said.origin, said.text]
            speech = loader.source_of(head.agent).message_in(entry)
            passages.key_of(entry, speech.parts), passages.exchange_opened_by(entry, speech)
            texts += [text for piece in passages.cut(speech.parts) for text in (piece.text, *piece.files)]
            texts += [each.call_id for each in speech.parts]
            "".join(texts).encode()  # SQLite refuses what this refuses


def _read(file, head, piece):
    tail.PIECE_BYTES = piece
    pieces = tail.read_pieces(file, rows_of(head), tail.ReadPosition(head.end, head.end))
    return [each for found, _ in pieces for each in found]


def ingest_gemini(scratch, data):
    """Any bytes are archived or refused. Reading a chat as it grows gives what reading it at once does."""
    if _SAYS_ITS_ID.search(data):
        return
    path, lines = gemini_cases.chat_file(scratch.resolve(), "/shop"), data.splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))
    with _empty_archive(scratch) as archive:
        _ingest(archive, path)
        path.write_bytes(data)
        in_two_steps = _ingest(archive, path)
    with _empty_archive(scratch) as archive:
        assert _ingest(archive, path) == in_two_steps


def ingest_opencode(scratch, data):
    """Each line is a row to add or change. Any rows are archived or refused, and reading again settles."""
    try:
        rows = objects_in([json.loads(line) for line in data.splitlines()])
    except (ValueError, RecursionError):
        return
    (path := scratch.resolve() / "opencode.db").unlink(missing_ok=True)
    with _empty_archive(scratch) as archive:
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
            opencode_cases.write(path, half)
            for session, _ in loader.source_of("opencode").discover(str(path)):
                _ingest(archive, session)  # if a row's time went back, only the next read may see its change
                assert _ingest(archive, session) == _ingest(archive, session)


@cache
def _archive(scratch):
    shutil.rmtree(root := scratch.resolve() / "archive", ignore_errors=True)
    archive = Archive(root)
    archive.reopen(other_agents=("gemini", "opencode"))
    return archive


@contextlib.contextmanager
def _empty_archive(scratch):
    """These two agents amend what they wrote, and most of the work on that is in the ingest."""
    archive = _archive(scratch)
    archive.db.execute("BEGIN")
    yield archive
    archive.db.execute("ROLLBACK")
    archive.ingest.discard_cache()


def _ingest(archive, path):
    list(archive.ingest.steps(ReadRequest(str(path)), ReadResult()))
    return sorted(archive.said())


def parse_request(scratch, data):
    """Any bytes give a request whose fields can be asked for, or a refusal that can be sent."""
    try:
        request = protocol.parse_request(data)
        with contextlib.suppress(Refused):
            registry.load(request.op).parse(request.fields)
        assert 0 <= request.timeout <= protocol.MAX_TIMEOUT_MS / 1000
        request.flag("all"), request.strings("files"), request.optional("leaf_id", str)
        request.choice("reason", ("lookup", "tree"), "lookup")
        Path(request.path("session_file")).as_uri()
    except Refused as refusal:
        reply = protocol.encode(protocol.failure(refusal))
        assert reply.count(b"\n") == 1 and json.loads(reply)["error"]["message"]


def _pi_ledger(scratch):
    ledger = Ledger(scratch / "seed.jsonl", "/shop")
    call = {"type": "toolCall", "name": "ls", "arguments": {"a": [[1]]}}
    ledger.append("message", message={"role": "assistant", "content": [call, {"type": "image"}]})
    memory = ledger.observe("cut \ud83d 😀")
    ledger.write(b'{"type":"mess')
    ledger.reflect("lesson", [memory])
    ledger.drop(memory)
    ledger.switch(False)
    return ledger.path.read_bytes()


def _short_files(cases, *heads):
    """Each kind of row, under each kind of head that its format has."""
    rows = [*(row for row, _ in cases.SPOKEN), *cases.SILENT]
    return [b"".join(map(encode, [*head, row])) for head in heads for row in rows]


def pi_seeds(scratch):
    return [_pi_ledger(scratch), *_short_files(pi_cases, [PI_HEADER], [PI_HEADER | {"version": 1}])]


def omp_seeds(scratch):
    title, child = (
        {"type": "title", "title": "Fees"},
        PI_HEADER | {"parentSession": "/s/1_a.jsonl", "title": "Sum"},
    )
    return _short_files(pi_cases, [title, PI_HEADER], [title, child])


def claude_seeds(scratch):
    forked = claude_row("user", "Go.", forkedFrom={"sessionId": "s0"}, promptId="p", turnPromptId="q")
    return _short_files(
        claude_cases, [claude_row("user", "Go.")], [{"type": "mode", "sessionId": "s1"}, forked]
    )


def codex_seeds(scratch):
    inherited = {"context_window": {}, "subagent_history_start_ordinal": 3}
    spawned = codex_meta(source=codex_cases.SPAWNED, forked_from_id="0b", **inherited)
    started = codex_cases.event("task_started", turn_id="01900000-0000-7000")
    return _short_files(codex_cases, [codex_meta()], [spawned, started])


def gemini_seeds(scratch):
    header, prompt = gemini_cases.HEADER, gemini_cases.prompt
    talk = [header, prompt("Go.", "u0"), gemini_cases.reply("Gone.", "g0")]
    replayed = gemini_cases.chat(prompt("Go."), gemini_cases.REPLAYED)
    return [replayed, *_short_files(gemini_cases, talk, [header | {"kind": "subagent"}])]


def opencode_seeds(scratch):
    talk = [opencode_cases.session(), *opencode_cases.prompt("Go."), *opencode_cases.reply("Gone.")]
    endings = [*(rows for rows, _ in opencode_cases.SPOKEN), *opencode_cases.SILENT]
    return [b"".join(map(encode, [*head, *rows])) for head in (talk[:1], talk) for rows in endings]


def file_seeds(scratch):
    data = _pi_ledger(scratch)
    deep = data.replace(b"[[1]]", b"[" * 1100 + b"]" * 1100)
    saved = [data, deep, data.partition(b"\n")[2], gzip.compress(data), data.decode().encode("utf-16")]
    return [*saved, *(seeds(scratch)[0] for seeds in (omp_seeds, claude_seeds, codex_seeds))]


def request_seeds(scratch):
    fields = {"session_file": "/a/\udc80.jsonl", "leaf_id": None, "reason": "tree", "timeout_ms": 1e3}
    return [
        protocol.encode(
            {
                "v": 1,
                **dict.fromkeys(registry.load(op).request_type.__struct_encode_fields__),
                "op": op,
                **fields,
            }
        )
        for op in registry.names()
    ]


class Target(NamedTuple):
    check: Callable
    seeds: Callable
    is_json: bool = True
    """Whether most changes are to its values. Nearly all changes to its bytes would end in the JSON parser."""


TARGETS = {
    "pi": Target(read_ledger, pi_seeds),
    "omp": Target(read_ledger, omp_seeds),
    "claude": Target(read_ledger, claude_seeds),
    "codex": Target(read_ledger, codex_seeds),
    "opencode": Target(ingest_opencode, opencode_seeds),
    "gemini": Target(ingest_gemini, gemini_seeds),
    "file": Target(read_ledger, file_seeds, is_json=False),
    "request": Target(parse_request, request_seeds),
}


def mutate(stock, data, most, seed):
    chance = random.Random(seed)
    if chance.random() < 0.9:
        with contextlib.suppress(ValueError, RecursionError):
            if len(changed := mutations.of_lines(data, stock, chance, atheris.Mutate)) <= most:
                return changed
    return atheris.Mutate(data, most)


def main(name, budget):
    target = TARGETS[name]
    logging.disable(logging.WARNING)  # the ingest logs each bad line
    # libFuzzer exits without unwinding, so the folder is one that the next run uses again.
    scratch = Path(".venv", "fuzz", name)
    (corpus := scratch / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds := target.seeds(scratch)):
        (corpus / f"seed-{number}").write_bytes(seed)
    inputs = [f"-max_total_time={budget}", str(corpus)] if budget.isdigit() else [budget]
    options = [
        f"-artifact_prefix={scratch}/",
        f"-max_len={MAX_BYTES}",
        "-timeout=20",
        "-verbosity=0",
        "-len_control=0",
        "-print_final_stats=1",
    ]
    mutator = {"custom_mutator": partial(mutate, mutations.Stock(seeds))} if target.is_json else {}
    atheris.Setup([sys.argv[0], *options, *inputs], partial(target.check, scratch), **mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
