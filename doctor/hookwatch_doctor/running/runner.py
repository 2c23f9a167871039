"""Run the hooks that match one event, with the input and environment that Claude Code gives."""

from __future__ import annotations

import os
import tempfile
import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import orjson

from hookwatch.claude.context import is_json_object
from hookwatch_doctor.running.process import POLL_S, Output, run_process
from hookwatch_doctor.running.verdict import (
    Failure,
    Run,
    Verdict,
    judge,
    verdict_of,
)
from hookwatch_doctor.settings.selection import Choice, choose_hooks
from hookwatch_doctor.settings.setup import Hook, Setup, substitute

# With this set the shim records nothing, in case a user's script calls it.
REPLAY_VARIABLE = "HOOKWATCH_REPLAY"
# If hookwatch itself runs inside a session, these describe that session and not the event's.
_SESSION_VARIABLES = (
    *("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE", "CLAUDE_EFFORT"),
    *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "TMUX", "TMUX_PANE"),
)


@dataclass(slots=True, kw_only=True)
class Plan:
    """One event, and the hooks to run on it."""

    event: str
    payload: Mapping[str, Any]
    setup: Setup
    folder: Path
    # The environment of Claude Code itself. The settings' `env` is laid over it.
    inherited: Mapping[str, str]
    # Variables that win over all others.
    overrides: Mapping[str, str] = field(default_factory=dict)
    hooks: list[Hook] = field(default_factory=list)
    # Hooks that match or may match, but that we don't run, such as a prompt hook.
    not_run: list[Choice] = field(default_factory=list)
    unmatched: list[Choice] = field(default_factory=list)

    def choose(self, types: Collection[str], skills: Collection[str] | None = None) -> None:
        """Sort the event's configured hooks into the three lists. Only `types` will be run."""
        for choice in choose_hooks(self.setup, self.event, self.payload, skills):
            if choice.runs and choice.hook.type in types:
                self.hooks.append(choice.hook)
            else:
                (self.unmatched if choice.runs is False else self.not_run).append(choice)


def own_environment() -> dict[str, str]:
    """This process's variables, without those that Claude Code keeps from hooks."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _SESSION_VARIABLES and not name.startswith("OTEL_")
    }


def run_hooks(plan: Plan) -> Verdict:
    """Run the plan's hooks in parallel, as Claude Code does."""
    cancel = threading.Event()
    if len(plan.hooks) < 2:
        return verdict_of(plan.event, [_run(hook, plan, cancel) for hook in plan.hooks])
    with ThreadPoolExecutor(len(plan.hooks)) as pool:
        try:
            runs = [pool.submit(_run, hook, plan, cancel) for hook in plan.hooks]
            # A wait with no timeout misses a Ctrl-C that the system gives to another thread.
            while wait(runs, POLL_S).not_done:
                pass
        finally:
            # Ctrl-C doesn't reach the hooks, because each has its own process session.
            cancel.set()
    return verdict_of(plan.event, [run.result() for run in runs])


def _run(hook: Hook, plan: Plan, cancel: threading.Event) -> Run:
    variables = _environment(hook, plan)
    started = time.monotonic()
    if hook.type == "http":
        return _call(hook, plan, variables, cancel)
    with ExitStack() as stack:
        env_file = None
        if hook.contract.has_env_file:
            env_file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "env.sh"
            variables["CLAUDE_ENV_FILE"] = str(env_file)
        try:
            stdin = orjson.dumps(plan.payload) + b"\n"
            argv = _argv(hook, variables)
            output = run_process(argv, stdin, plan.folder, variables, hook.timeout_s, cancel)
        except (OSError, ValueError) as error:
            output = Output(1, stderr=f"It could not be started: {error}")
        seconds = time.monotonic() - started
        written = env_file.read_text("utf-8", "replace") if env_file and env_file.is_file() else ""
    status = "timed out" if output.exit_code is None else f"exit {output.exit_code}"
    effect, failure = judge(hook, plan.payload.get("tool_name"), output)
    return Run(hook, seconds, output, status, written, effect, failure)


def _call(hook: Hook, plan: Plan, variables: Mapping[str, str], cancel: threading.Event) -> Run:
    # Imported here because `http.client` is slow to load, and few projects have http hooks.
    from hookwatch_doctor.running.http import post

    started = time.monotonic()
    response = post(hook, plan.setup, orjson.dumps(plan.payload), variables, cancel)
    seconds = time.monotonic() - started
    problem = None
    if response is None:
        output, status = Output(None), "timed out"
    elif response.status is None:
        output, status = Output(1), "no response"
        problem = Failure("crash", f"the request failed: {response.body}")
    else:
        output, status = Output(0, response.body), f"HTTP {response.status}"
        if not 200 <= response.status < 300:
            problem = Failure("crash", f"it answered {status}")
        elif response.body.strip() and not is_json_object(response.body):
            problem = Failure("rejected", "an http hook must answer with a JSON object, or nothing")
    # Claude Code treats a bad response like a command that exits 1 and prints nothing.
    effect, failure = judge(hook, plan.payload.get("tool_name"), Output(1) if problem else output)
    if problem:
        output = replace(output, exit_code=1)
        effect.error = effect.error and problem.message
    return Run(hook, seconds, output, status, "", effect, problem or failure)


def _environment(hook: Hook, plan: Plan) -> dict[str, str]:
    variables = {
        **plan.inherited,
        **plan.setup.variables(hook.source),
        "CLAUDECODE": "1",
        "CLAUDE_CODE_SESSION_ID": str(plan.payload.get("session_id") or ""),
        # The hook's parent. A recorded pid could belong to another process by now.
        "CLAUDE_PID": str(os.getpid()),
        "PWD": str(plan.folder),
        REPLAY_VARIABLE: "1",
    }
    match plan.payload:
        case {"effort": {"level": str(level)}}:
            variables["CLAUDE_EFFORT"] = level
    return {**variables, **plan.overrides}


def _argv(hook: Hook, variables: Mapping[str, str]) -> list[str]:
    command = hook.handler["command"]
    if "${CLAUDE_PLUGIN_ROOT}" in hook.text and hook.source.root is None:
        raise ValueError("Claude Code refuses ${CLAUDE_PLUGIN_ROOT} outside a plugin")
    if hook.args is not None:
        return [substitute(text, variables) for text in (command, *hook.args)]
    if hook.handler.get("shell") == "powershell":
        return ["pwsh", "-NoProfile", "-NonInteractive", "-Command", command]
    return ["/bin/sh", "-c", command]
