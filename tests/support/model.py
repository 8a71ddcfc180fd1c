"""A model on loopback that speaks OpenAI's streaming chat API and says what the test tells it to."""

import collections
import contextlib
import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict = field(default_factory=dict)


class Model:
    """Each turn of `script` is text, a `Call`, or a list of calls. When it runs out the model says "ok".

    `workers` answers an extension's own agents instead: by the name of an agent's only tool, a function
    from the request to a turn.
    """

    def __init__(self):
        self.script = collections.deque()
        self.workers = {}
        self.requests = []
        self._call_ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def provider(self):
        """Its entry in Pi's models.json."""
        return {
            "baseUrl": f"http://127.0.0.1:{self._server.server_port}/v1",
            "api": "openai-completions",
            "apiKey": "unused",
            "models": [{"id": "scripted", "contextWindow": 200_000}],
        }

    def answer(self, request):
        """The message and the finish reason for one request."""
        self.requests.append(request)
        # Pi offers no tools when it asks for a summary.
        if not request.get("tools"):
            return {"content": "A summary of the work so far."}, "stop"
        if worker := self.workers.get(request["tools"][0]["function"]["name"]):
            turn = worker(request)
        else:
            turn = self.script.popleft() if self.script else "ok"
        if isinstance(turn, str):
            return {"content": turn}, "stop"
        calls = turn if isinstance(turn, list) else [turn]
        return {"tool_calls": [self._tool_call(*numbered) for numbered in enumerate(calls)]}, "tool_calls"

    def _tool_call(self, index, call):
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        return {
            "index": index,
            "id": f"call_{next(self._call_ids)}",
            "type": "function",
            "function": function,
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message, finish = self.server.model.answer(request)
        choice = {"index": 0, "delta": {"role": "assistant", **message}, "finish_reason": finish}
        # Pi hangs up when it is aborted.
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *args):
        pass
