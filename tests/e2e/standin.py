"""A stand-in for the daemon, which records requests and answers them as the test chooses."""

import contextlib
import json
import socketserver
import threading
from pathlib import Path

from tests.support.waiting import until

OK = b'{"ok":true,"archived":0,"knowledge":"synced"}\n'
MUTE = None
HANG_UP = b""


def refusal(code, message="It went wrong."):
    return json.dumps({"ok": False, "error": {"code": code, "message": message}}).encode() + b"\n"


class StandIn(socketserver.ThreadingUnixStreamServer):
    """`answer` is the bytes to send, `MUTE` or `HANG_UP`. `answers` overrides it for single ops,
    also with a function of the request. A cleared `gate` holds answers back.
    """

    daemon_threads = True

    def __init__(self, home):
        super().__init__(str(Path(home.env["XDG_RUNTIME_DIR"]) / "standin.sock"), _Handler)
        self.answer = OK
        self.answers = {}
        self.requests = []
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def announce(self, agent, **fields):
        endpoint = agent / "observational-memory" / "omwatch.json"
        endpoint.parent.mkdir(parents=True, exist_ok=True)
        endpoint.write_text(json.dumps({"socket": self.server_address, "pid": 0, "protocol": 1, **fields}))
        return endpoint

    def reasons(self):
        return [request["reason"] for request in self.sent("flush")]

    def sent(self, op):
        return [request for request in self.requests if request["op"] == op]

    def wait_for(self, reason, count=1):
        """Wait until `count` flushes have had this reason, and return the last of them."""
        until(lambda: self.reasons().count(reason) >= count)
        return [request for request in self.sent("flush") if request["reason"] == reason][count - 1]

    def close(self):
        self.gate.set()
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):
            for line in self.rfile:
                request = json.loads(line)
                answer = self.server.answers.get(request["op"], self.server.answer)
                answer = answer(request) if callable(answer) else answer
                self.server.requests.append(request)
                self.server.gate.wait()
                if answer == HANG_UP:
                    return
                if answer is not MUTE:
                    self.wfile.write(answer)
