"""Parse a stored session's transcripts again, after the parser has changed.

Only the bytes that were read before are read again. The result is used only if it records the
same things as before, so a change of the privacy settings neither adds text nor removes any.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from operator import attrgetter

from hookwatch.home.config import Privacy
from hookwatch_daemon import adapters
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.privacy import Forgotten, Policy
from hookwatch_daemon.sources.transcripts import Position, read_again

log = logging.getLogger(__name__)

# The signals that come from transcripts, besides every ActivitySignal that is not `from_hook`.
_TRANSCRIPT_DETAILS = (
    s.SessionDetails,
    s.TitleSet,
    s.TranscriptOpened,
    s.AgentDetails,
    s.WorktreeChanged,
    s.UsageTotals,
)


def is_from_transcript(signal: s.Signal) -> bool:
    if isinstance(signal, s.ActivitySignal):
        return not signal.from_hook
    return isinstance(signal, _TRANSCRIPT_DETAILS)


def reread_session(
    session_id: str,
    positions: Mapping[str, str],
    privacy: Privacy,
    forgotten: Forgotten,
    stored: list[s.Signal],
) -> list[s.Signal] | None:
    """The signals that replace `stored`, or None if the session keeps those."""
    old = [signal for signal in stored if is_from_transcript(signal)]
    if set(_text_by_time(old).values()) == {False}:
        privacy = replace(privacy, metadata_only=True)
    threads = _read_threads(positions, Policy(privacy, forgotten))
    new = [
        signal
        for signals in threads.values()
        for signal in signals or ()
        if signal.session_id == session_id
    ]
    if not new:
        return None

    def is_replaced(signal: s.Signal) -> bool:
        # A name given with /rename can also come from the status file.
        if isinstance(signal, s.TitleSet) and signal.rank == s.USER_TITLE:
            return False
        # A subagent without a file of its own has its lines in the main transcript.
        agent_id = getattr(signal, "agent_id", None)
        return is_from_transcript(signal) and threads.get(agent_id, threads.get(None)) is not None

    kept = [signal for signal in stored if not is_replaced(signal)]
    # Where a kept signal was read again too, the new one wins.
    new_keys = {signal.key() for signal in new}
    signals = [signal for signal in kept if signal.key() not in new_keys] + new
    if not _records_the_same(old, [signal for signal in signals if is_from_transcript(signal)]):
        log.info("session %s keeps its signals: its transcripts now give other content", session_id)
        return None
    return _extend_copies(signals, {signal.ts for signal in old})


def _read_threads(
    positions: Mapping[str, str], policy: Policy
) -> dict[str | None, list[s.Signal] | None]:
    """The new signals by subagent, with None for the main thread. None if a file is gone."""
    # A name can have several paths: the file moved, or was resumed from another folder.
    by_name: dict[tuple[str | None, str], list[s.Signal] | None] = {}
    for path, saved in sorted(positions.items()):
        name = adapters.owners(path)[1], os.path.basename(path)
        if (signals := read_again(path, Position.load(saved), policy)) is None:
            by_name.setdefault(name, None)
        else:
            by_name[name] = (by_name.get(name) or []) + signals
    threads: dict[str | None, list[s.Signal] | None] = {}
    for (agent_id, _), signals in by_name.items():
        earlier = threads.get(agent_id, [])
        threads[agent_id] = None if signals is None or earlier is None else earlier + signals
    return threads


def _records_the_same(old: list[s.Signal], new: list[s.Signal]) -> bool:
    """False if, say, part of the session ran in a folder that was excluded then but isn't now."""
    if _responses(old) != _responses(new) or _folders(old) != _folders(new):
        return False
    had_text, has_text = _text_by_time(old), _text_by_time(new)
    differences = {ts for ts, had in had_text.items() if has_text.get(ts, had) != had}
    if any(has_text.values()):
        # The parser itself can drop the text of a prompt that Claude Code made up.
        differences -= {one.ts for one in old if isinstance(one, s.PromptSubmitted) and one.text}
    return not differences


def _text_by_time(signals: list[s.Signal]) -> dict[datetime, bool]:
    """Whether each line was recorded with its text, rather than as metadata only."""
    found: dict[datetime, bool] = {}
    for signal in signals:
        if isinstance(signal, s.MessageText | s.PromptSubmitted):
            found[signal.ts] = found.get(signal.ts, False) or signal.text is not None
        elif isinstance(signal, s.CallStarted):
            found[signal.ts] = found.get(signal.ts, False) or signal.input is not None
    return found


def _responses(signals: list[s.Signal]) -> dict[str, datetime]:
    """When each response began."""
    lines = (signal for signal in signals if isinstance(signal, s.ResponseLine))
    return {one.message_id: one.ts for one in sorted(lines, key=attrgetter("ts"), reverse=True)}


def _folders(signals: list[s.Signal]) -> set[str]:
    return {one.cwd for one in signals if isinstance(one, s.SessionDetails) and one.cwd}


def _extend_copies(signals: list[s.Signal], old_times: set[datetime]) -> list[s.Signal]:
    """A fork's `LinesCopied` lists the lines copied from its parent. Add newly parsed ones."""
    new_times = {one.ts for one in signals if isinstance(one, s.ActivitySignal)} - old_times
    return [
        replace(one, times=sorted({*one.times, *(ts for ts in new_times if ts <= one.ts)}))
        if isinstance(one, s.LinesCopied)
        else one
        for one in signals
    ]
