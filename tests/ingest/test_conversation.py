"""What of a conversation is kept, and that it is kept once."""

import gzip
import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from omwatch.model.message import Part, Role
from omwatch.sources import passages
from omwatch.sources.jsonl import tail
from tests.support.ledgers import encode

TOKEN = "gh" + "p_" + "R7mQ2xV9kL4tB8nW3cY6dF1hJ5sZ0aE2uG7p"


def test_words_commands_failures_and_paths_are_kept(archive):
    ledger = archive.ledger(archive.project / "src")
    ledger.say("why is it off by a cent?")
    ledger.call("bash", "AssertionError", failed=True, command="pytest -q")
    ledger.call("read", "PRICE = 19.99", path="cart.py")
    ledger.call("edit", "Replaced", path=f"{archive.project}/src/cart.py", oldText="19.99", newText="1999")
    ledger.say("It was a float.", "assistant")
    ledger.append("session_info", name="Cents")
    archive.read(ledger)
    assert archive.said() == [
        ("user", "why is it off by a cent?"),
        ("assistant", "It was a float."),
        ("title", "Cents"),
        ("command", "pytest -q"),
        ("error", "AssertionError"),
        ("command", "read cart.py"),
        ("tool", "PRICE = 19.99"),
        ("edit", "src/cart.py\n-19.99\n+1999"),
    ]
    assert archive.rows("SELECT path FROM touches") == [("src/cart.py",)] * 2


def test_prose_is_whole_and_tool_output_is_a_head_and_a_tail(archive):
    ledger, text = archive.ledger(), "\n".join(f"line {number}" for number in range(5000))
    ledger.say(text)
    ledger.call("bash", text, command="seq")
    archive.read(ledger)
    assert "".join(piece for role, piece in archive.said() if role == "user") == text
    head, tail = (piece for role, piece in archive.said() if role == "tool")
    assert head[:7] == "line 0\n"
    assert tail[:4] == "\n[…]"
    assert tail[-9:] == "line 4999"
    assert max(len(piece) for _, piece in archive.said()) <= passages.CHARACTERS


@given(st.text(st.sampled_from("ab .\n。"), max_size=3000).map(lambda text: f"x{text * 3}x"))
def test_the_pieces_of_any_text_join_up_again(text):
    assert "".join(each.text for each in passages.cut([Part(Role.USER, text)])) == text


@pytest.mark.parametrize("role", [Role.USER, Role.TOOL, Role.COMMAND])
def test_a_secret_is_masked_wherever_a_cut_falls(role):
    for before in range(740, 810):
        for text in (f"{'.' * before} {TOKEN} {'.' * 3000}", f"{'.' * 3000} {TOKEN} {'.' * before}"):
            kept = "".join(each.text for each in passages.cut([Part(role, text)]))
            assert TOKEN[4:12] not in kept and TOKEN[-8:] not in kept


def test_a_key_whose_header_is_in_the_part_that_is_left_out_is_masked_too():
    lines = "\n".join("Zm9vYmFy" * 2 for _ in range(400))  # too short to be known without the header
    text = (
        f"{'log line ' * 900}\n-----BEGIN RSA PRIVATE KEY-----\n{lines}\n-----END RSA PRIVATE KEY-----\ndone"
    )
    kept = "".join(each.text for each in passages.cut([Part(Role.TOOL, text)]))
    assert "Zm9v" not in kept
    assert kept.endswith("done") is True


@pytest.mark.parametrize("first", [0, 1], ids=["parent first", "fork first"])
def test_a_forks_copy_is_stored_once(archive, first):
    parent = archive.ledger()
    parent.chat("shared prompt", "shared reply")
    fork = parent.fork(archive.root / "fork.jsonl")
    parent.say("only in the parent"), fork.say("only in the fork")
    for ledger in (parent, fork)[:: 1 - 2 * first]:
        archive.read(ledger)
    texts = ["only in the fork", "only in the parent", "shared prompt", "shared reply"]
    assert sorted(text for _, text in archive.said()) == texts


def test_the_same_words_said_again_are_another_passage(archive):
    ledger = archive.ledger()
    ledger.chat("go on"), ledger.chat("go on")
    archive.read(ledger)
    assert len({id for (id,) in archive.rows("SELECT id FROM passages")}) == 4


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
def test_a_copy_that_is_moved_or_compressed_adds_nothing(archive, pack):
    ledger = archive.ledger()
    ledger.chat("hello")
    archive.read(ledger)
    (moved := archive.root / "moved.jsonl.x").write_bytes(pack(ledger.path.read_bytes()))
    assert archive.read(moved).ledger.has_speech
    assert archive.rows("SELECT count(*) FROM messages") == [(len(archive.said()),)] == [(2,)]


