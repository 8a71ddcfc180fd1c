"""Rows of Claude Code, with what each says."""

from omwatch.sources.claude import rows as claude_rows
from tests.sources.rows import Reader, claude_row, text

reader = Reader(claude_rows.header_of(claude_row("user")))
REFUSAL = "The user doesn't want to proceed with this tool use."


def call(name, **arguments):
    return claude_row("assistant", [{"type": "tool_use", "id": "c", "name": name, "input": arguments}])


def result(content, *others, is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": "c", "content": content, "is_error": is_error}
    return claude_row("user", [block, *others], **fields)


def queued(prompt, mode):
    return claude_row(
        "attachment", attachment={"type": "queued_command", "prompt": prompt, "commandMode": mode}
    )


def typed(name, arguments):
    return f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"


SPOKEN = [
    (claude_row("user", "Why?"), [("user", "Why?")]),
    (claude_row("user", text("<system-reminder>x</system-reminder>", "Why?")), [("user", "Why?")]),
    (claude_row("user", '<pasted_content id="7">\nlog\n</pasted_content id="7">'), [("user", "log")]),
    (claude_row("user", "Look.", isSidechain=True), [("assistant", "Look.")]),
    (claude_row("user", f"<command-message>t</command-message>{typed('/t', '')}"), [("user", "/t")]),
    (claude_row("user", typed("/goal", "make it pass")), [("user", "/goal make it pass")]),
    (claude_row("user", "<bash-input>ls</bash-input>"), [("command", "ls")]),
    (claude_row("user", "<bash-stdout>a &lt;&amp;lt;</bash-stdout>"), [("tool", "a <&lt;")]),
    (queued("Stop there.", "prompt"), [("user", "Stop there.")]),
    (claude_row("assistant", [{"type": "thinking", "thinking": "hm"}, *text("So.")]), [("assistant", "So.")]),
    (call("Bash", command="make", description="Build"), [("command", "make")]),
    (call("Edit", file_path="/a", old_string="x", new_string="y"), [("edit", "/a\n-x\n+y")]),
    (call("ExitPlanMode", plan="First this."), [("assistant", "First this.")]),
    (
        call(
            "AskUserQuestion",
            questions=[{"question": "Db?", "options": [{"label": "Pg", "description": "Big"}]}],
        ),
        [("assistant", "Db?\n- Pg: Big")],
    ),
    (result("Answered", toolUseResult={"questions": [], "answers": {"Db?": "Pg"}}), [("user", "Db? Pg")]),
    (result("1\tx\n<system-reminder>y</system-reminder>"), [("tool", "1\tx")]),
    (result("Exit code 1\nno", is_error=True), [("error", "Exit code 1\nno")]),
    (result(f"{REFUSAL} Then the user said:\nUse tabs.", is_error=True), [("user", "Use tabs.")]),
    (result("done", *text("And tabs.")), [("tool", "done"), ("user", "And tabs.")]),
    (result("Mind you: Six.", toolUseResult={"agentId": "a", "content": text("Six.")}), [("tool", "Six.")]),
    (
        result("Fork started", *text("<fork-boilerplate>x</fork-boilerplate>\nCount."), isSidechain=True),
        [("assistant", "Count.")],
    ),
    (claude_row("system", subtype="away_summary") | {"content": "Fixed it."}, [("summary", "Fixed it.")]),
    ({"type": "ai-title", "aiTitle": "Fees", "sessionId": "s1"}, [("title", "Fees")]),
    ({"type": "custom-title", "customTitle": "Mine", "sessionId": "s1"}, [("title", "Mine")]),
]


SILENT = [
    claude_row("user", "A skill's text", isMeta=True),
    claude_row("user", typed("/model", "opus")),
    claude_row("user", "<local-command-stdout>Copied</local-command-stdout>"),
    claude_row("user", "<task-notification>x</task-notification>"),
    claude_row("user", "Wake up.", promptSource="system"),
    claude_row("user", text("[Request interrupted by user]")),
    claude_row("user", [{"type": "image", "source": {"data": "AAAA"}}]),
    claude_row("assistant", text("API Error: 401"), isApiErrorMessage=True),
    claude_row("assistant", message={"model": "<synthetic>", "content": text("No response requested.")}),
    claude_row("attachment", attachment={"type": "hook_success", "content": "x"}),
    claude_row("system", "x", subtype="stop_hook_summary"),
    claude_row("api-request-blob", "The system prompt"),
    queued("Finished.", "task-notification"),
    call("ToolSearch", query="select:Read"),
    result("Updated.", toolUseResult={"structuredPatch": []}),
    result("PreToolUse:Write hook error: [lint]: no", is_error=True),
    result(REFUSAL, is_error=True),
    result(text("Async agent launched successfully.")),
]
