"""`make fuzz`: atheris on the readers of every format or the request parser.

Usage: python -m tests.trust.fuzz ledger|request SECONDS. An input that fails is saved under .venv/, and
giving its path in place of SECONDS runs it again.
"""

import contextlib
import gzip
import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["omwatch"]):
    from omwatch import protocol
    from omwatch.errors import Refused
    from omwatch.ledger import formats, passages, pi, tail
    from omwatch.ledger.entry import Entry, Record
    from omwatch.ledger.file import LedgerFile, NotALedger

from tests.ledger.claude import cases as claude_cases
from tests.ledger.codex import cases as codex_cases
from tests.ledger.pi import cases as pi_cases
from tests.ledger.rows import PI_HEADER, claude_row, codex_meta
from tests.support.ledgers import Ledger, encode


def read_ledger(scratch, data):
    """Any bytes are read or refused. Evidence is the file's own bytes, and the size of a piece changes nothing."""
    (path := scratch / "fuzzed").write_bytes(data)
    with contextlib.suppress(NotALedger), LedgerFile(str(path)) as file:
        list(file.unpack(scratch))
        if (head := formats.read_head(file)) is None:
            return
        found = _read(file, head, 1 << 17)
        assert found == _read(file, head, 7 + file.size // 9)
        for entry in (each for each in found if isinstance(each, Entry)):
            assert file.read(entry.offset, len(entry.line)) == entry.line
            texts = [entry.id, entry.type, entry.timestamp or "", *pi.drops_in(entry)]
            texts += [each.content for each in pi.records_in(entry) if isinstance(each, Record)]
            if said := pi.content_of(entry.line):
                texts += [said.origin, said.text]
            speech = formats.of(head.agent).speech_in(entry)
            passages.key_of(entry, speech.parts), passages.exchange_opened_by(entry, speech)
            texts += [text for piece in passages.cut(speech.parts) for text in (piece.text, *piece.files)]
            texts += [each.call_id for each in speech.parts]
            "".join(texts).encode()  # SQLite refuses what this refuses


def _read(file, head, piece):
    tail.PIECE_BYTES = piece
    pieces = tail.read_pieces(file, head, tail.Position(head.end, head.end))
    return [each for found, _ in pieces for each in found]


def parse_request(scratch, data):
    """Any bytes give a request whose fields can be asked for, or a refusal that can be sent."""
    try:
        request = protocol.parse_request(data)
        assert 0 <= request.timeout <= protocol.MAX_TIMEOUT_MS / 1000
        request.flag("all"), request.strings("files"), request.optional("leaf_id", str)
        request.choice("reason", ("lookup", "tree"), "lookup")
        Path(request.path("session_file")).as_uri()
    except Refused as refusal:
        reply = protocol.encode(protocol.failure(refusal))
        assert reply.count(b"\n") == 1 and json.loads(reply)["error"]["message"]


def ledger_seeds(scratch):
    ledger = Ledger(scratch / "seed.jsonl", "/shop")
    call = {"type": "toolCall", "name": "ls", "arguments": {"a": [[1]]}}
    ledger.append("message", message={"role": "assistant", "content": [call, {"type": "image"}]})
    memory = ledger.observe("cut \ud83d 😀")
    ledger.write(b'{"type":"mess')
    ledger.reflect("lesson", [memory])
    ledger.drop(memory)
    ledger.switch(False)
    data = ledger.path.read_bytes()
    deep = data.replace(b"[[1]]", b"[" * 1100 + b"]" * 1100)
    saved = [data, deep, data.partition(b"\n")[2], gzip.compress(data), data.decode().encode("utf-16")]
    return saved + [b"".join(map(encode, rows)) for rows in _short_files()]


def _short_files():
    """Each kind of row, under each kind of head that its format has."""
    heads = [
        (pi_cases, [PI_HEADER]),
        (pi_cases, [{"type": "title", "title": "Fees"}, PI_HEADER]),
        (claude_cases, [claude_row("user", "Go.")]),
        (codex_cases, [codex_meta()]),
        (codex_cases, [codex_meta(source=codex_cases.SPAWNED, forked_from_id="0b")]),
    ]
    for cases, head in heads:
        for row in [*(row for row, _ in cases.SPOKEN), *cases.SILENT]:
            yield [*head, row]
    yield [PI_HEADER | {"version": 1}, {"type": "message", "message": {"role": "user", "content": "Go."}}]


def request_seeds(scratch):
    fields = {"session_file": "/a/\udc80.jsonl", "leaf_id": None, "reason": "tree", "timeout_ms": 1e3}
    return [protocol.encode({"v": 1, "op": "flush", "all": True, "files": ["/a"], **fields})]


TARGETS = {"ledger": (read_ledger, ledger_seeds), "request": (parse_request, request_seeds)}


def main(name, budget):
    target, seeds = TARGETS[name]
    # libFuzzer exits without unwinding, so the folder is one that the next run uses again.
    scratch = Path(".venv", "fuzz", name)
    (corpus := scratch / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(scratch)):
        (corpus / f"seed-{number}").write_bytes(seed)
    inputs = [f"-max_total_time={budget}", str(corpus)] if budget.isdigit() else [budget]
    options = [
        f"-artifact_prefix={scratch}/",
        "-max_len=8192",
        "-timeout=20",
        "-verbosity=0",
        "-print_final_stats=1",
    ]
    atheris.Setup([sys.argv[0], *options, *inputs], lambda data: target(scratch, data))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
