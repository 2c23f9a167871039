"""A scripted stand-in for the Messages API, on a free loopback port.

    with MockApi(bash("touch x"), say("Done.")) as api:
        ...  # point a client at api.url
        assert api.requests[0].body["model"] == "claude-sonnet-4-6"

The replies go to the main conversation, in order. A `Lane` scripts another one, such as a
subagent's. Once a script has run out, every reply is a line of text, which ends the turn.
"""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


@dataclass
class Reply:
    """One response: content blocks, or an HTTP error when `status` is not 200."""

    blocks: list = field(default_factory=list)
    status: int = 200
    pause_s: float = 0.0  # after each block, to imitate slow generation
    cut: bool = False  # end the stream with an error event
    input_tokens: int | None = None  # a large count forces compaction
    usage: dict = field(default_factory=dict)  # laid over the usual usage


def say(text):
    return Reply([{"type": "text", "text": text}])


def tool_use(name, /, **tool_input):
    """A content block, for a `Reply` with several calls."""
    return {"type": "tool_use", "name": name, "input": tool_input}


def call(name, /, **tool_input):
    return Reply([tool_use(name, **tool_input)])


def bash(command):
    return call("Bash", command=command)


@dataclass
class Lane:
    """Replies for one conversation, known by its model or by its first or last user text."""

    replies: list
    first: str | None = None
    last: str | None = None
    model: str | None = None

    def claims(self, body):
        said = [_text(message) for message in body["messages"] if message["role"] == "user"]
        return bool(
            self.model == body["model"]
            or (self.first and self.first in said[0])
            or (self.last and self.last in said[-1])
        )


@dataclass
class Request:
    """Request n is billed 1000+n input, 100+n output, 10000+n cache-read, 500+n cache-write."""

    n: int
    lane: str  # "main", a lane's name, or "side" for the client's own requests without tools
    time_ns: int
    body: dict
    reply: Reply

    @property
    def message_id(self):
        return f"msg_mock{self.n:04}"

    @property
    def blocks(self):
        return [
            {"id": f"toolu_mock{self.n:04}_{index}", **block}
            if block["type"] == "tool_use"
            else block
            for index, block in enumerate(self.reply.blocks)
        ]

    @property
    def tool_use_ids(self):
        return [block["id"] for block in self.blocks if block["type"] == "tool_use"]

    @property
    def usage(self):
        return {
            "input_tokens": self.reply.input_tokens or 1000 + self.n,
            "output_tokens": 100 + self.n,
            "cache_read_input_tokens": 10000 + self.n,
            "cache_creation_input_tokens": 500 + self.n,
        } | self.reply.usage


class MockApi:
    def __init__(self, *replies, **lanes):
        self.requests = []
        self.headers = {}  # added to every response
        self._lanes = lanes
        self._scripts = {name: deque(lane.replies) for name, lane in lanes.items()}
        self._scripts["main"] = deque(replies)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        """Add to the main conversation's replies."""
        self._scripts["main"].extend(replies)

    def add_lane(self, name, lane):
        self._scripts[name] = deque(lane.replies)
        self._lanes[name] = lane

    def bodies(self, lane="main"):
        return [request.body for request in self.requests if request.lane == lane]

    def tool_results(self):
        """What the model was told of each call: `tool_result` blocks by `tool_use_id`."""
        return {
            block["tool_use_id"]: block
            for request in list(self.requests)
            for message in request.body["messages"]
            if isinstance(message["content"], list)
            for block in message["content"]
            if block["type"] == "tool_result"
        }

    def take(self, body):
        with self._lock:
            claimed = (name for name, lane in self._lanes.items() if lane.claims(body))
            lane = next(claimed, "main" if body.get("tools") else "side")
            script = self._scripts.get(lane)
            reply = script.popleft() if script else say("Done.")
            request = Request(len(self.requests) + 1, lane, time.time_ns(), body, reply)
            self.requests.append(request)
            return request

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        # The client hangs up on a reply when the person interrupts it.
        with suppress(ConnectionError):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if self.path.partition("?")[0] == "/v1/messages":
                self._answer(self.server.api.take(json.loads(body)))
            else:
                self.send_error(404)

    def _answer(self, request):
        reply = request.reply
        streamed = reply.status == 200 and request.body.get("stream")
        self.send_response(reply.status)
        self.send_header("request-id", f"req_mock{request.n:04}")
        self.send_header("content-type", "text/event-stream" if streamed else "application/json")
        for name, value in self.server.api.headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if reply.status != 200:
            self.wfile.write(json.dumps(_error(ERROR_TYPES[reply.status])).encode())
        elif not streamed:
            self.wfile.write(json.dumps(_message(request)).encode())
        else:
            for event in _events(request):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
                if event["type"] == "content_block_stop":
                    time.sleep(reply.pause_s)


def _text(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


def _error(kind):
    return {"type": "error", "error": {"type": kind, "message": "scripted failure"}}


def _message(request):
    return {
        "id": request.message_id,
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": request.blocks,
        "usage": request.usage,
        "stop_reason": "tool_use" if request.tool_use_ids else "end_turn",
        "stop_sequence": None,
    }


def _events(request):
    message = _message(request)
    # Like the real API, the start has a placeholder output count and the delta has the total.
    opening = {"content": [], "stop_reason": None, "usage": request.usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(request.blocks):
        start, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if request.reply.cut:
        yield _error("api_error")
        return
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": request.usage["output_tokens"]},
    }
    yield {"type": "message_stop"}


def _split(block):
    if block["type"] == "tool_use":
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        return block | {"input": {}}, [delta]
    if block["type"] == "thinking":
        return {"type": "thinking", "thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": "bW9jaw=="},
        ]
    lines = block["text"].splitlines(keepends=True)
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": line} for line in lines]
