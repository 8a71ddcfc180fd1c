"""Rows of Gemini CLI's chats, with what each says."""

from tests.sources.rows import TIME
from tests.support.ledgers import encode

HEADER = {"sessionId": "s1", "projectHash": "f9be", "startTime": TIME, "kind": "main"}


def chat_file(root, project):
    (chats := root / ".gemini/tmp/shop/chats").mkdir(parents=True, exist_ok=True)
    (chats.parent / ".project_root").write_text(str(project))
    return chats / "session-2026-03-01T09-00-s1.jsonl"


def chat(*rows):
    return b"".join(map(encode, [HEADER, *rows]))


def prompt(text, id="u1"):
    return {"id": id, "timestamp": TIME, "type": "user", "content": [{"text": text}]}


def reply(content, id="g1", **fields):
    return {"id": id, "timestamp": TIME, "type": "gemini", "content": content, "model": "flash", **fields}


def call(name, output, status="success", **arguments):
    result = [{"functionResponse": {"id": "c1", "name": name, "response": {"output": output}}}]
    fields = {"id": "c1", "name": name, "args": arguments, "status": status, "timestamp": TIME}
    return reply("", toolCalls=[fields | {"result": result}])


_TYPED = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\nfees\n```"
_FAILED = "<untrusted_context>\nOutput: No rule\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>"

SPOKEN = [
    (prompt("Why?<hook_context>Rules.</hook_context>"), [("user", "Why?")]),
    (prompt("Long form.") | {"displayContent": "/short"}, [("user", "/short")]),
    (prompt(_TYPED), [("command", "ls"), ("tool", "fees")]),
    (prompt("<state_snapshot>So far.</state_snapshot>"), [("summary", "So far.")]),
    (reply([{"text": "Hm.", "thought": True}, {"text": "Rounding."}]), [("assistant", "Rounding.")]),
    (
        call("run_shell_command", _FAILED, command="make"),
        [("command", "make"), ("error", "No rule\n[exit code 2]")],
    ),
    (call("write_file", "Done.", file_path="fees.py", content="FEE = 3"), [("edit", "fees.py\n+FEE = 3")]),
    (
        call("ask_user", '{"answers": {"0": "Viborg"}}', questions=[{"question": "Where?"}]),
        [("assistant", "Where?"), ("user", "Viborg")],
    ),
    (call("complete_task", "", result={"response": "Found."}), [("assistant", "Found.")]),
    ({"$set": {"summary": "Parcel fees"}}, [("title", "Parcel fees")]),
    ({"$set": {"messages": [prompt("Why?"), reply("So.")]}}, [("user", "Why?"), ("assistant", "So.")]),
]
SILENT = [
    prompt("<session_context>Folders.</session_context>"),
    prompt("Please continue."),
    reply("[The previous response was interrupted before it completed.]"),
    {"id": "g2", "timestamp": TIME, "type": "info", "content": "Update available."},
    call("run_shell_command", "", status="scheduled", command="make"),
    call("write_todos", "Done.", todos=[{"description": "Fix"}]),
    {"$patch": {"updates": [{"id": "g1", "content": [{"text": "Shortened."}]}]}},
    {"$rewindTo": "u0"},
]
REPLAYED = {"id": "g3", "timestamp": TIME, "type": "gemini", "content": [{"text": "Again."}]}
