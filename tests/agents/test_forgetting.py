"""Forgetting, levels and exclusions reach the forks and subagents of agents that link them in their own ways."""

import json
import shutil
import subprocess

import pytest

from tests.agents import asking, story
from tests.support.model import Call

NAME = "Quillfeather"
TASK = f"Count the {NAME} depots."


def holding(home):
    return [each for each in home.said() if NAME in each]


def for_the_agent(home, query):
    home.env["CODEX_THREAD_ID"] = "another"
    found = json.dumps(asking.hits(home, query))
    del home.env["CODEX_THREAD_ID"]
    return found


def delegate(claude, **options):
    claude.will_answer(TASK, Call("Bash", {"command": "echo zorblat; touch made.txt"}), "Eleven depots.")
    helper = {
        "description": "Count",
        "prompt": TASK,
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    return claude.ask("Delegate it", Call("Agent", helper | options), "It reported.")


@pytest.mark.parametrize("is_later", [False, True], ids=["compacted before", "compacted after"])
def test_the_summary_in_a_codex_fork_follows_the_exchange_of_its_parent(home, codex, is_later):
    def fork_and_compact():
        fork = codex.ask("a question", "an answer", fork=session)
        codex.will_answer("COMPACTION", f"A tenancy with {NAME}")
        codex.ask("the last", "done", resume=fork, options=["-c", "model_auto_compact_token_limit=100"])

    session = codex.ask(f"my landlord is {NAME}", "noted")
    is_later or fork_and_compact()
    asking.read_all(home)
    assert len(holding(home)) == 2 - is_later
    prompt = asking.passages(home, session)[0]["id"]
    home.json("privacy", prompt, "secret")
    assert NAME not in for_the_agent(home, NAME)
    home.json("forget", prompt, "--yes")
    is_later and fork_and_compact()
    for read in (lambda: home.json("sync"), home.rebuild):
        read()
        assert holding(home) == []
        assert "an answer" in home.said()


def test_a_codex_fork_has_its_parent_in_view_and_is_excluded_with_it(home, codex):
    session = codex.ask(f"my landlord is {NAME}", "noted")
    [file] = codex.files()
    home.env["CODEX_THREAD_ID"] = codex.ask("a question", "an answer", fork=session)
    asking.read_all(home)
    assert len(holding(home)) == 1
    assert asking.hits(home, NAME) == []
    home.configure(f"exclude = [{json.dumps(str(file))}]")
    home.rebuild()
    assert home.said() == []


def test_a_codex_subagent_follows_the_exchange_that_started_it(home, codex):
    session = story.in_codex(codex)["session"]
    asking.read_all(home)
    [prompt] = [each["id"] for each in asking.passages(home, session) if each["text"] == story.DELEGATE]
    assert story.TASK in for_the_agent(home, story.TASK)
    home.json("privacy", prompt, "secret")
    assert story.TASK not in for_the_agent(home, story.TASK)
    home.json("forget", prompt, "--yes")
    for read in (lambda: None, home.rebuild):
        read()
        assert [each in home.said() for each in (story.TASK, story.REPORT, story.ASK_AGAIN)] == [
            False,
            False,
            True,
        ]


def test_a_claude_code_fork_does_not_bring_back_a_summary_that_was_refused(home, claude):
    session = claude.ask(f"my landlord is {NAME}", "noted")
    for number in range(3):
        claude.ask(f"question {number}", f"answer {number}", resume=session)
    asking.read_all(home)
    home.json("forget", asking.passages(home, session)[0]["id"], "--yes")
    claude.will_answer("detailed summary", f"<summary>A tenancy with {NAME}</summary>")
    claude.ask("/compact", resume=session)
    claude.ask("in the fork", "yes", fork=session)
    home.json("sync")
    assert NAME[1:].lower().encode() not in home.stored_bytes()
    assert "in the fork" in home.said()


def test_a_claude_code_subagent_is_out_of_its_parents_view_and_excluded_with_it(home, claude):
    session = home.env["CLAUDE_CODE_SESSION_ID"] = delegate(claude)
    asking.read_all(home)
    assert bool(asking.hits(home, "zorblat")) is True
    assert asking.hits(home, "delegate") == []
    [file] = [each for each in claude.files() if each.stem == session]
    home.configure(f"exclude = [{json.dumps(str(file))}]")
    home.rebuild()
    assert home.said() == []


def test_one_with_a_worktree_of_its_own_is_still_part_of_its_session(home, claude):
    shutil.rmtree(home.project / ".git")
    for command in ("init -q", "-c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first"):
        subprocess.run(["git", *command.split()], cwd=home.project, env=home.env, check=True)
    session = delegate(claude, isolation="worktree")
    asking.read_all(home)
    assert list(asking.sessions(home)) == [session]
    assert ("tool", "zorblat") in asking.conversation(home, session)
    home.json("forget", "--session", session, "--yes")
    assert home.said() == []
