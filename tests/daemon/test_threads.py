"""One owner for each piece of state, and no thread that ends unnoticed."""

import contextlib
import os
from unittest import mock

import pytest

from omwatch.operations.core import local
from omwatch.paths import Paths
from tests.support.faults import daemon_with
from tests.support.waiting import until
from tests.trust.bulk import fill
from tests.trust.health import caught_up, holds, problems

# It dies each time it gets there while ~/dying exists. SystemExit passes every `except Exception`.
DYING = """
import os
from omwatch.daemon import server
from omwatch.daemon import cleanup, watcher, writer
from omwatch.leanctx import reconcile, reconciler
from omwatch.search.semantic import embedder
sound = {0}
def dying(*arguments, **options):
    if os.path.exists(os.path.expanduser("~/dying")):
        raise SystemExit
    return sound(*arguments, **options)
{0} = dying
"""
NO_CHECKPOINT_THREAD = """
import threading
start, refused = threading.Thread.start, []
def once(thread):
    if thread.name == "checkpoint" and not refused:
        refused.append(thread)
        raise RuntimeError("can't start new thread")
    start(thread)
threading.Thread.start = once
"""


@pytest.mark.parametrize(
    "place",
    [
        "writer.Writer._turn",
        "watcher.Watcher._tick",
        "cleanup.Cleanup._clear",
        "embedder.Embedder.catch_up",
        "reconciler.Reconciler._start_due_rounds",
        "reconcile.Round.run",
    ],
)
def test_a_thread_that_dies_is_a_problem_and_is_started_again(home, place):
    home.install_lean_ctx()
    memory = home.ledger().observe("fact")
    (home.root / "dying").touch()
    home.start(command=daemon_with(DYING.format(place)))
    until(lambda: "thread_died" in problems(home))
    (home.root / "dying").unlink()
    holds(home, [memory])
    until(lambda: list(home.facts()) == [f"om:observation:{memory}"])
    caught_up(home)


def test_the_socket_is_served_again_after_its_thread_dies(home):
    home.start(command=daemon_with(DYING.format("server.Server._admit")))
    (home.root / "dying").touch()
    with home.connect(), contextlib.suppress(OSError):
        until(lambda: "server thread died" in home.output())
    (home.root / "dying").unlink()
    caught_up(home)


def test_a_checkpoint_thread_that_cannot_start_is_a_problem_and_archiving_goes_on(home):
    memories = fill(home.ledger(), 1500)
    home.start(command=daemon_with(NO_CHECKPOINT_THREAD))
    until(lambda: "thread_died" in problems(home))
    holds(home, memories)
    caught_up(home)


def test_the_engine_and_its_parts_have_no_public_attribute(home):
    with (
        mock.patch.dict(os.environ, home.env, clear=True),
        local.writing(Paths.from_environment(), print) as runtime,
    ):
        runtime.engine.watch()
        parts = [
            runtime.engine,
            *(each for each in vars(runtime.engine).values() if hasattr(each, "__dict__")),
        ]
        public = {
            f"{type(part).__name__}.{name}"
            for part in parts
            if not isinstance(part, Paths)
            for name in vars(part)
            if name[0] != "_"
        }
    assert len(parts) > 10
    assert public == set()
