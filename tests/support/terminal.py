"""Running a command on a real pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios

from tests.support.home import OMWATCH


def on_terminal(home, *args, columns=100, typed="", **env):
    """All that the command wrote to the screen."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (40, columns))
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    with subprocess.Popen(
        [OMWATCH, *args], cwd=home.project, env=home.env | {"TERM": "xterm"} | env, **streams
    ):
        os.close(slave)
        os.write(master, typed.encode())
        screen = b""
        with contextlib.suppress(OSError):  # Linux's way of saying that the other end has closed
            while chunk := os.read(master, 65536):
                screen += chunk
    os.close(master)
    return screen.decode().replace("\r\n", "\n")
