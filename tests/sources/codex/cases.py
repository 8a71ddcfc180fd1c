"""Rows of Codex, with what each says."""

import json

from omwatch.sources.codex import rows as codex_rows
from tests.sources.rows import Reader, codex_item, codex_meta, codex_row, text

SPAWNED = {"subagent": {"thread_spawn": {"parent_thread_id": "0b"}}}
SCRIPT = "Wall time 0.1 seconds\nOutput:\n"


def reading(**fields):
    return Reader(codex_rows.header_of(meta := codex_meta(**fields)), meta)


def event(type, ordinal=None, **fields):
    return codex_row("event_msg", ordinal, type=type, **fields)


def call(name, namespace=None, **arguments):
    fields = {"name": name, "namespace": namespace, "arguments": json.dumps(arguments)}
    return codex_row("response_item", type="function_call", call_id="c", **fields)


def free_call(name, input, ordinal=None):
    return codex_row("response_item", ordinal, type="custom_tool_call", call_id="c", name=name, input=input)


def output(given, ordinal=None):
    return codex_row("response_item", ordinal, type="function_call_output", call_id="c", output=given)


def ran(id, **fields):
    return codex_item(
        "CommandExecution", id=id, command=["sh", "-c", "make"], aggregated_output="no\n", **fields
    )


SPOKEN = [
    (event("user_message", message="Why?"), [("user", "Why?")]),
    (codex_item("UserMessage", content=[*text("Why?"), {"type": "image"}]), [("user", "Why?")]),
    (event("user_message", message="\n# Files:\na.png\n## My request for Codex:\nWhy?"), [("user", "Why?")]),
    (event("user_message", message="# AGENTS.md is too long"), [("user", "# AGENTS.md is too long")]),
    (event("agent_message", message="So."), [("assistant", "So.")]),
    (codex_item("AgentMessage", content=text("So.")), [("assistant", "So.")]),
    (codex_item("Plan", None, text="First this."), [("assistant", "First this.")]),
    (event("thread_name_updated", thread_name="Fees"), [("title", "Fees")]),
    (
        codex_row("compacted", message="Another language model started:\nAll well."),
        [("summary", "All well.")],
    ),
    (call("exec_command", cmd="make"), [("command", "make")]),
    (call("find", "mcp__docs", topic="vat"), [("command", "mcp__docs__find topic: vat")]),
    (
        codex_row("response_item", type="local_shell_call", action={"command": ["ls", "a b"]}),
        [("command", "ls 'a b'")],
    ),
    (free_call("apply_patch", "*** Add File: a\n+x"), [("edit", "a\n*** Add File: a\n+x")]),
    (output("Chunk ID: 1\nProcess exited with code 0\nOutput:\nfine\n"), [("tool", "fine")]),
    (
        output("Command: sh -c 'a\nb'\nChunk ID: 1\nProcess exited with code 2\nOutput:\nno"),
        [("error", "no\n[exit code 2]")],
    ),
    (output('{"output":"no","metadata":{"exit_code":1}}'), [("error", "no\n[exit code 1]")]),
    (output("apply_patch verification failed: x"), [("error", "apply_patch verification failed: x")]),
    (output('Wall time: 1\nOutput:\n[{"type":"text","text":"a\\nb"},{"data":"AAAA"}]'), [("tool", "a\nb")]),
    (output('{"answers":{"db":{"answers":["Pg"]}}}'), [("user", "Pg")]),
    (ran("exec-1", exit_code=2), [("command", "make"), ("error", "no\n[exit code 2]")]),
    (ran("1", source="user_shell", exit_code=0), [("command", "make"), ("tool", "no")]),
    (
        codex_item("FileChange", id="exec-1", changes={"/a": {"unified_diff": "+x", "move_path": "/b"}}),
        [("edit", "/a /b\n+x")],
    ),
    (
        codex_item(
            "McpToolCall", id="exec-1", server="s", tool="t", status="failed", error={"message": "no"}
        ),
        [("command", "mcp__s__t "), ("error", "no")],
    ),
    (output(text(f"Script failed\n{SCRIPT}", "printed", "Script error:\nno"), 9), [("error", "no")]),
    (free_call("exec", "go()"), [("command", "exec go()")]),
    (output(text(f"Script completed\n{SCRIPT}printed")), [("tool", "printed")]),
]


SILENT = [
    codex_meta(base_instructions={"text": "You are"}),
    codex_row("response_item", type="message", role="user", content=text("# AGENTS.md instructions")),
    codex_row("response_item", type="reasoning", summary=text("hm")),
    codex_row("inter_agent_communication_metadata"),
    codex_row("compacted", message="", replacement_history=text("Why?")),
    event("agent_reasoning", text="hm"),
    event("user_message", message="<turn_aborted>x</turn_aborted>"),
    codex_item("Reasoning", summary_text=["hm"]),
    codex_item("HookPrompt", fragments=text("x")),
    ran("call_1"),
    call("write_stdin", session_id=1, chars=""),
    call("spawn_agent", "collaboration", message="gAAAAencrypted"),
    call("close_agent", target="0b"),
    free_call("exec", "go()", 9),
    output(text(f"Script completed\n{SCRIPT}", "printed"), 9),
    output('{"output":"Success. Updated the following files:\\nM a"}'),
    output("You are the newly spawned agent."),
]
