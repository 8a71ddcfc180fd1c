"""What a list says of each session, and which sessions it folds."""

import json
import os
import subprocess
from datetime import UTC, datetime

import pytest

from omwatch.lookup.outcomes import extract_of
from tests.agents import asking
from tests.sources.rows import text
from tests.support.chats import ClaudeChat, CodexChat
from tests.support.transcripts import Pi

PULL_REQUEST = "https://github.com/dev/shop/pull/7"
COMMITTED = "[fix-cents 88a1ebf] Use cents\n 1 file changed"


def described(home, chat):
    asking.read_all(home)
    return asking.sessions(home)[chat.id]


def listed(home, *options):
    return home.json("session", "list", *options)


def for_the_agent(home, **fields):
    return home.request("memory_search", project=str(home.project), agent=True, **fields)["text"]


def test_a_session_has_its_branch_commits_pull_requests_and_outcome(home):
    chat = ClaudeChat(home, gitBranch="main")
    chat.row("user", "Fix the cart.")
    chat.call("Bash", "[other 1234567] Only a log", command="cat notes.txt")
    chat.fields["gitBranch"] = "fix-cents"
    chat.call("Bash", COMMITTED, command="git add -A && git commit -m 'Use cents'")
    chat.call("Bash", "2b3c4d5 Round once", command="git commit -qm 'Round once' && git log --oneline -1")
    chat.call("Bash", PULL_REQUEST, command="gh pr create --fill")
    chat.write({"type": "pr-link", "sessionId": chat.id, "prUrl": PULL_REQUEST})
    chat.row("assistant", text("**Done.** The cart uses cents."))
    found = described(home, chat)
    assert found["kind"] == "interactive"
    assert found["branch"] == "fix-cents"
    assert found["commits"] == ["88a1ebf", "2b3c4d5"]
    assert found["pull_requests"] == [PULL_REQUEST]
    assert found["outcome"] == "Done. The cart uses cents."
    assert home.run("session", "list").stdout.splitlines() == [
        "Mon 2026-03-02",
        f"  {chat.id}  Fix the cart.  claude, fix-cents, 2 commits, PR #7",
        "    Done. The cart uses cents.",
    ]


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        (lambda chat: chat.row("user", "[Request interrupted by user]"), "Interrupted. On it."),
        (lambda chat: chat.row("user", "And the rest?"), "No reply to the last prompt. On it."),
        (
            lambda chat: chat.call("Bash", "E", True, command="pytest -q"),
            "Last check failed (pytest). Last step: On it.",
        ),
        (
            lambda chat: chat.call("Bash", "FAIL x", command="go test | tail"),
            "Last check failed (go test). Last step: On it.",
        ),
        (lambda chat: chat.call("Bash", "", True, command="grep pytest a"), "Last step: On it."),
        (lambda chat: chat.call("Bash", COMMITTED, command="git commit"), "Last commit: Use cents"),
    ],
)
def test_the_outcome_says_how_it_ended(home, ending, outcome):
    chat = ClaudeChat(home)
    chat.exchange("Fix the cart.", "On it.")
    ending(chat)
    assert described(home, chat)["outcome"] == outcome


@pytest.mark.parametrize(
    ("reply", "extract"),
    [
        ("## Summary\n- one\n- [two](a.md)\n```\ncode\n```", "Summary; one; two"),
        ('{"findings": [], "verdict": "It is correct."}', "It is correct."),
        (f"{'Long ' * 20}one. {'Long ' * 20}two.", f"{'Long ' * 20}one."),
    ],
)
def test_an_extract_is_plain_whole_sentences(reply, extract):
    assert extract_of(reply) == extract


@pytest.mark.parametrize("how", ["forget", "privacy"])
def test_what_is_forgotten_or_secret_describes_nothing(home, how):
    chat = ClaudeChat(home)
    chat.exchange("Fix the cart.", "Fixed.")
    chat.row("user", "Now the stoat.")
    chat.call("Bash", "[stoat 88a1ebf] Add a stoat", command="git commit")
    chat.row("assistant", text("The stoat is in."))
    asking.read_all(home)
    home.json(how, asking.hits(home, "stoat")[0]["id"], "--yes" if how == "forget" else "secret")
    home.env["PI_CODING_AGENT"] = "true"
    [found] = listed(home)["sessions"]
    assert found["commits"] == []
    assert found["outcome"] == "Fixed."
    assert "stoat" not in json.dumps(found)


def test_a_description_survives_a_backup(home, tmp_path):
    chat = ClaudeChat(home, entrypoint="sdk-cli")
    chat.exchange("Fix the cart.")
    chat.call("Bash", COMMITTED, command="git commit")
    before = described(home, chat)
    home.json("backup", tmp_path / "backup")
    chat.path.unlink()
    subprocess.run(["rm", "-r", home.state], check=True)
    home.json("restore", tmp_path / "backup")
    assert asking.sessions(home)[chat.id] == before | {"exists": False, "resume": None}


