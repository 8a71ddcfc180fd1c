"""macOS keeps Documents, Desktop, Downloads and other volumes from a service until the user grants them.

It refuses with EPERM whatever the file's mode, so the usual advice about permissions would not help.
"""

from __future__ import annotations

import errno
import os
import sys

from omwatch.errors import OmwatchError

_REFUSAL = os.strerror(errno.EPERM)


def explain(error: OmwatchError) -> OmwatchError:
    """The same error, with the grant as its fix if macOS's refusal is its cause."""
    if sys.platform != "darwin" or _REFUSAL not in error.cause:
        return error
    import psutil

    # Not `sys.executable`: the grant goes by the program that runs, and a framework's Python starts another.
    fix = (
        "In System Settings > Privacy & Security > Full Disk Access, "
        f"add {psutil.Process().exe()}. Then run `omwatch stop` and `omwatch start`."
    )
    return OmwatchError(error.code, error.cause, fix)


def refusal_of(folder: str) -> OmwatchError | None:
    if sys.platform == "darwin":
        try:
            os.scandir(folder).close()
        except OSError as error:
            if error.errno == errno.EPERM:
                return OmwatchError("unreadable", f"Cannot list {folder}: {_REFUSAL}.")
    return None
