"""A session whose hook calls a test makes by hand, through the installed shim."""

import json
import subprocess
from datetime import UTC, datetime
from uuid import uuid4

from tests.support.real_client import CLIENT_VERSION
from tests.support.sandbox import wait_for

INTERACTIVE = {"CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_CODE_SESSION_ATTENDED": "1"}
HEADLESS = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli", "CLAUDE_CODE_SESSION_ATTENDED": "0"}


def install(sandbox, *options):
    """Install hookwatch and start its daemon."""
    sandbox.run("install", "--client-version", CLIENT_VERSION, *options)
    return sandbox.start_daemon()


class ScriptedSession:
    def __init__(self, sandbox, env=INTERACTIVE, *, pid=None):
        self.sandbox = sandbox
        self.id = str(uuid4())
        self.pid = pid or sandbox.fake_client().pid
        self.env = {**env, "CLAUDE_PID": str(self.pid)}
        self.transcript = sandbox.claude / "projects" / "-shop" / f"{self.id}.jsonl"

    def payload(self, event, **fields):
        return {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.sandbox.project),
            "hook_event_name": event,
            **fields,
        }

    def start_hook(self, event, **fields):
        shim = self.sandbox.spawn(
            [self.sandbox.home.shim], env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        shim.stdin.write(json.dumps(self.payload(event, **fields)).encode())
        shim.stdin.close()
        return shim

    def hook(self, event, **fields):
        return printed(self.start_hook(event, **fields))

    def ask(self, tool="Bash", tool_input=None, suggestions=(), **fields):
        """Returns the shim, which may still wait, and the pending row."""
        call = {"tool_name": tool, "tool_input": tool_input or {"command": "make"}, **fields}
        call_id = f"toolu_{uuid4().hex}"
        self.hook("PreToolUse", tool_use_id=call_id, **call)
        shim = self.start_hook("PermissionRequest", permission_suggestions=suggestions, **call)
        client = self.sandbox.client()
        (row,) = wait_for(lambda: [p for p in client.status().pending if p.tool_use_id == call_id])
        return shim, row

    def held(self, *args, **fields):
        shim, row = self.ask(*args, **fields)
        wait_for(lambda: row.id in self.sandbox.client().status().answerable, "the hold")
        return shim, row

    def stop(self, again, **fields):
        event = "SubagentStop" if "agent_id" in fields else "Stop"
        return self.hook(event, stop_hook_active=again, **fields)

    def loop(self, blocks, **fields):
        """A turn whose Stops are blocked `blocks` times."""
        if not fields:
            self.hook("UserPromptSubmit", prompt="Go")
        for stop in range(blocks + 1):
            assert self.stop(stop > 0, **fields) is None
        self.sandbox.client().status()

    def write(self, **line):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        common = {
            "sessionId": self.id,
            "uuid": str(uuid4()),
            "timestamp": datetime.now(UTC).isoformat(),
            "cwd": str(self.sandbox.project),
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(common | line) + "\n")


def printed(shim):
    """What the client would read from the hook, once it has ended."""
    assert shim.wait(30) == 0
    output = shim.stdout.read()
    return json.loads(output) if output else None
