"""One Codex session that has just finished a turn: its hook events and its transcript."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import orjson

from hookwatch_cli.demo.stage import Json, Past

_MODEL, _VERSION, _CWD = "gpt-5.5", "0.177.3", "/home/dev/billing-api"
_PROMPT = "Which endpoints have no rate limit?"
_COMMAND = "rg -L rateLimit src/routes"
_OUTPUT = "src/routes/exports.ts\nsrc/routes/webhooks.ts\n"
_REPLY = "Two: `exports.ts` and `webhooks.ts`. Exports is the risk, since each call scans invoices."


def write_codex_session(codex: Path, stage: Past) -> None:
    session_id, turn_id = str(uuid4()), str(uuid4())
    start = datetime.fromtimestamp(stage.now(), UTC)
    file = codex / f"sessions/{start:%Y/%m/%d}/rollout-{start:%Y-%m-%dT%H-%M-%S}-{session_id}.jsonl"
    lines: list[Json] = []

    def write(kind: str, /, **payload: object) -> None:
        ts = datetime.fromtimestamp(stage.now(), UTC)
        lines.append({"timestamp": ts, "ordinal": len(lines), "type": kind, "payload": payload})

    def write_item(kind: str, **fields: object) -> None:
        write("event_msg", type="item_completed", turn_id=turn_id, item={"type": kind, **fields})

    def write_usage(input: int, output: int) -> None:
        usage = {"input_tokens": input, "cached_input_tokens": 9_000, "output_tokens": output}
        write("token_usage_record", response_id=f"resp_{uuid4().hex}", model=_MODEL, usage=usage)

    def fire(event: str, **fields: object) -> None:
        common = {"session_id": session_id, "transcript_path": str(file), "cwd": _CWD}
        stage.hook({**common, "hook_event_name": event, "model": _MODEL, **fields}, {})

    git = {"branch": "rate-limits"}
    write("session_meta", id=session_id, cwd=_CWD, cli_version=_VERSION, source="cli", git=git)
    write("event_msg", type="task_started", turn_id=turn_id, model_context_window=258_400)
    fire("SessionStart", source="startup")
    fire("UserPromptSubmit", turn_id=turn_id, prompt=_PROMPT)
    write_item("UserMessage", content=[{"type": "text", "text": _PROMPT}])
    stage.pause(3)

    call = {"tool_name": "Bash", "tool_input": {"command": _COMMAND}, "tool_use_id": "call_1"}
    requested = {"name": "exec_command", "arguments": orjson.dumps({"cmd": _COMMAND}).decode()}
    write("response_item", type="function_call", call_id="call_1", **requested)
    write_usage(14_200, 120)
    fire("PreToolUse", turn_id=turn_id, **call)
    stage.pause(0.2)
    fire("PostToolUse", turn_id=turn_id, tool_response=_OUTPUT, **call)
    result = f"Wall time: 0.2 seconds\nProcess exited with code 0\nOutput:\n{_OUTPUT}"
    write("response_item", type="function_call_output", call_id="call_1", output=result)
    stage.pause(4)

    write_item("AgentMessage", content=[{"type": "Text", "text": _REPLY}])
    write_usage(14_500, 260)
    fire("Stop", turn_id=turn_id, stop_hook_active=False, last_assistant_message=_REPLY)
    write("event_msg", type="task_complete", turn_id=turn_id, last_agent_message=_REPLY)
    file.parent.mkdir(parents=True)
    file.write_bytes(b"".join(orjson.dumps(line) + b"\n" for line in lines))
