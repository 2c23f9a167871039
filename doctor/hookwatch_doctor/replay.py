"""`hookwatch replay`: run command hooks on a recorded event, as the client would."""

from __future__ import annotations

import os
import shlex
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import orjson

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.claude.outputs import Effect, combine, interpret
from hookwatch.errors import HookwatchError
from hookwatch.events import Event
from hookwatch_doctor.matching.matchers import read_matcher
from hookwatch_doctor.scripts.launch import read_launch
from hookwatch_doctor.settings.selection import choose_hooks
from hookwatch_doctor.settings.setup import Hook, Setup, Source, substitute

# With this set the shim records nothing, should a user's script call it.
REPLAY_VARIABLE = "HOOKWATCH_REPLAY"
KEPT_OUTPUT_BYTES = 4 << 20
# A hook that prints more is stopped, before it fills the disk.
MAX_OUTPUT_BYTES = 64 << 20
_POLL_S = 0.05
# These describe the session that replay itself runs in, if any, and not the recorded one.
_SESSION_VARIABLES = (
    *("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE", "CLAUDE_EFFORT"),
    *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "TMUX", "TMUX_PANE"),
)


@dataclass(slots=True)
class Plan:
    event: Event
    setup: Setup
    folder: Path
    hooks: list[Hook] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Run:
    hook: Hook
    seconds: float
    # None after a timeout.
    exit_code: int | None
    stdout: str
    stderr: str
    effect: Effect


@dataclass(frozen=True, slots=True)
class Replayed:
    plan: Plan
    runs: list[Run]
    outcome: Effect


def plan_replay(
    event: Event, setup: Setup, command: str | None = None, timeout_s: float | None = None
) -> Plan:
    """What would be run. With a `command`, that takes the place of the configured hooks."""
    name = event.event or ""
    if event.fault or not isinstance(event.payload, dict):
        raise HookwatchError(f"event {event.id} can't be replayed: {event.fault or 'no payload'}")
    if name not in CONTRACTS:
        raise HookwatchError(f"hookwatch has no rules for the event {name or '(unnamed)'}")
    folders = (event.cwd or "", str(setup.project), os.getcwd())
    plan = Plan(event, setup, Path(next(filter(os.path.isdir, folders))))
    if str(plan.folder) != event.cwd:
        plan.notes.append(f"Its folder {event.cwd or ''} is gone, so hooks run in {plan.folder}.")
    if b"[redacted:" in orjson.dumps(event.payload):
        plan.notes.append("The payload was redacted: hooks see a marker in place of each secret.")
    contract = CONTRACTS[name]
    if any(key in contract.input and key not in event.payload for key in ("tool_input", "prompt")):
        plan.notes.append("The payload was redacted to its metadata, so hooks see no content.")

    if command is not None:
        hook = _own_hook(name, command, timeout_s)
        hook = _own_hook(name, _from_here(hook, plan), timeout_s)
        if hook.is_hookwatch:
            raise HookwatchError("that is hookwatch's own shim, which replay never runs")
        plan.hooks.append(hook)
        return plan
    for choice in choose_hooks(setup, name, event.payload):
        hook = choice.hook
        if choice.runs and hook.type == "command":
            plan.hooks.append(hook)
        elif choice.runs:
            plan.notes.append(f"Not run, though it may decide: the {hook.type} hook {hook.text}")
        elif choice.runs is None:
            plan.notes.append(
                f"Not run: {hook.text}, which would match only as follows: {choice.why}"
            )
    return plan


def _own_hook(event: str, command: str, timeout_s: float | None) -> Hook:
    handler = {"type": "command", "command": command, "timeout": timeout_s}
    source = Source(Path("--command"), "project")
    return Hook(source, event, "--command", read_matcher(event, None), handler)


def _from_here(hook: Hook, plan: Plan) -> str:
    """A script named as it is from here gets its full path, since it may start elsewhere."""
    command = hook.text
    for target in read_launch(hook, plan.setup).targets:
        path = Path(target.text or "").absolute()
        if target.relative and os.path.isfile(path):
            typed = target.command.source
            meant = typed.replace(target.word.source, shlex.quote(str(path)), 1)
            command = command.replace(typed, meant, 1)
    return command


