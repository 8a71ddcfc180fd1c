"""Starting the real daemon with a fault injected."""

import sys

# One mark for each hundred instructions of SQLite's virtual machine: work, measured without a clock.
NOTE_SQL_WORK = """
import apsw, os
marks = open(os.path.expanduser("~/work"), "wb", buffering=0)
apsw.connection_hooks.append(lambda db: db.set_progress_handler(lambda: not marks.write(b"."), 100, id=marks))
"""


def daemon_with(patch):
    """The command line of a daemon that first runs the Python code in `patch`."""
    return [
        sys.executable,
        "-c",
        f"{patch}\nimport sys\nsys.argv[1:] = ['run']\nfrom omwatch.cli import main\nmain()",
    ]
