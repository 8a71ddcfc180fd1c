"""`make bench`, or `make bench ONLY="flushing searching"` for some of it."""

import contextlib
import importlib
import itertools
import sys
import tempfile
from pathlib import Path

from tests.bench.measuring import HEADING
from tests.support.home import Home

GROUPS = (
    "flushing",
    "syncing",
    "conversing",
    "resting",
    "searching",
    "noting",
    "forgetting",
    "resuming",
    "browsing",
    "forking",
    "years",
)


def run(group):
    with (
        tempfile.TemporaryDirectory(prefix="omw-bench-", dir="/tmp") as scratch,
        contextlib.ExitStack() as stack,
    ):
        names = itertools.count()

        def new_home():
            return stack.enter_context(
                contextlib.closing(Home(Path(scratch).resolve() / str(next(names)), scratch))
            )

        for row in importlib.import_module(f"tests.bench.{group}").rows(new_home):
            print(row, flush=True)


if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"There is no group {unknown.pop()}. Use any of: {' '.join(GROUPS)}.")
print(HEADING)
for group in sys.argv[1:] or GROUPS:
    run(group)
