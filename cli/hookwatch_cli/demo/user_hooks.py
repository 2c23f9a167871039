"""The hooks that the demo's user has, and the records that a run of one leaves."""

from __future__ import annotations

import random
from dataclasses import dataclass

from hookwatch_cli.demo.stage import Json


@dataclass(frozen=True)
class UserHook:
    event: str
    matcher: str | None
    script: str
    seconds: float
    timeout_s: int = 60
    stdout: str = ""
    error: str = ""
    error_rate: float = 0

    @property
    def command(self) -> str:
        return f"~/.claude/hooks/{self.script}"


GUARD = UserHook("PreToolUse", "Bash", "guard-shell.sh", 0.04)
FORMAT = UserHook(
    "PostToolUse", "Edit", "format.sh", 0.3, error="prettier: command not found", error_rate=0.25
)
TYPECHECK = UserHook("PostToolUse", "Edit", "typecheck.sh", 1.3, timeout_s=2)
TEST_GATE = UserHook("Stop", None, "require-tests.sh", 0.6, stdout="214 passed\n")
REVIEW_GATE = UserHook("Stop", None, "require-review.sh", 0.1)
USER_HOOKS = (GUARD, FORMAT, TYPECHECK, TEST_GATE, REVIEW_GATE)
# The ones that the user already had before installing hookwatch.
OLDER_HOOKS = (GUARD, FORMAT, TEST_GATE)


@dataclass(frozen=True)
class ScriptedRun:
    hook: UserHook
    duration_ms: int
    # None if it timed out.
    exit_code: int | None
    stdout: str = ""
    stderr: str = ""

    def trace(self) -> Json:
        """What the mod's wrapper records."""
        return {
            "hook_event_name": "HookwatchRun",
            "event": self.hook.event,
            "command": self.hook.command,
            "duration_ms": self.duration_ms,
            "exit_code": self.exit_code,
            "cancelled": self.exit_code is None,
            "stdout": self.stdout,
            "stderr": self.stderr,
        }

    def attachment(self) -> Json | None:
        """What Claude Code writes to the transcript: nothing for a silent success or exit 2."""
        if self.exit_code is None:
            return {"type": "hook_cancelled"}
        if self.exit_code == 2 or not (self.exit_code or self.stdout):
            return None
        return {
            "type": "hook_non_blocking_error" if self.exit_code else "hook_success",
            "command": self.hook.command,
            "durationMs": self.duration_ms,
            "exitCode": self.exit_code,
            "stdout": self.stdout,
            "stderr": self.stderr and f"Failed with non-blocking status code: {self.stderr}",
        }

    def summary_entry(self) -> Json:
        """Its entry in a Stop's summary line, which has no duration for a hook that blocked."""
        timed = {} if self.exit_code == 2 else {"durationMs": self.duration_ms}
        return {"command": self.hook.command, **timed}


def scripted_run(hook: UserHook, dice: random.Random, block_reason: str | None) -> ScriptedRun:
    duration_ms = round(hook.seconds * dice.lognormvariate(0, 0.4) * 1000)
    if duration_ms >= hook.timeout_s * 1000:
        return ScriptedRun(hook, hook.timeout_s * 1000, None)
    if block_reason:
        return ScriptedRun(hook, duration_ms, 2, stderr=block_reason)
    if dice.random() < hook.error_rate:
        return ScriptedRun(hook, duration_ms, 127, stderr=hook.error)
    return ScriptedRun(hook, duration_ms, 0, hook.stdout)
