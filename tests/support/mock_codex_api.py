"""A scripted stand-in for OpenAI's Responses API, on a free loopback port.

    with MockCodexApi(shell("ls"), say("Done.")) as api:
        ...  # point Codex at api.url

Requests take the replies in order. Once those have run out, every reply is a line of text, which
ends the turn. A reply is one output item, a list of them, an HTTP status, or a function that
returns one of those. A subagent takes its replies from `api.subagents[its task name]`.
`api.billed` has the usage of each response that a transcript should show.
"""

import json
import threading
from collections import defaultdict, deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


def say(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


def tool(name, **arguments):
    """`name` may have a namespace, as in `collaboration.wait_agent`."""
    namespace, _, name = name.rpartition(".")
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    return call | {"namespace": namespace} if namespace else call


def shell(command, *, ask=False, **arguments):
    """With `ask`, the command wants to leave the sandbox, which needs the user's approval."""
    if ask:
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    return tool("exec_command", cmd=command, **arguments)


def patch(text):
    lines = f"*** Begin Patch\n{text}\n*** End Patch\n"
    return {"type": "custom_tool_call", "name": "apply_patch", "input": lines}


def script(source):
    """JavaScript that calls tools, as the newer models do."""
    return {"type": "custom_tool_call", "name": "exec", "input": source}


def spawn(task_name):
    return tool("collaboration.spawn_agent", task_name=task_name, message="Go")


class MockCodexApi:
    def __init__(self, *replies):
        self.replies = deque(replies)
        self.subagents = defaultdict(deque)
        self.billed = []
        self._numbers = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        """The events of the response, or the status of a failure."""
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
            reply = say('{"title": "A test"}')
        elif isinstance(reply := self._next_reply(request), int):
            return reply
        else:
            self.billed.append(usage)
        events = [{"type": "response.created", "response": {"id": f"resp_{n}"}}]
        for index, item in enumerate(reply if isinstance(reply, list) else [reply]):
            suffix = f"{n}_{index}" if index else n
            is_message = item["type"] == "message"
            ids = {"id": f"msg_{suffix}"} if is_message else {"call_id": f"call_{suffix}"}
            events.append({"type": "response.output_item.done", "item": item | ids})
        done = {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}}
        return [*events, done]

    def _next_reply(self, request):
        recipients = [item["recipient"] for item in request["input"] if "recipient" in item]
        task_name = recipients[-1].rpartition("/")[2] if recipients else "root"
        replies = self.replies if task_name == "root" else self.subagents[task_name]
        reply = replies.popleft() if replies else say("Done.")
        return reply(request) if callable(reply) else reply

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
            answer = self.server.api.answer(request)
            if isinstance(answer, int):
                self.send_error(answer)
                return
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in answer:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