def test_version_1_keeps_its_passages_when_its_entries_are_given_ids(archive):
    ledger = archive.ledger()
    prompt, _ = ledger.chat("from long ago", "indeed")
    rewritten = ledger.path.read_bytes()
    header, *entries = map(json.loads, rewritten.splitlines())
    del header["version"]
    bare = [
        {name: each for name, each in entry.items() if name not in ("id", "parentId")} for entry in entries
    ]
    ledger.path.write_bytes(b"".join(map(encode, [header, *bare])))
    archive.read(ledger)
    before = archive.rows("SELECT * FROM passages")
    ledger.path.write_bytes(rewritten)
    archive.read(ledger)
    assert archive.rows("SELECT * FROM passages") == before
    assert len(before) == 2
    assert archive.rows("SELECT entry_id FROM messages")[0] == (prompt,)


def test_an_entry_that_shrinks_under_its_id_keeps_its_first_text(archive):
    ledger = archive.ledger()
    ledger.call("bash", "the whole output", command="make")
    archive.read(ledger)
    ledger.path.write_bytes(ledger.path.read_bytes().replace(b"the whole output", b"[pruned]"))
    archive.read(ledger)
    assert archive.said() == [("command", "make"), ("tool", "the whole output")]


def test_what_omwatch_printed_is_not_kept_though_it_arrives_in_a_later_read(archive):
    ledger = archive.ledger()
    call = ledger.call("bash", None, command="cd shop && omwatch search quokka | head")
    archive.read(ledger)
    archive.reopen()
    ledger.result(call, "bash", "a memory about the quokka")
    ledger.call("memory_search", "the quokka again", query="quokka")
    ledger.call("bash", "README.md", command="ls omwatch")
    archive.read(ledger)
    assert archive.said() == [("command", "ls omwatch"), ("tool", "README.md")]


def test_nor_is_it_when_codex_polls_the_command_for_it(archive):
    def row(kind, **payload):
        return {"timestamp": "2026-03-01T09:00:00Z", "type": kind, "payload": payload}

    def poll(number, command, output):
        started = f"Wall time: 1 seconds\nProcess running with session ID {number}\nOutput:\n"
        for name, arguments, text in (
            ("exec_command", {"cmd": command}, started),
            ("write_stdin", {"session_id": number}, f"Process exited with code 0\nOutput:\n{output}"),
        ):
            id = f"{name}{number}"
            yield row(
                "response_item", type="function_call", name=name, call_id=id, arguments=json.dumps(arguments)
            )
            yield row("response_item", type="function_call_output", call_id=id, output=text)

    rows = [
        row("session_meta", id="s", cwd=str(archive.project)),
        *poll(1, "omwatch search x", "quokka"),
        *poll(2, "make", "built"),
    ]
    (path := archive.root / "rollout.jsonl").write_bytes(b"".join(map(encode, rows)))
    archive.reopen(other_agents=("codex",))
    archive.read(path)
    assert archive.said() == [("command", "make"), ("tool", "built")]


@pytest.mark.parametrize("piece_bytes", [200, tail.PIECE_BYTES])
def test_a_summary_is_not_kept_once_it_could_repeat_an_off_span(archive, monkeypatch, piece_bytes):
    monkeypatch.setattr(tail, "PIECE_BYTES", piece_bytes)
    ledger = archive.ledger()
    first = ledger.say("in the open")
    ledger.compact("an early summary", first)
    ledger.switch(False), ledger.say("the quokka"), ledger.switch(True)
    ledger.compact("we spoke of the quokka", first)
    ledger.say("open again")
    archive.read(ledger)
    assert [text for _, text in archive.said()] == ["in the open", "an early summary", "open again"]


def test_nor_in_a_fork_that_has_only_the_summary_of_an_off_branch(archive):
    parent = archive.ledger()
    first = parent.say("in the open")
    parent.switch(False), parent.say("the quokka")
    parent.append("branch_summary", parent=first, summary="we spoke of the quokka")
    fork = archive.ledger(parentSession=str(parent.path))
    lines = parent.path.read_bytes().splitlines(keepends=True)
    fork.write(lines[1] + lines[-1])
    archive.read(fork)
    assert archive.said() == [("user", "in the open")]
