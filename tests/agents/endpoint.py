"""A scripted model on loopback that speaks the APIs of Anthropic, OpenAI and Gemini."""

import collections
import contextlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

THOUGHT = "I am musing about a narwhal."


class Endpoint:
    """`script` maps words of a prompt to the turns that answer it, since a subagent asks beside its parent.

    A turn is text, a `Call`, or a function from the request to one. Each comes after `THOUGHT`.
    It is also the agent's proxy, which passes nothing on and lists in `strays` what was asked of it.
    """

    def __init__(self):
        self.script = collections.defaultdict(collections.deque)
        self.requests = []
        self.strays = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def as_proxy(self):
        names = {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": "127.0.0.1"}
        return names | {name.upper(): value for name, value in names.items()}

    def turn_for(self, request):
        self.requests.append(request)
        for text in reversed(list(_user_texts(request))):
            for words, turns in self.script.items():
                if words in text:
                    turn = turns.popleft() if turns else "ok"
                    return turn(request) if callable(turn) else turn
        return "ok"

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _user_texts(request):
    for message in request.get("messages") or request.get("contents") or request["input"]:
        if message.get("role") == "user" or message.get("type") == "agent_message":
            content = message.get("content") or message["parts"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                # OpenAI's models encrypt a subagent's task. This one leaves it readable.
                yield block.get("text") or block.get("encrypted_content", "")


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _messages_events(turn, model):
    blocks = [({"type": "thinking", "thinking": "", "signature": "x"}, "thinking_delta", "thinking", THOUGHT)]
    if isinstance(turn, str):
        blocks.append(({"type": "text", "text": ""}, "text_delta", "text", turn))
    else:
        start = {"type": "tool_use", "id": _id("toolu"), "name": turn.tool, "input": {}}
        blocks.append((start, "input_json_delta", "partial_json", json.dumps(turn.arguments)))
    usage = {"input_tokens": 500, "output_tokens": 5}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    yield "message_start", {"message": message | {"usage": usage}}
    for index, (start, kind, key, value) in enumerate(blocks):
        yield "content_block_start", {"index": index, "content_block": start}
        yield "content_block_delta", {"index": index, "delta": {"type": kind, key: value}}
        yield "content_block_stop", {"index": index}
    reason = "end_turn" if isinstance(turn, str) else "tool_use"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def _responses_events(turn, model):
    response = {"id": _id("resp"), "model": model}
    thought = {"type": "reasoning", "id": _id("rs"), "summary": [{"type": "summary_text", "text": THOUGHT}]}
    yield "response.created", {"response": response}
    for item in (thought, _response_item(turn)):
        yield "response.output_item.done", {"item": item}
    usage = {"input_tokens": 500, "output_tokens": 5, "total_tokens": 505}
    yield "response.completed", {"response": response | {"usage": usage}}


def _response_item(turn):
    """A tool's name may start with its namespace and a slash. One that takes free text gets it as `arguments`."""
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn}]
        return {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    namespace, _, name = turn.tool.rpartition("/")
    call = {"call_id": _id("call"), "name": name, "namespace": namespace or None}
    if isinstance(turn.arguments, str):
        return call | {"type": "custom_tool_call", "input": turn.arguments}
    return call | {"type": "function_call", "arguments": json.dumps(turn.arguments)}


def _gemini_reply(turn):
    is_text = isinstance(turn, str)
    part = {"text": turn} if is_text else {"functionCall": {"name": turn.tool, "args": turn.arguments}}
    content = {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, part]}
    usage = {"promptTokenCount": 500, "candidatesTokenCount": 5, "totalTokenCount": 505}
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


_DIALECTS = {"/v1/messages": _messages_events, "/v1/responses": _responses_events}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path, endpoint = self.path.partition("?")[0], self.server.endpoint
        if not (path in _DIALECTS or path.startswith("/v1beta/models/")):
            self.refuse()
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if path in _DIALECTS:
            events = _DIALECTS[path](endpoint.turn_for(request), request["model"])
            lines = (
                f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n" for kind, fields in events
            )
            self.answer("text/event-stream", "".join(lines))
        elif path.endswith(":streamGenerateContent"):
            self.answer(
                "text/event-stream", f"data: {json.dumps(_gemini_reply(endpoint.turn_for(request)))}\n\n"
            )
        elif path.endswith(":generateContent"):
            self.answer("application/json", json.dumps(_gemini_reply(endpoint.turn_for(request))))
        else:
            self.answer("application/json", json.dumps({"totalTokens": 5}))

    def answer(self, content_type, body):
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())

    def refuse(self):
        if not self.path.startswith("/"):
            self.server.endpoint.strays.append(self.path)
        with contextlib.suppress(ConnectionError):
            self.send_error(404)

    do_CONNECT = do_GET = do_HEAD = refuse

    def log_message(self, *args):
        pass