def test_subagents_and_repeated_runs_are_folded_and_still_found(home):
    parent = CodexChat(home)
    parent.exchange("Review it all.")
    CodexChat(home, source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}).exchange(
        "Count the herons."
    )
    for number in range(25):
        CodexChat(home, source="exec").exchange(f"Summarise ticket {number}.", f"It is about stoat{number}.")
    CodexChat(home, source="exec").exchange("Write the changelog.")
    asking.read_all(home)
    rows = [(found["title"], found["kind"], found["helpers"]) for found in listed(home)["sessions"]]
    assert rows == [
        ("Write the changelog.", "headless", 0),
        ("Summarise ticket 24.", "headless", 24),
        ("Review it all.", "interactive", 1),
    ]
    assert len(listed(home, "--all", "--limit", 100)["sessions"]) == 28
    assert asking.hits(home, "stoat3")
    assert asking.hits(home, "herons")


def test_a_list_that_is_cut_says_so_and_how_to_go_on(home):
    chats = [ClaudeChat(home, f"2026-03-{day:02}") for day in range(1, 30)]
    for chat in chats:
        chat.exchange("Work on the cart.")
    asking.read_all(home)
    assert listed(home)["more"] is True
    assert "There are more: raise --limit" in home.run("session", "list").stdout
    assert "Raise --limit" in home.run("search", "--since", "2026-03").stdout
    home.start()
    week = {"since": "2026-03-01", "until": "2026-03-31"}
    assert for_the_agent(home, **week).count("- Session") == 29
    first = for_the_agent(home, **week, limit=20)
    assert f'`after` "{chats[9].id}"' in first
    assert for_the_agent(home, **week, after=chats[9].id).count("- Session") == 9


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["/mode", "Shorten the intro"], "Shorten the intro"),
        (
            ["Implement the following plan:\n\n# Store money in cents\n\nSteps", "now commit this"],
            "Store money in cents",
        ),
        (["Operation stopped by hook: Busy.", "Why cents?"], "Why cents?"),
    ],
)
def test_a_title_says_something(home, prompts, title):
    chat = ClaudeChat(home)
    for prompt in prompts:
        chat.exchange(prompt)
    assert described(home, chat)["title"] == title


def test_the_resume_command_names_a_second_profile(home):
    chats = {
        "CLAUDE_CONFIG_DIR": ClaudeChat(home, profile=".client"),
        "CODEX_HOME": CodexChat(home, profile=".client"),
    }
    home.configure('watch = ["~/.client"]')
    for variable, chat in chats.items():
        chat.exchange(f"About {variable}.")
        assert described(home, chat)["resume"].startswith(f"env {variable}={home.root}/.client ")


def git(folder, *args, time="2026-01-01T00:00:00Z"):
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": time}
    subprocess.run(["git", *identity, *args], cwd=folder, env=env, check=True, capture_output=True)


def test_files_and_branches_are_the_repositorys_in_any_checkout(home):
    (home.project / "src").mkdir()
    (home.project / "src/a.py").touch()
    for command in (
        ["init", "-b", "main"],
        ["add", "."],
        ["commit", "-m", "Start"],
        ["checkout", "-b", "herons"],
        ["worktree", "add", "../side"],
    ):
        git(home.project, *command)
    git(home.project, "checkout", "main", time="2026-06-01T00:00:00Z")
    in_pi = Pi(home, began=datetime(2026, 3, 1, tzinfo=UTC))
    in_pi.write(in_pi.exchange("Count them.", "ls", "src", "One."))
    chat = ClaudeChat(home)
    chat.exchange("Edit it over there.")
    chat.call("Write", file_path=f"{home.root}/side/src/a.py", content="x")
    assert described(home, chat)["written"] == ["src/a.py"]
    assert asking.sessions(home)[in_pi.session_id]["branch"] == "herons"
    for folder in (home.project, home.root / "side"):
        assert [
            found["id"]
            for found in home.json("session", "list", "--file", "src/a.py", cwd=folder)["sessions"]
        ] == [chat.id]


def test_markdown_is_masked_and_has_edits_as_diffs(home):
    chat, token = ClaudeChat(home), "gh" + "p_" + "R7mQ2xV9kL4tB8nW3cY6dF1hJ5sZ0aE2uG7p"
    chat.row("user", f"Fix <script>the cart</script> with {token}")
    chat.call(
        "Edit", details={"structuredPatch": []}, file_path="cart.py", old_string="19.99", new_string="1999"
    )
    chat.call("Bash", "```\nok", command="pytest")
    asking.read_all(home)
    document = home.run("session", "show", chat.id, "--markdown").stdout
    assert "Edit `cart.py`\n\n```diff\n-19.99\n+1999\n```" in document
    assert "````text\n```\nok\n````" in document
    assert "> Fix \\<script>" in document
    assert token not in document
