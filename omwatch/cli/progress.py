"""A progress bar on a terminal, while a long request is under way."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Stage(NamedTuple):
    description: str
    done: int
    total: int | None


def showing(work: Callable[[], T], ask: Callable[[], Stage], first: str) -> T:
    """Do the work, and meanwhile ask how far it is, with or without a terminal."""
    future = _in_background(work)
    with _bar(first) as show:
        while not wait([future], 0.2).done:
            show(ask())
    return future.result()


def _in_background(work: Callable[[], T]) -> Future[T]:
    """An executor's thread would be joined at exit, and make Ctrl-C wait for all of the work."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextlib.contextmanager
def _bar(first: str) -> Iterator[Callable[[Stage], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(first, total=None)
        yield lambda stage: bar.update(
            task, description=stage.description, total=stage.total, completed=stage.done
        )
