"""A scratch home for either omwatch: a released one or the checkout's."""

import contextlib
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from tests.support.home import OMWATCH, Home

# An archive names its ledgers by absolute path. Homes of one length can be swapped byte for byte, so a
# recorded store holds this neutral path and still finds its ledgers where it left them.
NEUTRAL_ROOT = "/home/dev/".ljust(48, "_")


class ReleaseHome(Home):
    def __init__(self, root, runtime, executable):
        super().__init__(root, runtime)
        self.executable = executable
        self.extension = self.agent / "extensions" / "omwatch"
        self.notes = root / ".local" / "share" / "omwatch" / "notes"
        # A zone in which it is about noon, so that no day ends during a test.
        self.env["TZ"] = f"NOON{datetime.now(UTC).hour - 12:+d}"
        # The user's own service manager must stay out of this.
        for manager in ("systemctl", "launchctl"):
            (self.bin / manager).write_text("#!/bin/sh\nexit 1\n")
            (self.bin / manager).chmod(0o755)

    def run(self, *args, input="", env=None, text=True):
        if self.executable == OMWATCH and text:
            with mock.patch.dict(self.env, env or {}):
                return super().run(*args, input=input)
        done = subprocess.run(
            [self.executable, *map(str, args)],
            cwd=self.project,
            env=self.env | (env or {}),
            input=input if text else input.encode(),
            capture_output=True,
            text=text,
            timeout=120,
        )
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    def spawn(self, arguments=("run",)):
        return super().spawn((self.executable, *arguments))


@contextlib.contextmanager
def scratch_home(executable=OMWATCH):
    with tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as scratch:
        root = Path(f"{Path(scratch).resolve()}/home".ljust(len(NEUTRAL_ROOT), "_"))
        with contextlib.closing(ReleaseHome(root, scratch, executable)) as home:
            yield home