def replay(plan: Plan) -> Replayed:
    """Run the plan's hooks side by side, as the client does."""
    stop = threading.Event()
    with ThreadPoolExecutor(max(1, len(plan.hooks))) as pool:
        try:
            runs = list(pool.map(lambda hook: _run(hook, plan, stop), plan.hooks))
        finally:
            # Ctrl-C doesn't reach the hooks, which have sessions of their own.
            stop.set()
    return Replayed(plan, runs, combine(plan.event.event or "", [run.effect for run in runs]))


def _run(hook: Hook, plan: Plan, stop: threading.Event) -> Run:
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        tempfile.NamedTemporaryFile(suffix=".sh") as env_file,
    ):
        variables = _environment(hook, plan, env_file.name)
        started = time.monotonic()
        try:
            child = _start(hook, plan, variables, stdout, stderr)
            exit_code = _wait(child, started + hook.timeout_s, (stdout, stderr), stop)
        except (OSError, ValueError) as error:
            exit_code = 1
            stderr.write(f"It could not be started: {error}".encode(errors="replace"))
        seconds = time.monotonic() - started
        out, err = _read(stdout), _read(stderr)
    effect = interpret(hook.event, exit_code, out, err, fail_closed=hook.fails_closed)
    if hook.in_background:
        wakes = hook.handler.get("asyncRewake") and exit_code == 2
        remark = (
            "exit 2 would wake Claude later" if wakes else "it is async, so nothing waits for it"
        )
        effect = Effect(ignored=[remark])
    return Run(hook, seconds, exit_code, out, err, effect)


def _environment(hook: Hook, plan: Plan, env_file: str) -> dict[str, str]:
    event = plan.event
    variables = {
        k: v
        for k, v in os.environ.items()
        if k not in _SESSION_VARIABLES and not k.startswith("OTEL_")
    }
    variables |= event.env | plan.setup.variables(hook.source)
    variables |= {
        "CLAUDECODE": "1",
        "CLAUDE_CODE_SESSION_ID": event.session_id or "",
        # The hook's parent. The recorded pid may be another process's by now.
        "CLAUDE_PID": str(os.getpid()),
        "PWD": str(plan.folder),
        REPLAY_VARIABLE: "1",
    }
    match event.payload:
        case {"effort": {"level": str(level)}}:
            variables["CLAUDE_EFFORT"] = level
    if hook.contract.has_env_file:
        variables["CLAUDE_ENV_FILE"] = env_file
    return variables


def _start(
    hook: Hook, plan: Plan, variables: Mapping[str, str], stdout: IO[bytes], stderr: IO[bytes]
) -> subprocess.Popen[bytes]:
    command = hook.handler["command"]
    if "${CLAUDE_PLUGIN_ROOT}" in hook.text and hook.source.root is None:
        raise ValueError("the client refuses ${CLAUDE_PLUGIN_ROOT} outside a plugin")
    if hook.args is not None:
        argv = [substitute(text, variables) for text in (command, *hook.args)]
    elif hook.handler.get("shell") == "powershell":
        argv = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", command]
    else:
        argv = ["/bin/sh", "-c", command]
    # A socket, as in the client: on Linux a hook can't open /dev/stdin by name.
    ours, theirs = socket.socketpair()
    with theirs:
        child = subprocess.Popen(
            argv,
            stdin=theirs.fileno(),
            stdout=stdout,
            stderr=stderr,
            cwd=plan.folder,
            env=variables,
            start_new_session=True,
        )
    payload = orjson.dumps(plan.event.payload) + b"\n"
    threading.Thread(target=_feed, args=(ours, payload), daemon=True).start()
    return child


def _feed(channel: socket.socket, payload: bytes) -> None:
    with channel, suppress(OSError):
        channel.sendall(payload)


def _wait(
    child: subprocess.Popen[bytes],
    deadline: float,
    outputs: tuple[IO[bytes], ...],
    stop: threading.Event,
) -> int | None:
    """The exit code, or None after a timeout."""
    try:
        while not stop.is_set() and (left := deadline - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                code = child.wait(min(left, _POLL_S))
                return code if code >= 0 else 128 - code
            if any(os.fstat(file.fileno()).st_size > MAX_OUTPUT_BYTES for file in outputs):
                raise HookwatchError(
                    f"stopped a hook that printed over {MAX_OUTPUT_BYTES >> 20} MiB"
                )
        return None
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(KEPT_OUTPUT_BYTES).decode(errors="replace")
