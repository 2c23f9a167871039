"""A scripted stand-in for OpenAI's Responses API, on a free loopback port.

    with MockCodexApi(shell("ls"), say("Done.")) as api:
        ...  # point Codex at api.url

Requests take the replies in order. Once those have run out, every reply is a line of text, which
ends the turn. `api.billed` has the usage of each response that a transcript should show.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


def say(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


def shell(command, *, ask=False):
    """With `ask`, the command wants to leave the sandbox, which needs the user's approval."""
    arguments = {"cmd": command}
    if ask:
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    return {"type": "function_call", "name": "exec_command", "arguments": json.dumps(arguments)}


def patch(text):
    lines = f"*** Begin Patch\n{text}\n*** End Patch\n"
    return {"type": "custom_tool_call", "name": "apply_patch", "input": lines}


class MockCodexApi:
    def __init__(self, *replies):
        self.replies = deque(replies)
        self.billed = []
        self._numbers = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def events_for(self, request):
        n = next(self._numbers)
        usage = {
            "input_tokens": 1000 + n,
            "input_tokens_details": {"cached_tokens": 400},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": 1050 + n,
        }
        # The terminal UI asks for each thread's title, in a request that no transcript shows.
        if (request.get("text") or {}).get("format"):
            item = say('{"title": "A test"}')
        else:
            item = self.replies.popleft() if self.replies else say("Done.")
            self.billed.append(usage)
        ids = {"id": f"msg_{n}"} if item["type"] == "message" else {"call_id": f"call_{n}"}
        return [
            {"type": "response.created", "response": {"id": f"resp_{n}"}},
            {"type": "response.output_item.done", "item": item | ids},
            {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}},
        ]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        with suppress(ConnectionError):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in self.server.api.events_for(request):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
