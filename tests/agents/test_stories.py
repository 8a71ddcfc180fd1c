"""Each agent writes the story, and omwatch reads it."""

import pytest

from tests.agents import asking, record, story

TELLINGS = {
    "claude": lambda home, fixture: story.in_claude(fixture("claude")),
    "codex": lambda home, fixture: story.in_codex(fixture("codex")),
    "codex-scripts": lambda home, fixture: story.in_codex(fixture("codex"), uses_scripts=True),
    "opencode": lambda home, fixture: story.in_opencode(fixture("opencode")),
    "gemini": lambda home, fixture: story.in_gemini(fixture("gemini")),
    "codex-0.130.0": lambda home, fixture: record.lay_out("codex-0.130.0", home),
    "omp-18.2.3": lambda home, fixture: record.lay_out("omp-18.2.3", home),
}
# The markers that an agent's files do not hold, because its story has no such step.
UNWRITTEN = {
    "claude": set(),
    "codex": {"hook"},
    "omp": {"hook", "thinking"},
    "opencode": {"hook", "instructions"},
    "gemini": {"hook"},
}


@pytest.mark.parametrize("name", TELLINGS)
def test_what_was_said_is_kept_once_and_what_was_injected_never(home, request, name):
    ids, agent = TELLINGS[name](home, request.getfixturevalue), name.partition("-")[0]
    asking.read_all(home)
    shown = {id: home.json("session", "show", id) for id in asking.sessions(home)}
    by_id = {each["id"]: each for session in shown.values() for each in session["passages"]}
    kept = [(each["role"], each["text"]) for each in by_id.values()]

    expected = set(story.SAID_ONCE)
    if name == "codex-scripts":  # the task is encrypted
        expected.remove(("assistant", story.TASK))
    times = {(role, words): sum(role == r and words in text for r, text in kept) for role, words in expected}
    assert times == dict.fromkeys(expected, 1)
    assert kept.count(("command", story.CHECK)) == 2
    assert sum(story.ASK in text for _, text in kept) == 1
    assert all(text.startswith(story.SUMMARY) for role, text in kept if role == "summary")

    files = [*home.root.glob(f".{agent}/**/*.jsonl"), *home.root.glob(f".local/share/{agent}/*.db*")]
    written = "".join(file.read_text(errors="replace") for file in files)
    assert {kind for kind, word in story.NEVER_KEPT.items() if word not in written} == UNWRITTEN[agent]
    assert [text for _, text in kept if any(word in text for word in story.NEVER_KEPT.values())] == []
    assert [word for word in story.NEVER_KEPT.values() if word.encode() in home.stored_bytes()] == []

    for query, role, session in [
        ("Pelican Post", "assistant", ids["session"]),
        ("charge by volume", "user", ids["fork"]),
        (story.FAILURE, "error", ids["session"]),
    ]:
        [hit] = [each for each in asking.hits(home, query) if query in each["text"] and each["role"] == role]
        assert hit["agent"] == agent
        assert hit["session_id"] == session

    main = shown[ids["session"]]
    assert main["agent"] == agent
    assert main["written"] == ["fees.sh"]
    (home.project / "fees.sh").write_text(f"{story.AFTER}\n")
    [writer] = home.json("why", "fees.sh:1")["sessions"]
    assert writer["id"] == ids["session"]
    assert story.ASK in writer["prompt"]
    assert (story.ASK if agent in ("codex", "gemini") else story.TITLE) in main["title"]
    assert {path for each in shown.values() for path in each["read"]} == {"depots.txt"}
    helpers = [each["spawned_by"] for each in shown.values() if each["spawned_by"]]
    assert helpers == ([] if agent == "claude" else [ids["session"]])
    assert main["helpers"] == 1
    assert main["outcome"] == story.ANSWER_LAST
    assert ids["fork"] == ids["session"] or shown[ids["fork"]]["forked_from"] == ids["session"]
    assert not any(passage["off_branch"] for passage in by_id.values())
    tasks = [passage["text"] for passage in by_id.values() if passage["task"]]
    assert [story.TASK in text for text in tasks] == ([] if name == "codex-scripts" else [True])
    assert home.rows("SELECT sum(unknown_rows), sum(bad_lines) FROM ledgers") == [(0, 0)]


def test_forgetting_an_exchange_of_claude_code_takes_its_subagent_and_spares_the_forks_own(home, claude):
    ids = story.in_claude(claude)
    asking.read_all(home)
    for passage in asking.passages(home, ids["session"]):
        if passage["text"] in (story.DELEGATE, story.ASK_AGAIN):
            home.json("forget", passage["id"], "--yes")
    kept = str(asking.everything(home))
    gone, spared = (
        (story.REPORT, story.HELPER_OUTPUT, story.ANSWER_AGAIN),
        (story.ANSWER, story.ANSWER_IN_FORK),
    )
    assert tuple(each for each in (*gone, *spared) if each in kept) == spared


@pytest.mark.parametrize("parts", [(), ("claude",), ("codex",)], ids=str)
def test_an_agent_is_read_only_once_it_is_named(home, claude, codex, parts):
    claude.ask("Tell me of the lemur.")
    codex.ask("Tell me of the tapir.")
    home.json("install", "--no-service", *(("--with", *parts) if parts else ()))
    home.json("sync")
    assert tuple(each["agent"] for each in asking.sessions(home).values()) == parts
    assert {each["agent"] for each in asking.hits(home, "tell")} == set(parts)
    for agent, word in (("claude", b"lemur"), ("codex", b"tapir")):
        assert agent in parts or word not in home.stored_bytes()
