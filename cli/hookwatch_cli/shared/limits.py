"""Turn the counts in `Health.refused` into warnings."""

from __future__ import annotations

from hookwatch.live import Health, Problem
from hookwatch.output.text import count

# For each limit: what is counted, what happened to it, and what to do.
_LIMITS = {
    "payload size": ("event", "only the start is stored", "`events.fault` marks each."),
    "JSON depth": ("event", "the payload is stored as text", "`events.fault` marks each."),
    "masking": (
        "event",
        "some of its text was dropped unread",
        "`[redacted:unchecked]` marks the place.",
    ),
    "spool size": (
        "event",
        "lost, since the spool or its disk had no room and no daemon answered",
        "Free some space. Deleting spool.refused in {home} resets the count.",
    ),
    "memory": (
        "event",
        "lost, since the disk was full when the daemon stopped or ran out of memory",
        "Free some space. Deleting events.lost in {home} resets the count.",
    ),
    "text encoding": (
        "event",
        "its payload was UTF-16 or UTF-32, which can't be masked, so it was not stored",
        "Have the program that wrote it use UTF-8. `events.fault` marks each.",
    ),
    "result size": ("result", "refused", "Add a LIMIT, or use `hookwatch export`."),
}


def limit_warnings(health: Health) -> list[Problem]:
    """A warning for each limit that was exceeded, with the limit's name as its key."""
    warnings = []
    for limit, number in health.refused.items():
        noun, result, fix = _LIMITS.get(limit, ("event", "refused", ""))
        message = f"{count(number, noun)} passed the limit on {limit}: {result}"
        warnings.append(Problem(limit, "warning", message, fix.format(home=health.home)))
    return warnings
