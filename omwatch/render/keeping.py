"""What omwatch keeps of a conversation, and how to keep it out."""

from __future__ import annotations

from pathlib import Path

from omwatch.paths import shorten
from omwatch.system.launcher import runnable
from omwatch.system.policy import Policy


def notice(policy: Policy, config: Path) -> str:
    if not policy.keeps_passages:
        return f"No conversation is kept, since {shorten(config)} has `sessions.enabled = false`."
    *agents, last = policy.agent_titles
    until = "even after its file is deleted" if policy.keeps_deleted else "until its file is deleted"
    until += f", for {policy.keep} at most" * bool(policy.keep)
    return runnable(
        f"omwatch keeps the conversation of every session in {', '.join(agents)} and {last}, past ones too, {until}: "
        "prompts, replies, commands, and the start and end of tool output, with recognised secrets masked. "
        "To keep something out, use `/omwatch off` or `!!` in Pi, or list a project under `exclude` in "
        f"{shorten(config)}. There `sessions.enabled = false` keeps no conversation at all. `omwatch forget` erases."
    )
