"""For `hookwatch explain`: what reached Claude from the hooks on one recorded event."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwatch.claude.context import MAX_CONTEXT_CHARS, PREVIEW_CHARS, told_to_claude
from hookwatch.claude.contracts import TRACED_EVENTS
from hookwatch.claude.outputs import Effect
from hookwatch.output.text import count, one_line
from hookwatch_doctor.recorded import RecordedEvent, RecordedRun
from hookwatch_doctor.settings.setup import Hook

_QUOTED_CHARS = 300


def claude_saw(
    recorded: RecordedEvent, runs: Sequence[RecordedRun], matching: Sequence[Hook]
) -> list[str]:
    """A sentence for each thing that Claude got, or that a hook printed in vain."""
    is_stop = recorded.name in ("Stop", "SubagentStop")
    if is_stop and recorded.history.ended_a_stop_loop(recorded.event):
        return ["Nothing in this turn, which the cap on blocks or a break ended here."]
    received = [*_reasons(recorded, runs), *_contexts(recorded, runs), *_rewrites(recorded, runs)]
    if not received and (runs or matching):
        in_transcript = recorded.name in (*TRACED_EVENTS, "Stop") and recorded.has_transcript
        all_have_runs = bool(runs) and all(
            any(hook.is_recorded_as(run.row.command) for run in runs) for hook in matching
        )
        has_async = any(hook.in_background for hook in matching)
        is_known = (all_have_runs or (in_transcript and not has_async)) and all(
            run.complete for run in runs
        )
        is_known = is_known or not _request_was_sent(recorded)
        received = ["Nothing from these hooks." if is_known else "Unknown: the record doesn't say."]
    return [*received, *_dropped_text(recorded, runs)]


def _reasons(recorded: RecordedEvent, runs: Sequence[RecordedRun]) -> Iterator[str]:
    blocks = [replace(run.effect, context=None) for run in runs]
    if recorded.name == "PermissionRequest" and recorded.decision == "deny" and recorded.call:
        # The transcript has this hook's message only as the result of the call.
        blocks = [Effect("block", recorded.call.error)]
    for reason in told_to_claude(recorded.name, blocks):
        yield f"The reason for the block: {one_line(reason, _QUOTED_CHARS)}"


def _contexts(recorded: RecordedEvent, runs: Sequence[RecordedRun]) -> Iterator[str]:
    for run in runs:
        text, size = run.effect.context, run.context_chars
        if not (text or size) or (text and text == run.effect.reason):
            continue
        quote = f": {one_line(text, _QUOTED_CHARS)}" if text else "."
        if not _request_was_sent(recorded):
            yield f"Not the context from {run.name}, because no request followed this event."
        elif size is None:
            yield f"Context from {run.name}, too long for the record to show its size{quote}"
        elif size > MAX_CONTEXT_CHARS:
            yield (
                f"Only a preview of the context from {run.name}. It had about {size:,} characters, "
                f"over the limit of {MAX_CONTEXT_CHARS:,}, so Claude got at most the first "
                f"{PREVIEW_CHARS:,} and the path of a file with the rest{quote}"
            )
        else:
            yield f"{count(size, 'character')} of context from {run.name}{quote}"


def _rewrites(recorded: RecordedEvent, runs: Sequence[RecordedRun]) -> Iterator[str]:
    if recorded.name == "PostToolUse":
        for run in runs:
            if run.effect.rewrites:
                yield f"The tool's output as {run.name} replaced it."
    elif recorded.name in ("PreToolUse", "PermissionRequest") and recorded.tool_use_id:
        # The call's later events have the input that was really used, whichever hook wrote it.
        used = recorded.history.later_input(recorded.event, recorded.tool_use_id)
        by_hook = recorded.outcome.rewrites or (
            recorded.name == "PermissionRequest" and recorded.decision == "allow"
        )
        if by_hook and used not in (None, recorded.event.payload.get("tool_input")):
            yield f"The result of the call with its input rewritten to: {_quoted(used)}"
        elif used is None and recorded.outcome.new_input is not None:
            new_input = _quoted(recorded.outcome.new_input)
            yield f"No result of the call is recorded. A hook rewrote its input to: {new_input}"


def _dropped_text(recorded: RecordedEvent, runs: Sequence[RecordedRun]) -> Iterator[str]:
    for run in runs:
        text = run.printed
        if not text or text.startswith("{") or run.effect.context:
            continue
        if not recorded.contract.plain_context:
            fate = f"never reached Claude, because {recorded.name} drops plain text"
        elif run.row.source == "traced":
            fate = (
                "never reached Claude, because only a hook that is waited for and exits 0 is read"
            )
        else:
            fate = "reached Claude if it was stdout, but the record doesn't say"
        yield f"What {run.name} printed {fate}: {one_line(text)}"


def _request_was_sent(recorded: RecordedEvent) -> bool:
    """A blocked prompt or `continue: false` sends no request, so Claude gets no context either."""
    return bool(told_to_claude(recorded.name, [recorded.outcome, Effect(context="any")]))


def _quoted(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), 500)
