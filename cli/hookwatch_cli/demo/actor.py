"""A stand-in for Claude Code with the mod. It fires hooks and writes a transcript."""

from __future__ import annotations

import copy
import difflib
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self
from uuid import uuid4

import orjson

from hookwatch_cli.demo.stage import Json, Stage
from hookwatch_cli.demo.user_hooks import GUARD, USER_HOOKS, ScriptedRun, UserHook, scripted_run

CLIENT_VERSION = "2.1.358"
OPUS, SONNET, HAIKU = "claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5"
CONTEXT_WINDOW = 200_000
# Each period's length, and the percentage that the demo's user has used by its end.
_PLAN_LIMITS = {"five_hour": (5 * 3600, 80), "seven_day": (7 * 86_400, 60)}


@dataclass(frozen=True)
class ScriptedCall:
    tool: str
    input: Json
    result: str = ""
    seconds: float = 0.05
    fails: bool = False


class Actor:
    """One thread of a session: the main one, or a subagent."""

    def __init__(
        self,
        stage: Stage,
        claude: Path,
        project: str,
        *,
        seed: str,
        branch: str = "main",
        model: str = SONNET,
        headless: bool = False,
        context_tokens: int | None = None,
        user_hooks: Sequence[UserHook] = USER_HOOKS,
    ) -> None:
        self.stage = stage
        self.random = random.Random(seed)
        self.cwd = f"/home/dev/{project}"
        self.env = {
            "CLAUDE_PROJECT_DIR": self.cwd,
            "CLAUDE_CODE_ENTRYPOINT": "sdk-cli" if headless else "cli",
            "CLAUDE_CODE_SESSION_ATTENDED": "0" if headless else "1",
        }
        self.session_id = str(uuid4())
        self._user_hooks = user_hooks
        self._branch = branch
        self._model = model
        self._headless = headless
        self._agent: Json = {}
        self._prompt_id: str | None = None
        self._last_line: str | None = None
        self._stop_blocked = False
        self._context = context_tokens or self.random.randint(14_000, 90_000)
        self._always_allowed: list[Json] = []
        folder = claude / "projects" / self.cwd.replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        self._transcript = self._file = folder / f"{self.session_id}.jsonl"

    def start(self, title: str) -> None:
        self.hook("SessionStart", source="startup")
        self._append({"type": "custom-title", "customTitle": title, "sessionId": self.session_id})

    def end(self) -> None:
        self.hook("SessionEnd", reason="other" if self._headless else "prompt_input_exit")
        self.stage.exit()

    def prompt(self, text: str) -> None:
        self._prompt_id = str(uuid4())
        self._stop_blocked = False
        self.hook("UserPromptSubmit", prompt=text)
        self._user(text, permissionMode="default")

    def run(self, *calls: ScriptedCall) -> None:
        for call in calls:
            self._execute(call, self._request(call))

    def ask(self, call: ScriptedCall, suggestions: Sequence[Json] = ()) -> Json | None:
        """Run a call that needs permission. Returns the input it ran with, or None if denied."""
        if suggestions and all(entry in self._always_allowed for entry in suggestions):
            self.run(call)
            return call.input
        call_id = self._request(call)
        printed = self.hook(
            "PermissionRequest",
            tool_name=call.tool,
            tool_input=call.input,
            permission_suggestions=suggestions,
        )
        if printed:
            decision, source = printed["hookSpecificOutput"]["decision"], "hook"
        elif self._headless:
            decision, source = {"behavior": "deny", "message": "This needs approval."}, "config"
        else:
            # Someone answers in the session's own terminal.
            self.stage.pause(self.random.uniform(8, 40))
            decision, source = {"behavior": "allow"}, "user_temporary"
        if decision["behavior"] == "deny":
            self._result(call, call_id, decision["message"], True, ("reject", source))
            return None
        self._always_allowed += decision.get("updatedPermissions", ())
        granted: Json = decision.get("updatedInput", call.input)
        self._write(type="call-started", toolUseId=call_id, name=call.tool, input=granted)
        self._execute(ScriptedCall(call.tool, granted, call.result, call.seconds), call_id, source)
        return granted

    def defer(self, call: ScriptedCall) -> None:
        answer = {"hookEventName": "PreToolUse", "permissionDecision": "defer"}
        guard = replace(GUARD, stdout=orjson.dumps({"hookSpecificOutput": answer}).decode())
        self._user_hooks = [guard if hook is GUARD else hook for hook in self._user_hooks]
        self._attach(
            "PreToolUse",
            self._request(call),
            type="hook_deferred_tool",
            toolName=call.tool,
            toolInput=call.input,
        )

    def elicit(self, call: ScriptedCall, server: str, message: str) -> None:
        call_id = self._request(call)
        self.hook("Elicitation", mcp_server_name=server, mode="form", message=message)
        self.stage.pause(20)
        self.hook("ElicitationResult", mcp_server_name=server, mode="form", action="accept")
        self._execute(call, call_id)

    def delegate(self, *jobs: tuple[str, Callable[[Self], str]]) -> None:
        """Run subagents side by side. Each job has a description, and returns its report."""
        calls = [
            ScriptedCall(
                "Agent", {"description": about, "prompt": about, "subagent_type": "Explore"}
            )
            for about, _ in jobs
        ]
        with ThreadPoolExecutor() as pool:
            running = [
                pool.submit(self._subagent, call, self._request(call), work)
                for call, (_, work) in zip(calls, jobs, strict=True)
            ]
        for job in running:
            job.result()

    def finish(self, reply: str, block: tuple[UserHook, str] | None = None) -> bool:
        """Reply and try to stop. Returns True if the hook in `block` kept the turn going."""
        self._respond({"type": "text", "text": reply})
        printed = self.hook(
            "Stop", stop_hook_active=self._stop_blocked, last_assistant_message=reply
        )
        broken = printed["stopReason"] if printed else ""
        runs = self._run_user_hooks("Stop", block=block)
        errors = [f"[{run.hook.command}]: {run.stderr}" for run in runs if run.exit_code == 2]
        for error in errors:
            self._stop_blocked = True
            self._user(f"Stop hook feedback:\n{error}", isMeta=True)
        self._write(
            type="system",
            subtype="stop_hook_summary",
            hookCount=len(runs),
            hookInfos=[run.summary_entry() for run in runs],
            hookErrors=errors,
            failedHookErrorIndexes=[],
            hookAdditionalContext=[],
            preventedContinuation=bool(broken),
            stopReason=broken,
            toolUseID=str(uuid4()),
        )
        self._report_plan_limits()
        return bool(block) and not broken

    def override_stop_hook(self, blocks: int) -> None:
        self._write(
            type="system",
            subtype="informational",
            content=f"A hook blocked the turn from ending {blocks} consecutive times",
        )

    def fail(self, error: str, text: str) -> None:
        self.stage.pause(1)
        self.hook("StopFailure", error=error, last_assistant_message=text)
        message = {
            "id": str(uuid4()),
            "model": "<synthetic>",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
        }
        self._write(type="assistant", message=message, error=error, isApiErrorMessage=True)

    def hook(self, event: str, **fields: object) -> Json | None:
        payload = {
            "session_id": self.session_id,
            "transcript_path": str(self._transcript),
            "cwd": self.cwd,
            "prompt_id": self._prompt_id,
            "permission_mode": "default",
            **self._agent,
            "model": self._model,
            "context_window": {"context_window_size": CONTEXT_WINDOW},
            "hook_event_name": event,
            **fields,
        }
        return self.stage.hook(payload, self.env)

    def _subagent(self, call: ScriptedCall, call_id: str, work: Callable[[Self], str]) -> None:
        started = self.stage.now()
        agent_id = f"a{uuid4().hex[:16]}"
        agent = copy.copy(self)
        agent._agent = {"agent_id": agent_id, "agent_type": "Explore"}
        agent._model, agent._context, agent._last_line = HAIKU, 9_000, None
        agent._file = self._transcript.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl"
        agent._file.parent.mkdir(parents=True, exist_ok=True)
        about = call.input["description"]
        meta = {"agentType": "Explore", "description": about, "toolUseId": call_id}
        agent._file.with_suffix(".meta.json").write_bytes(orjson.dumps(meta))
        agent.hook("SubagentStart")
        agent._user(about)
        report = work(agent)
        agent._respond({"type": "text", "text": report})
        agent.hook(
            "SubagentStop",
            stop_hook_active=False,
            agent_transcript_path=str(agent._file),
            last_assistant_message=report,
        )
        self._complete(ScriptedCall(call.tool, call.input, report), call_id, started, "config")

    def _request(self, call: ScriptedCall) -> str:
        call_id = f"toolu_{uuid4().hex[:24]}"
        self._respond({"type": "tool_use", "id": call_id, "name": call.tool, "input": call.input})
        self.hook("PreToolUse", tool_name=call.tool, tool_input=call.input, tool_use_id=call_id)
        self._run_user_hooks("PreToolUse", call.tool, call_id)
        return call_id

    def _execute(self, call: ScriptedCall, call_id: str, source: str = "config") -> None:
        started = self.stage.now()
        self.stage.pause(self._vary(call.seconds))
        self._complete(call, call_id, started, source)

    def _complete(self, call: ScriptedCall, call_id: str, started: float, source: str) -> None:
        self.hook(
            "PostToolUseFailure" if call.fails else "PostToolUse",
            tool_name=call.tool,
            tool_input=call.input,
            tool_use_id=call_id,
            duration_ms=round((self.stage.now() - started) * 1000),
            **{"error" if call.fails else "tool_response": _response(call)},
        )
        self._run_user_hooks("PostToolUse", call.tool, call_id)
        self._result(call, call_id, call.result, call.fails, ("accept", source))

    def _result(
        self, call: ScriptedCall, call_id: str, text: str, is_error: bool, decided: tuple[str, str]
    ) -> None:
        named = {"tool_name": call.tool, "tool_input": call.input, "tool_use_id": call_id}
        self.hook("PostToolBatch", tool_calls=[{**named, "tool_response": text}])
        self._user(
            [
                {
                    "type": "tool_result",
                    "tool_use_id": call_id,
                    "content": text,
                    "is_error": is_error,
                }
            ],
            permissionDecision={"decision": decided[0], "source": decided[1]},
        )

    def _run_user_hooks(
        self,
        event: str,
        tool: str | None = None,
        call_id: str | None = None,
        block: tuple[UserHook, str] | None = None,
    ) -> list[ScriptedRun]:
        """Wait for the matching hooks, in parallel, and record what the mod and Claude Code do."""
        runs = [
            scripted_run(hook, self.random, block[1] if block and block[0] is hook else None)
            for hook in self._user_hooks
            if (hook.event, hook.matcher) == (event, tool)
        ]
        if not runs:
            return []
        started, wait_ms = self.stage.now(), max(run.duration_ms for run in runs) + 5
        self.stage.pause(wait_ms / 1000)
        ids = {"agent_id": self._agent.get("agent_id"), "tool_use_id": call_id}
        for run in runs:
            self._record(run.trace() | ids, started)
            if attachment := run.attachment():
                self._attach(event, call_id or str(uuid4()), **attachment)
        wait = {"kind": "wait", "at": started * 1000, "event": event, "duration_ms": wait_ms, **ids}
        # The count includes hookwatch's own hook.
        self._report_from_mod(wait | {"hooks": len(runs) + 1})
        return runs

    def _report_plan_limits(self) -> None:
        now = self.stage.now()
        for period, (length_s, use_at_reset) in _PLAN_LIMITS.items():
            used = round(use_at_reset * (now % length_s) / length_s)
            resets_at = datetime.fromtimestamp(now - now % length_s + length_s, UTC)
            reading = {"period": period, "used_percent": used, "resets_at": resets_at}
            self._report_from_mod({"kind": "limit", "at": now * 1000, **reading})

    def _report_from_mod(self, record: Json) -> None:
        self._record({"hook_event_name": "HookwatchMod", "records": [record]}, self.stage.now())

    def _record(self, payload: Json, at: float) -> None:
        self.stage.spool(payload | {"session_id": self.session_id, "cwd": self.cwd}, self.env, at)

    def _respond(self, block: Json) -> None:
        self.stage.pause(self._vary(1.0))
        added = self.random.randint(300, 2_400)
        usage = {
            "input_tokens": self.random.randint(3, 40),
            "output_tokens": self.random.randint(60, 900),
            "cache_read_input_tokens": self._context,
            "cache_creation_input_tokens": added,
        }
        # Pretend to compact, so that the context never overflows in a demo left running.
        self._context = self._context + added if self._context < 0.9 * CONTEXT_WINDOW else 30_000
        message = {
            "id": f"msg_{uuid4().hex[:24]}",
            "role": "assistant",
            "model": self._model,
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": usage,
        }
        self._write(type="assistant", message=message, requestId=f"req_{uuid4().hex[:24]}")

    def _user(self, content: object, **fields: object) -> None:
        message = {"role": "user", "content": content}
        self._write(type="user", promptId=self._prompt_id, message=message, **fields)

    def _attach(self, event: str, call_id: str, **fields: object) -> None:
        about = {"hookName": event, "hookEvent": event, "toolUseID": call_id}
        self._write(type="attachment", attachment=about | fields)

    def _write(self, **fields: object) -> None:
        now = datetime.fromtimestamp(self.stage.now(), UTC)
        line: Json = {
            "parentUuid": self._last_line,
            "isSidechain": bool(self._agent),
            **fields,
            "uuid": str(uuid4()),
            "timestamp": now.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "entrypoint": self.env["CLAUDE_CODE_ENTRYPOINT"],
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": CLIENT_VERSION,
            "gitBranch": self._branch,
        }
        if self._agent:
            line["agentId"] = self._agent["agent_id"]
        self._last_line = line["uuid"]
        self._append(line)

    def _append(self, line: Json) -> None:
        with self._file.open("ab") as file:
            file.write(orjson.dumps(line) + b"\n")

    def _vary(self, seconds: float) -> float:
        return seconds * self.random.lognormvariate(0, 0.4)


def _response(call: ScriptedCall) -> Json | str:
    """Edit answers with a patch. The demo has no files, so the hunk is the edit itself."""
    if call.tool != "Edit" or call.fails:
        return call.result
    old, new = (call.input[key].splitlines() for key in ("old_string", "new_string"))
    lines = [line[0] + line[2:] for line in difflib.ndiff(old, new) if line[0] != "?"]
    hunk = {"oldStart": 1, "oldLines": len(old), "newStart": 1, "newLines": len(new)}
    return {"filePath": call.input["file_path"], "structuredPatch": [hunk | {"lines": lines}]}
