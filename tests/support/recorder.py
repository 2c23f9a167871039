"""Record a run of the real client as a timeline (see tests/data/recordings/README.md).

    with Recorder(sandbox) as recorder:     # hookwatch must be installed in the sandbox
        ...                                 # drive the client
        recorder.note("the dialog is open")
        steps = recorder.timeline()

Hook events come from hookwatch's own `events` table. A thread polls the client's files.
"""

import json
import re
import socket
import threading
import time
from contextlib import suppress

import psutil

from tests.support.real_client import CLAUDE

_LONGEST_TEXT = 600
# Lines and attachments that hold the system prompt or a copy of the request.
_BULKY = re.compile(
    r"api-request|prompt_snapshot|environment|.*_listing|.*_delta|session_context|model$|remote_"
)


class Recorder:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._steps = []
        self._offsets = {}
        self._contents = {}
        self._pids = set()
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._poll_until_done, daemon=True)
        self._thread.start()

    def note(self, did):
        """Mark what the script did or saw, so that a test can play the timeline up to here."""
        self._poll()
        self._add("user", did=did)

    def timeline(self):
        self._poll()
        steps, environments = list(self._steps), {}
        for event in self._sandbox.sql("select *, epoch_us(ts) as us from events order by id"):
            step = {"t_ms": event["us"] / 1000, "pid": event["client_pid"]}
            if environments.get(step["pid"]) != event["env"]:
                environments[step["pid"]] = event["env"]
                steps.append({**step, "kind": "launch", "env": event["env"]})
            steps.append({**step, "kind": "hook", "payload": event["payload"]})
        # A tmux teammate has no status file, so its exit was not watched for.
        unwatched = environments.keys() - {step.get("pid") for step in self._steps}
        for pid in sorted(pid for pid in unwatched if not _is_alive(pid)):
            steps.append({"t_ms": time.time_ns() // 1000 / 1000, "kind": "exit", "pid": pid})
        steps.sort(key=lambda step: step["t_ms"])
        return [_shortened(json.loads(self._neutral(json.dumps(step)))) for step in steps]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _add(self, kind, **fields):
        self._steps.append({"t_ms": time.time_ns() // 1000 / 1000, "kind": kind, **fields})

    def _poll_until_done(self):
        while not self._done.wait(0.1):
            self._poll()

    def _poll(self):
        folder = self._sandbox.claude
        with self._lock:
            for path in sorted(folder.glob("projects/**/*.json*")):
                name = str(path.relative_to(folder))
                if name.endswith(".meta.json") and (content := self._changed(path)):
                    self._add("file", file=name, content=content)
                elif name.endswith(".jsonl") and path.name != "journal.jsonl":
                    self._read_lines(path, name)
            for path in folder.glob("sessions/*.json"):
                if content := self._changed(path):
                    self._add("status", pid=content["pid"], content=content)
                    self._pids.add(content["pid"])
            for pid in sorted(self._pids):
                if not _is_alive(pid):
                    self._pids.remove(pid)
                    self._add("exit", pid=pid)

    def _changed(self, path):
        with suppress(OSError, ValueError):
            content = json.loads(path.read_bytes())
            # It holds the machine's id.
            content.pop("pidDomain", None)
            if self._contents.get(path) != content:
                self._contents[path] = content
                return content
        return None

    def _read_lines(self, path, name):
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(self._offsets.get(path, 0))
            while (text := file.readline()).endswith(b"\n"):
                self._offsets[path] = file.tell()
                self._add("transcript", file=name, line=_without_bulk(json.loads(text)))

    def _neutral(self, text):
        """Replace the paths and the name of this machine."""
        home, root = str(self._sandbox.user_home), str(self._sandbox.root)
        for private, neutral in ((home, "/home/dev"), (root, ""), (str(CLAUDE), "claude")):
            text = text.replace(private, neutral).replace(_as_name(private), _as_name(neutral))
        return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "box", text)


def _as_name(path):
    """A path, as Claude Code spells it in a folder's name."""
    return re.sub(r"[^a-zA-Z0-9]", "-", path)


def _is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _without_bulk(line):
    if line["type"] == "api-request":
        return {key: line.get(key) for key in ("type", "timestamp", "querySource", "requestDigest")}
    if _BULKY.match(line["type"]):
        return {"type": line["type"]}
    if "attachment" in line and _BULKY.match(kind := line["attachment"]["type"]):
        line["attachment"] = {"type": kind}
    return {key: value for key, value in line.items() if key != "rendered"}


def _shortened(value):
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return f"{value[: _LONGEST_TEXT // 2]}…{value[-_LONGEST_TEXT // 2 :]}"
    return value
