"""What release 0.1 could find from a folder is still found, though it drew projects in other ways."""

import contextlib
import sqlite3

import pytest

from omwatch.repositories.project import Project
from omwatch.store import database
from tests.support.checkouts import checkout, jj, worktree


@pytest.fixture
def released(home):
    """Writes a format 6 archive with one memory for each (root, git directory, word)."""

    def released(*stored):
        home.state.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(home.archive)) as db, db:
            for script in database.MIGRATIONS[:6]:
                db.executescript(script.read_text())
            for number, (root, git_dir, word) in enumerate(stored, 1):
                id, memory, time = Project(root).id, f"{number:012x}", "2026-03-01T09:00:00.000Z"
                db.execute("INSERT INTO projects VALUES (?, ?, ?)", (id, str(root), time))
                db.execute("INSERT INTO project_state VALUES (?, ?, 1)", (id, bytes(git_dir)))
                db.execute(
                    """INSERT INTO occurrences (occurrence_id, project_id, memory_id, kind, session_id, ledger_entry_id,
                           content, recorded_at, relevance, source_entry_ids, supporting_observation_ids,
                           missing_source_entry_ids, non_source_entry_ids, missing_supporting_observation_ids,
                           record_index)
                       VALUES (?, ?, ?, 'observation', 's', 'e', ?, ?, 'high', '[]', '[]', '[]', '[]', '[]', 0)""",
                    (number, id, memory, f"The mascot is the {word}", time),
                )
                db.execute(
                    "INSERT INTO memories VALUES (?, ?, ?, 'high', 'active', ?4, ?4)",
                    (id, memory, number, time),
                )
            db.execute("PRAGMA user_version = 6")

    return released


def test_folders_under_dotfiles_keep_what_they_shared_and_share_nothing_new(home, released, learn, mascots):
    checkout(home, ".")
    taxes, novel, later = (home.root / each for each in ("taxes", "novel", "later"))
    taxes.mkdir(), novel.mkdir()
    released((home.root, home.root / ".git", "hare"))
    learn(taxes, "toad")
    later.mkdir()
    assert [mascots(each) for each in (taxes, novel, home.root, later)] == [
        {"hare", "toad"},
        {"hare"},
        {"hare"},
        set(),
    ]
    home.json("project", "unlink", home.root, cwd=novel)
    assert mascots(novel) == set()


def test_a_subfolder_of_jj_that_was_a_project_of_its_own_is_read_with_the_rest(home, released, mascots):
    jj(home, home.root, "git", "init", "--no-colocate", "main")
    (src := home.root / "main/src").mkdir()
    released((src, src / ".git", "shrew"))
    assert mascots(src) == mascots(src.parent) == {"shrew"}


def test_worktrees_that_are_gone_or_were_taken_over_are_still_found(home, released, mascots):
    main, rival = checkout(home, "main"), checkout(home, "rival")
    reused = worktree(home, rival, "fix")
    released((home.root / "gone", main / ".git", "gecko"), (reused, main / ".git", "ferret"))
    assert mascots(main) == {"gecko", "ferret"}
    assert "ferret" in mascots(reused)
    assert mascots(rival) == set()


def test_a_jj_repository_inside_a_git_one_still_reads_it(home, released, mascots):
    outer = checkout(home, "outer")
    jj(home, outer, "git", "init", "--no-colocate", "inner")
    released((outer, outer / ".git", "oryx"))
    assert mascots(outer / "inner") == {"oryx"}
