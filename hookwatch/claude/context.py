"""What Claude, the model, is told as a result of the hooks on one event."""

from __future__ import annotations

from collections.abc import Sequence

from hookwatch.claude.outputs import Effect, combine, parse_json, read_output

# Claude Code saves longer context to a file, and gives Claude the path and a preview.
MAX_CONTEXT_CHARS = 10_000
PREVIEW_CHARS = 2_000
# A message that starts like this is the only trace of `continue: false` on UserPromptSubmit.
HALTED_PROMPT = "Operation stopped by hook"

# On other events, such as UserPromptSubmit, only the person sees why a hook blocked.
_REASON_REACHES_CLAUDE = (
    *("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "Stop"),
    *("SubagentStop", "TeammateIdle", "TaskCreated", "TaskCompleted"),
)
# A block on these means that no request is sent, so context from the other hooks is lost too.
_BLOCK_CANCELS_REQUEST = ("UserPromptSubmit", "UserPromptExpansion", "PostToolBatch", "PreCompact")


def told_to_claude(event: str, effects: Sequence[Effect]) -> list[str]:
    """The reasons and context that reach Claude. `effects` are in the order the hooks finished."""
    outcome = combine(event, effects)
    blocked = outcome.decision == "block"
    if event == "Notification" or outcome.halts or (blocked and event in _BLOCK_CANCELS_REQUEST):
        return []
    blocks = [effect for effect in effects if effect.decision == "block"]
    if not blocked or event not in _REASON_REACHES_CLAUDE:
        blocks = []
    elif event == "PermissionRequest":
        blocks = [outcome]
    elif event == "PreToolUse":
        # A call has one result, so only the last denial is passed on.
        blocks = blocks[-1:]
    # On Stop, `additionalContext` is both the context and the reason. Claude gets it once.
    reasons = [block.reason for block in blocks if block.reason and block.reason != block.context]
    return reasons + [preview(effect.context) for effect in effects if effect.context]


def async_context(event: str, stdout: str) -> str | None:
    """What Claude gets from an async hook, with a later request. Plain text is dropped."""
    if not is_json_object(stdout):
        return None
    output = parse_json(stdout)
    texts = (output.get("systemMessage"), read_output(event, output).context)
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def is_json_object(text: str) -> bool:
    try:
        return isinstance(parse_json(text), dict)
    except (ValueError, RecursionError):
        return False


def preview(context: str) -> str:
    """The part of this context that Claude reads without opening a file."""
    if len(context) <= MAX_CONTEXT_CHARS:
        return context
    line_end = context.rfind("\n", PREVIEW_CHARS // 2 + 1, PREVIEW_CHARS)
    return context[: line_end if line_end > 0 else PREVIEW_CHARS]
