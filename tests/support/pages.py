"""`omwatch browse` as a process, and plain HTTP requests to it."""

import http.client
import json
import os
import signal
import subprocess
import tempfile
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from tests.support.forking import Pipe
from tests.support.home import OMWATCH


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Served:
    def __init__(self, home, *arguments, command=("browse",), **variables):
        self._stdout, self._stderr = Pipe().__enter__(), tempfile.TemporaryFile("w+")  # noqa: SIM115
        start = home.fork_server.start if home.fork_server and command == ("browse",) else subprocess.Popen
        with open(os.devnull) as nothing, self._stdout.writer:
            self.process = start(
                [OMWATCH, *command, "--json", "--no-open", *map(str, arguments)],
                cwd=home.project,
                env=home.env | variables,
                stdin=nothing,
                stdout=self._stdout.writer,
                stderr=self._stderr,
            )
        self.url = json.loads(self._stdout.reader.readline())["url"]
        address = urlsplit(self.url)
        self.origin, self.port = f"http://{address.netloc}", address.port
        self.cookie = self.request(f"/?{address.query}", cookie=None).headers["set-cookie"].partition(";")[0]
        self.base = self.request("/").headers["location"]

    def request(self, path, form=None, **headers):
        """With `form`, a POST from one of the pages. A header that is None is left out."""
        usual = {"cookie": getattr(self, "cookie", None), "origin": None if form is None else self.origin}
        headers = {name.replace("_", "-"): each for name, each in (usual | headers).items() if each}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            method, body = ("GET", None) if form is None else ("POST", urlencode(form))
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def get(self, path="", **query):
        """A page of the project that it was started in."""
        return self.request(f"{self.base}{path}?{urlencode(query)}")

    def close(self):
        """As with Ctrl-C. Returns what it printed on stderr."""
        if self.process.returncode is not None:
            return ""
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)
        with self._stdout, self._stderr:
            self._stderr.seek(0)
            said = self._stderr.read()
        assert self.process.returncode == 0, said
        assert "Traceback" not in said, said
        return said
