"""A session stays one session, whatever its agent does to its file."""

import os
import shlex
import shutil
import subprocess

import pytest

from tests.agents import asking, record, story
from tests.support.model import Call
from tests.support.waiting import until


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_text_outlives_its_file(home, request, name):
    agent = request.getfixturevalue(name)
    session = agent.ask(story.ASK, story.ANSWER)
    asking.read_all(home)
    shutil.rmtree(agent.folder)
    home.json("sync")
    [hit] = asking.hits(home, "tariff")
    listed = asking.sessions(home)[session]
    assert hit["session_id"] == session
    assert listed["exists"] is False
    assert listed["resume"] is None
    assert asking.conversation(home, session) == [("user", story.ASK), ("assistant", story.ANSWER)]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_daemon_follows_an_agent_that_is_first_used_after_it_started(home, request, name):
    home.json("install", "--no-service", "--with", name)
    home.configure("sweep_seconds = 1\n")
    home.start()
    agent = request.getfixturevalue(name)
    session = agent.ask(story.ASK, story.ANSWER)
    agent.ask(story.ASK_AGAIN, story.ANSWER_AGAIN, resume=session)
    until(lambda: home.rows("SELECT count(*) FROM passages") == [(4,)])
    assert [each["session_id"] for each in asking.hits(home, "Pelican")] == [session]


def test_claude_codes_resume_command_resumes_also_after_a_move(home, claude):
    session = claude.ask(story.ASK, story.ANSWER)
    asking.read_all(home)
    before = asking.everything(home)
    shutil.move(claude.folder, moved := home.root / "elsewhere")
    claude.folder = moved
    for env in (claude.env, home.env):
        env["CLAUDE_CONFIG_DIR"] = str(moved)
    asking.read_all(home)
    assert asking.everything(home) == before

    (home.bin / "claude").symlink_to(claude.program)
    resume(home, claude, session, f"-p {shlex.quote(story.ASK_AGAIN)}")


def test_codex_archives_resumes_and_compresses_one_session(home, codex):
    session = codex.ask(story.ASK, story.ANSWER)
    asking.read_all(home)
    before = asking.everything(home)

    codex.run("archive", session)
    home.json("sync")
    assert asking.everything(home) == before
    assert "/archived_sessions/" in asking.sessions(home)[session]["file"]

    # `codex resume` opens Codex's own interface, which asks the internet for news. `exec` takes the same words.
    (home.bin / "codex").write_text(
        f'#!/bin/sh\n[ "$1" != resume ] || set -- exec --skip-git-repo-check "$@" {shlex.quote(story.ASK_AGAIN)}\n'
        f'exec {shlex.quote(str(codex.program))} "$@"\n'
    )
    (home.bin / "codex").chmod(0o755)
    resume(home, codex, session)
    before = asking.conversation(home, session)

    [file] = codex.files()
    os.utime(file, (0, 0))
    codex.configure("features.local_thread_store_compression = true")
    codex.ask("Wait for it.", lambda request: until(lambda: not file.exists()) and "It is packed.")
    home.json("sync")
    assert asking.conversation(home, session) == before
    assert asking.sessions(home)[session]["file"] == f"{file}.zst"
    home.rebuild()
    assert asking.conversation(home, session) == before


def test_codexs_migration_of_old_files_adds_nothing_and_loses_nothing(home, codex):
    record.lay_out("codex-0.130.0", home)
    asking.read_all(home)
    before = asking.everything(home)
    codex.run("migrate-rollouts", "--apply")
    assert [b'"ordinal":' in each.read_bytes() for each in codex.files()] == [True, True]
    home.json("sync")
    assert asking.everything(home) == before
    home.rebuild()
    assert asking.everything(home) == before


def test_a_patch_that_codex_could_not_apply_is_an_error(home, codex):
    story.furnish(home)
    patch = "*** Begin Patch\n*** Update File: fees.sh\n-absent\n+present\n*** End Patch"
    session = codex.ask(story.ASK, Call("apply_patch", patch), story.ANSWER)
    asking.read_all(home)
    assert [role for role, _ in asking.conversation(home, session)] == ["user", "edit", "error", "assistant"]


def resume(home, agent, session, options=""):
    """Run the command that omwatch gives. The model must be shown the old words, and omwatch the new."""
    agent.will_answer(story.ASK_AGAIN, story.ANSWER_AGAIN)
    command = f"{asking.sessions(home)[session]['resume']} {options}"
    subprocess.run(command, shell=True, cwd=home.project, env=agent.env, input=b"", check=True, timeout=90)
    assert story.ANSWER in str(agent.endpoint.requests[-1])
    home.json("sync")
    assert list(asking.sessions(home)) == [session]
    said = [story.ASK, story.ANSWER, story.ASK_AGAIN, story.ANSWER_AGAIN]
    assert [text for _, text in asking.conversation(home, session)] == said
