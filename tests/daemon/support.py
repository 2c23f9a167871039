"""Small payloads and lines, and ways to look at the daemon."""

import json
import os
import signal
from datetime import UTC, datetime

from hookwatch.home.launch import daemon_pid
from tests.support.sandbox import wait_for


def payload(event, session="s1", **fields):
    return {"session_id": session, "cwd": "/home/dev/shop", "hook_event_name": event, **fields}


def request_for(body):
    """As the shim sends it."""
    return b"POST /v1/events HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % len(body) + body


def response_line(number, session="s1", output=10):
    line = {
        "type": "assistant",
        "sessionId": session,
        "uuid": f"{session}-{number}",
        "cwd": "/home/dev/shop",
        "timestamp": datetime.now(UTC).isoformat(),
        "message": {
            "id": f"msg_{session}_{number}",
            "role": "assistant",
            "model": "claude-sonnet-4-6",
            "content": [{"type": "text", "text": f"reply {number}"}],
            "usage": {"input_tokens": 1, "output_tokens": output},
        },
    }
    return json.dumps(line).encode() + b"\n"


def transcript_of(sandbox, session="s1", project="-home-dev-shop"):
    path = sandbox.claude / "projects" / project / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def rows(client, query):
    return [tuple(row) for row in client.sql(query)]


def column(client, query):
    return [row[0] for row in client.sql(query)]


def problems(client):
    return {problem.key: problem for problem in client.status().daemon.problems}


def kill_daemon(sandbox):
    pid = daemon_pid(sandbox.home)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: daemon_pid(sandbox.home) != pid, "the daemon to die")
