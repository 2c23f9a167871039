"""Generated sessions: the hook events and transcript lines that a client would write."""

import math
import sysconfig
import uuid
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import orjson

MODELS = ("claude-sonnet-4-6", "claude-sonnet-4-6", "claude-opus-4-6", "claude-haiku-4-5")
PROJECTS = ("shop", "api", "docs", "infra", "mobile")
COMMANDS = ("npm test", "git status", "make lint", "pytest -q", "cargo build", "git diff")


class Step(NamedTuple):
    ts: float
    # "hook" or "line".
    kind: str
    value: dict


@cache
def _corpus():
    """Real source code, so that it compresses and scans as tool output does."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(file.read_text("utf-8", "replace") for file in files)


class Workload:
    """One session. `output_size` is the mean length of a tool's output."""

    def __init__(self, seed, start, claude_folder, *, output_size=1200):
        self._random = random = Random(seed)
        self._output_size = output_size
        self._model = random.choice(MODELS)
        self._parent = None
        self.now = start
        self.session_id = self._uuid()
        self.cwd = f"/home/dev/{random.choice(PROJECTS)}"
        folder = self.cwd.replace("/", "-")
        self.transcript = Path(claude_folder, "projects", folder, f"{self.session_id}.jsonl")

    def session(self, turns, calls=6):
        yield self.hook("SessionStart", source="startup")
        for _ in range(turns):
            yield from self.turn(calls)
        yield self.hook("SessionEnd", reason="other")

    def turn(self, calls):
        prompt = self._text(150)
        yield self.hook("UserPromptSubmit", prompt=prompt)
        yield self._line("user", message={"role": "user", "content": prompt})
        for _ in range(calls):
            yield from self.call()
        for attempt in range(self._random.choice([1] * 19 + [4])):
            if attempt:
                feedback = "Stop hook feedback:\n[./check.sh]: tests fail"
                yield self._line("user", message={"role": "user", "content": feedback}, isMeta=True)
                yield self._stop_summary(["[./check.sh]: tests fail"])
            reply = self._text(400)
            yield from self._response([{"type": "text", "text": reply}])
            yield self.hook("Stop", stop_hook_active=attempt > 0, last_assistant_message=reply)
        yield self._stop_summary([])

    def call(self):
        random = self._random
        path = f"{self.cwd}/src/module_{random.randrange(200)}.py"
        name, arguments = random.choice(
            [
                ("Bash", {"command": random.choice(COMMANDS), "description": "Run a check"}),
                ("Read", {"file_path": path}),
                ("Grep", {"pattern": self._text(12), "path": self.cwd}),
                (
                    "Edit",
                    {
                        "file_path": path,
                        "old_string": self._text(120),
                        "new_string": self._text(160),
                    },
                ),
            ]
        )
        call_id = f"toolu_{random.getrandbits(96):024x}"
        call = {"tool_name": name, "tool_input": arguments}
        yield from self._response(
            [
                {"type": "text", "text": self._text(100)},
                {"type": "tool_use", "id": call_id, "name": name, "input": arguments},
            ]
        )
        yield self.hook("PreToolUse", **call, tool_use_id=call_id)
        if name == "Bash" and random.random() < 0.2:
            yield self.hook("PermissionRequest", **call)
            self.now += random.uniform(0.5, 5)
        output, failed = self._text(self._output_size), random.random() < 0.05
        done = {"tool_use_id": call_id, "duration_ms": random.randrange(5, 900), **call}
        if failed:
            yield self.hook("PostToolUseFailure", **done, error="Exit code 1", is_interrupt=False)
        else:
            yield self.hook("PostToolUse", **done, tool_response={"stdout": output})
        result = {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": output,
            "is_error": failed,
        }
        message = {"role": "user", "content": [result]}
        yield self._line("user", message=message, toolUseResult={"stdout": output})
        yield self.hook("PostToolBatch", tool_calls=[{**call, "tool_use_id": call_id}])

    def hook(self, event, **fields):
        payload = {
            "session_id": self.session_id,
            "transcript_path": str(self.transcript),
            "cwd": self.cwd,
            "permission_mode": "default",
            "effort": {"level": "high"},
            "model": self._model,
            "context_window": {"context_window_size": 200000},
            "hook_event_name": event,
        }
        return Step(self._tick(), "hook", payload | fields)

    def _response(self, blocks):
        random = self._random
        usage = {
            "input_tokens": random.randrange(1, 3000),
            "cache_creation_input_tokens": random.randrange(5000),
            "cache_read_input_tokens": random.randrange(150_000),
            "output_tokens": random.randrange(20, 900),
            "service_tier": "standard",
        }
        key = f"{random.getrandbits(96):024x}"
        message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": self._model}
        for block in blocks:
            content = {"content": [block], "usage": usage}
            yield self._line("assistant", message=message | content, requestId=f"req_{key}")

    def _stop_summary(self, errors):
        timing = {} if errors else {"durationMs": self._random.randrange(20, 400)}
        return self._line(
            "system",
            subtype="stop_hook_summary",
            hookCount=1,
            hookInfos=[{"command": "./check.sh", **timing}],
            hookErrors=errors,
            failedHookErrorIndexes=[],
            preventedContinuation=False,
        )

    def _line(self, kind, **fields):
        ts, parent, self._parent = self._tick(), self._parent, self._uuid()
        stamp = datetime.fromtimestamp(ts, UTC).isoformat(timespec="milliseconds")
        line = {"parentUuid": parent, "isSidechain": False, "type": kind, **fields}
        line |= {
            "uuid": self._parent,
            "timestamp": stamp.replace("+00:00", "Z"),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": "2.1.358",
            "gitBranch": "main",
        }
        return Step(ts, "line", line)

    def _tick(self):
        self.now += self._random.uniform(0.01, 0.3)
        return self.now

    def _text(self, mean):
        size = 1 + int(self._random.expovariate(1 / mean))
        start = self._random.randrange(len(_corpus()) - size)
        return _corpus()[start : start + size]

    def _uuid(self):
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))


def leave_sessions(sandbox, events, start, end, seed=0):
    """Spool a little over `events` events of ended sessions, with their transcripts, as if the
    daemon had been away. Returns the number of events and their payloads' size."""
    sessions, count, size = math.ceil(events / 400), 0, 0
    for index in range(sessions):
        session = Workload(
            f"{seed}-{index}", start + (end - start) * index / sessions, sandbox.claude
        )
        session.transcript.parent.mkdir(parents=True, exist_ok=True)
        with session.transcript.open("wb") as transcript:
            for step in session.session(turns=20):
                text = orjson.dumps(step.value)
                if step.kind == "line":
                    transcript.write(text + b"\n")
                else:
                    sandbox.spool(text, time_ns=int(step.ts * 1e9), notify=False)
                    count, size = count + 1, size + len(text)
    return count, size
