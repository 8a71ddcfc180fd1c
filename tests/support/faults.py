"""Starting the real daemon with a fault injected."""

import sys


def daemon_with(patch):
    """The command line of a daemon that first runs the Python code in `patch`."""
    return [
        sys.executable,
        "-c",
        f"{patch}\nimport sys\nsys.argv[1:] = ['run']\nfrom omwatch.cli import main\nmain()",
    ]
