"""What the text of a tool's error says happened. Older versions give no field for it."""

from __future__ import annotations

import re
from typing import NamedTuple

from hookwatch_daemon.model.signals import CallResult

HOOK_DENIAL = re.compile(r"PreToolUse:\S+ hook (?:blocking )?error(?: from command)?: ")
_PREFIX = re.compile(r"\s*(?P<checked><tool_use_error>)?(Error: )?")
_SHUTDOWN = "it was killed while Claude Code was shutting down"


class Wording(NamedTuple):
    result: CallResult | None
    decided_by: str | None = None


# Matched at the start of the text, since a failed command can print anything. The first one counts.
_WORDINGS = {
    re.compile(pattern): wording
    for wording, patterns in {
        Wording("rejected"): [r"The user doesn't want to (proceed|take this action)"],
        Wording("denied", "user"): [
            r"Permission for this tool use was denied(?!: it requires)",
            r"User (rejected|denied|declined) |Tool use (was )?rejected",
            r"The agent proposed a plan that was rejected by the user",
        ],
        Wording("interrupted"): [
            r"\[Request interrupted|Sibling tool call|Cancelled: ",
            r"\[Tool call (skipped|interrupted|stopped|did not complete)",
        ],
        Wording("denied", "hook"): [
            r"(Hook )?PreToolUse:|(A |Execution stopped by )?PreToolUse hook",
            r"(\S+ operation blocked|Blocked|Permission denied) by (\w+ )?hook",
        ],
        Wording("denied", "classifier"): [r"Permission for this action (was|has been) denied"],
        Wording("denied", "mode"): [
            r"Permission to use .* denied (in|because .* in) \S+( ask)? mode"
        ],
        Wording("denied", "rule"): [
            r"Permission to \w+ (?s:.*) has been (auto-)?denied",
            r"(File|Path) is .* denied by your permission settings",
            r"Access has been denied: ",
        ],
        Wording("failed"): [r"Exit code "],
        Wording("denied", "nobody"): [
            r".*((needs|requires?) (interactive )?approval|haven't granted it)",
            r"Claude requested permissions to ",
            r".* was blocked\. For security, Claude Code ",
        ],
    }.items()
    for pattern in patterns
}


def read_wording(error: str) -> Wording:
    prefix = _PREFIX.match(error)
    assert prefix
    start = prefix.end()
    for pattern, wording in _WORDINGS.items():
        if pattern.match(error, start, start + 1000):
            return wording
    # A tool wraps the errors that it finds in its input, before it runs.
    return Wording("invalid" if prefix["checked"] else None)


def killed_at_shutdown(error: str) -> bool:
    """The note follows the command's own output, and an exit code that means nothing."""
    return _SHUTDOWN in error[-1000:]
