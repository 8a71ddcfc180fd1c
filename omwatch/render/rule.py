"""The instruction for an AGENTS.md. It serves Pi's tools and any agent with a shell."""

from __future__ import annotations

from omwatch.system.launcher import runnable

WHEN_TO_SEARCH = (
    "Call memory_search before you answer about the user or this project's past, and before you change something that "
    "may have been decided earlier. It searches every earlier session and note."
)
"""The first line of the MCP server's instructions. Codex shows the model only that, cut at 250 characters."""

RULE = runnable("""\
## Memory

You have a memory that outlasts this session. Use the `memory_*` tools if you have them, and otherwise the
`omwatch` command.

- Search before you answer about the user or this project's past: `memory_search`, or `omwatch search "..."`. It covers
  notes, memories and all that was said in earlier sessions, and takes `--since` and `--file`.
  `ctx_knowledge` (`recall` or `search`) holds the best of the same memories.
- Read the ranked hits, then get the evidence of the single best one: `recall`, or `omwatch recall ID`. Favour the
  newest reflection, then the most relevant observation. Fetch another only if that one leaves the question open.
- To learn why some code is as it is: `memory_search` with `why`, or `omwatch why FILE:LINE`.
- Save what will last, one sentence a fact: `memory_note`, or `omwatch note add "..."`. Add `--global` if it holds in
  every project, and `--core` only if it must always be in view.
- When a hit is contradicted, save what is true now in its place: `memory_note` with `replaces`, or
  `omwatch note add "..." --replaces ID`. If nothing takes its place: `memory_close`, or `omwatch note close ID`.
- If nothing matches, try any session search tools that you have. Then say that you found nothing; do not guess.
- A memory tells you what was true. For what is true now, read the files.""")


INSTRUCTIONS = f"{WHEN_TO_SEARCH}\n\n{RULE}"
