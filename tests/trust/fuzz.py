"""`make fuzz`: atheris on the ledger reader or the request parser.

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
    from omwatch.ledger import pi, tail
    from omwatch.ledger.entry import Entry, Record
    from omwatch.ledger.file import LedgerFile, NotALedger

from tests.support.ledgers import Ledger


def read_ledger(scratch, data):
    """Any bytes are read or refused. Evidence is the file's own bytes, and the size of a piece changes nothing."""
    (path := scratch / "fuzzed").write_bytes(data)
    with contextlib.suppress(NotALedger), LedgerFile(str(path)) as file:
        list(file.unpack(scratch))
        if (head := pi.read_head(file)) is None:
            return
        found = _read(file, head, 1 << 17)
        assert found == _read(file, head, 7 + file.size // 9)
        for entry in (each for each in found if isinstance(each, Entry)):
            assert file.read(entry.offset, len(entry.line)) == entry.line
            texts = [entry.id, entry.type, entry.timestamp or "", *pi.drops_in(entry)]
            texts += [each.content for each in pi.records_in(entry) if isinstance(each, Record)]
            if said := pi.content_of(entry.line):
                texts += [said.origin, said.text]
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
    return [data, deep, data.partition(b"\n")[2], gzip.compress(data), data.decode().encode("utf-16")]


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
