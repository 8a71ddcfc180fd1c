"""Rows of Pi and Oh-My-Pi, with what each says."""

from omwatch.model.entry import Header
from tests.sources.rows import Reader, pi_entry, pi_message, text

reader = Reader(Header("s", "/shop"))
HINT = '<omwatch_hint id="0123456789ab" signal="error">\nAn old memory\n</omwatch_hint>'
SKILL = '<skill name="tidy" location="/s/SKILL.md">\nEnd with\n</skill>\n\nand sweep.\n</skill>'


def call(name, **arguments):
    return pi_message("assistant", [{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}])


def result(name, *texts, **fields):
    return pi_message("toolResult", text(*texts), toolName=name, toolCallId="c", **fields)


def nested(name, **arguments):
    return {"calls": [{"name": name, "arguments": arguments}]}


SPOKEN = [
    (pi_message("user", "Why?"), [("user", "Why?")]),
    (pi_message("user", [*text("Why?"), {"type": "image", "data": "AAAA"}]), [("user", "Why?")]),
    (pi_message("user", f"{SKILL}\n\nthe shed"), [("user", "/skill:tidy the shed")]),
    (pi_message("user", '<file name="/a">\nx</file>\n</file>\nWhy?'), [("user", "@/a\nWhy?")]),
    (pi_message("user", "Count.", attribution="agent"), [("assistant", "Count.")]),
    (
        pi_entry(
            "custom_message", customType="skill-prompt", attribution="user", details={"prompt": "/skill:a b"}
        ),
        [("user", "/skill:a b")],
    ),
    (pi_message("assistant", [{"type": "thinking", "thinking": "hm"}, *text("So.")]), [("assistant", "So.")]),
    (call("edit", path="a", edits=[{"oldText": "x", "newText": "y"}]), [("edit", "a\n-x\n+y")]),
    (call("yield", data={"count": "six"}), [("assistant", "count: six")]),
    (result("bash", "no", HINT, isError=True), [("error", "no")]),
    (result("edit", "No match", isError=True), [("error", "No match")]),
    (result("read", '<system-reminder rule="r">x</system-reminder>a'), [("tool", "a")]),
    (result("write", "3 uses", details={"xdev": {"tool": "lsp"}}), [("tool", "3 uses")]),
    (result("codemode", "ok", nestedCalls=nested("write", path="a")), [("edit", "a"), ("tool", "ok")]),
    (
        pi_message("bashExecution", command="make", output="no\n", exitCode=2),
        [("command", "make"), ("error", "no\n[exit code 2]")],
    ),
    (pi_message("pythonExecution", code="1+1", output="2"), [("command", "1+1"), ("tool", "2")]),
    (pi_entry("compaction", summary="All well.", systemMessage={"content": "x"}), [("summary", "All well.")]),
    (pi_entry("branch_summary", summary="A dead end."), [("summary", "A dead end.")]),
    (pi_entry("session_info", name="Fees"), [("title", "Fees")]),
]


SILENT = [
    *(pi_message(role, "x") for role in ("system", "developer", "custom", "hookMessage", "fileMention")),
    pi_message("user", "Continue.", synthetic=True),
    pi_message("bashExecution", command="env", output="x", excludeFromContext=True),
    pi_message("pythonExecution", code="key", output="x", excludeFromContext=True),
    pi_message("bashExecution", command="omwatch search fees", output="x"),
    pi_entry("custom_message", customType="omwatch.hint", content=HINT),
    pi_entry("custom_message", customType="skill-prompt", attribution="agent", details={"name": "a"}),
    pi_entry("compaction", summary="Its records", details={"type": "om.folded"}),
    pi_entry("session_init", systemPrompt="You are", task="Count."),
    pi_entry("context_edit", replacement={"content": "x"}),
    pi_entry("model_usage"),
    call("think", thoughts="hm"),
    result("memory_search", "An old memory"),
    result("codemode", "An old memory", nestedCalls=nested("memory_search")),
    result("edit", "Replaced 1 block."),
    result("bash", "[Output truncated]", prunedAt=1),
]
