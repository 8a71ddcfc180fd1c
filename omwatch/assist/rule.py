"""The instruction for an AGENTS.md."""

RULE = """\
## Memory

- If the answer could turn on this project's past (a decision, a convention, earlier work), look it up first
  with `ctx_knowledge` (`recall` or `search`).
- Read the ranked hits, then `recall` the id of the single best one for its evidence. Favour the newest reflection,
  then the most relevant observation. Fetch another id only if that one leaves the question open.
- If nothing matches and you have session search tools, try those. Otherwise say that you found nothing.
- A memory tells you what was true. For what is true now, read the files."""
