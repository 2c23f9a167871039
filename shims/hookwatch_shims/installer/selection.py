"""Which events to listen to, and why not the others."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hookwatch.claude.events import EVENTS, TOLERATES_UNKNOWN_EVENTS, HookEvent
from hookwatch.claude.version import Version
from hookwatch.errors import HookwatchError

# Used when Claude Code's version is unknown, so that only long-supported events are installed.
ASSUMED_VERSION = Version(2, 1, 0)


@dataclass(frozen=True, slots=True)
class Selection:
    events: list[str]
    # The events left out, by reason.
    left_out: dict[str, list[str]]


def select_events(
    version: Version | None, *, include: Sequence[str], present: Collection[str], http: bool
) -> Selection:
    """`present` are the events of an earlier install, whose opt-ins are kept."""
    # If an earlier install added StopFailure, say, then Claude Code is at least that new.
    at_least = version or max(
        [ASSUMED_VERSION, *(EVENTS[name].since for name in present if name in EVENTS)]
    )
    for name in include:
        _check_inclusion(name, version, at_least)
    chosen, left_out = [], defaultdict(list)
    for event in EVENTS.values():
        reason = _why_not(event, version, include, present, http)
        if reason is None:
            chosen.append(event.name)
        else:
            left_out[reason].append(event.name)
    if version is None or version >= TOLERATES_UNKNOWN_EVENTS:
        chosen += [name for name in dict.fromkeys((*present, *include)) if name not in EVENTS]
    return Selection(chosen, dict(left_out))


def check_watchable(name: str) -> None:
    """Claude Code uses the name both as a file name and as a regex, so it must match itself."""
    try:
        matches_itself = re.search(name, name) is not None
    except re.error:
        matches_itself = False
    if not name.strip() or not name.isprintable() or set(name) & set("/|") or not matches_itself:
        raise HookwatchError(
            f"Claude Code can't watch {name!r}. Give the plain name of one file in the session's "
            "folder, such as .envrc, with no /, | or pattern characters."
        )


def _why_not(
    event: HookEvent,
    version: Version | None,
    include: Sequence[str],
    present: Collection[str],
    http: bool,
) -> str | None:
    if event.harm and not event.opt_in:
        return event.harm
    if event.harm and event.name not in (*include, *present):
        return f"{event.harm} (--include {event.name} opts in)"
    if http and not event.reaches_http:
        return "Claude Code never sends them to http hooks"
    if version is not None:
        return f"Claude Code {version} doesn't know them" if version < event.since else None
    if event.since <= ASSUMED_VERSION or event.name in (*include, *present):
        return None
    return "an old Claude Code ignores a whole settings file that names an event it doesn't know"


def _check_inclusion(name: str, version: Version | None, at_least: Version) -> None:
    event = EVENTS.get(name)
    if event is not None:
        if event.harm and not event.opt_in:
            raise HookwatchError(f"{name} can't be included: {event.harm}.")
        if version is not None and version < event.since:
            raise HookwatchError(f"{name} needs Claude Code {event.since}, and this is {version}.")
        if at_least < event.since:
            raise HookwatchError(
                f"{name} needs Claude Code {event.since}, and its version is unknown. "
                "Give it with --client-version."
            )
        return
    names = {known.lower(): known for known in EVENTS}
    if close := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.9):
        raise HookwatchError(f"There is no event {name}. Did you mean {names[close[0]]}?")
    if not re.fullmatch("[A-Z][A-Za-z0-9]+", name):
        raise HookwatchError(f"{name!r} is not an event's name.")
    if at_least < TOLERATES_UNKNOWN_EVENTS:
        raise HookwatchError(
            f"hookwatch doesn't know the event {name}, and before {TOLERATES_UNKNOWN_EVENTS} "
            "Claude Code ignores a whole file that names one it lacks. Check --client-version."
        )
