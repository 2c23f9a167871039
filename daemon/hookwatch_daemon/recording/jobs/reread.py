"""Parse a stored session's transcripts again, after the parser has changed.

Only the bytes that were read before are read again, and a signal whose line is gone stays.

The privacy settings may have changed since the first reading, so the result is used only if it
covers the same folders, has text for the same lines, and masks what the user's patterns masked.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from hookwatch.home.config import Privacy
from hookwatch_daemon import adapters
from hookwatch_daemon.model import encode_signal
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.privacy import Forgotten, Policy
from hookwatch_daemon.privacy.scrub import SecretScrub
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


class _LineTrackingPolicy(Policy):
    """Records the time and the folder of each line that a parser asks about."""

    def __init__(self, privacy: Privacy, forgotten: Forgotten) -> None:
        super().__init__(privacy, forgotten)
        self.is_selective = True
        self.lines: list[tuple[datetime, str | None]] = []

    def scrub_for(
        self, session_id: str | None, ts: datetime | None, *folders: str | None
    ) -> SecretScrub | None:
        if ts:
            self.lines.append((ts, folders[-1]))
        return super().scrub_for(session_id, ts, *folders)


def reread_session(
    session_id: str,
    positions: Mapping[str, str],
    privacy: Privacy,
    forgotten: Forgotten,
    stored: list[s.Signal],
) -> list[s.Signal] | None:
    """The signals that replace `stored`, or None if the session keeps those."""
    old = list(filter(is_from_transcript, stored))
    if not (had_text := _text_by_time(old)):
        # Without a message or a call, nothing shows whether its text was recorded.
        return None
    if not any(had_text.values()):
        privacy = replace(privacy, metadata_only=True)
    policy = _LineTrackingPolicy(privacy, forgotten)
    new: list[s.Signal] = []
    # The times of the lines that were read again, by subagent. None is the main thread.
    read = defaultdict[str | None, set[datetime]](set)
    folders = defaultdict[datetime, set[str]](set)
    for path, saved in sorted(positions.items()):
        policy.lines.clear()
        found = read_again(path, Position.load(saved), policy)
        new += (signal for signal in found if signal.session_id == session_id)
        times = [*(ts for ts, _ in policy.lines), *(signal.ts for signal in found)]
        read[adapters.owners(path)[1]].update(map(_line_time, times))
        for ts, folder in policy.lines:
            folders[ts].update([folder] if folder else ())
    if not new:
        return None
    new_keys = {signal.key() for signal in new}

    def is_replaced(signal: s.Signal) -> bool:
        # A name given with /rename can also come from the status file.
        if isinstance(signal, s.TitleSet) and signal.rank == s.USER_TITLE:
            return False
        # A subagent without a file of its own has its lines in the main transcript.
        times = read.get(getattr(signal, "agent_id", None), read[None])
        return is_from_transcript(signal) and _line_time(signal.ts) in times

    kept = [one for one in stored if not is_replaced(one) and one.key() not in new_keys]
    if not _is_as_private(old, [*filter(is_from_transcript, kept), *new], folders):
        log.info("session %s keeps its signals: the privacy settings have changed", session_id)
        return None
    return _extend_copies(kept + new, {signal.ts for signal in old})


def _line_time(ts: datetime) -> datetime:
    """Times are in milliseconds. A line without one is dated a microsecond after the last."""
    return ts.replace(microsecond=ts.microsecond // 1000 * 1000)


def _is_as_private(
    old: list[s.Signal], new: list[s.Signal], folders: Mapping[datetime, set[str]]
) -> bool:
    """False if, say, part of the session ran in a folder that was excluded then but isn't now."""
    if _folders(old, folders) != _folders(new, folders):
        return False
    # What the user's patterns masked must still be masked, if only by a built-in rule.
    custom = _lines_with(b"[redacted:custom]", old)
    if custom and not custom <= _lines_with(b"[redacted:", new):
        return False
    had_text, has_text = _text_by_time(old), _text_by_time(new)
    differences = {ts for ts, had in had_text.items() if has_text.get(ts, had) != had}
    if any(has_text.values()):
        # The parser itself can drop the text of a prompt that Claude Code made up.
        differences -= {one.ts for one in old if isinstance(one, s.PromptSubmitted) and one.text}
    return not differences


def _folders(signals: list[s.Signal], by_time: Mapping[datetime, set[str]]) -> set[str]:
    """Where the signals' lines were written. A time that two folders share proves nothing."""
    candidates = (by_time.get(signal.ts, ()) for signal in signals)
    return {folder for folders in candidates if len(folders) == 1 for folder in folders}


def _lines_with(marker: bytes, signals: list[s.Signal]) -> set[datetime]:
    return {one.ts for one in signals if marker in encode_signal(one)}


def _text_by_time(signals: list[s.Signal]) -> dict[datetime, bool]:
    """Whether each line was recorded with its text, rather than as metadata only."""
    found: dict[datetime, bool] = {}
    for signal in signals:
        if isinstance(signal, s.MessageText | s.PromptSubmitted):
            found[signal.ts] = found.get(signal.ts, False) or signal.text is not None
        elif isinstance(signal, s.CallStarted):
            found[signal.ts] = found.get(signal.ts, False) or signal.input is not None
    return found


def _extend_copies(signals: list[s.Signal], old_times: set[datetime]) -> list[s.Signal]:
    """A fork's `LinesCopied` lists the lines copied from its parent. Add newly parsed ones."""
    new_times = {one.ts for one in signals if isinstance(one, s.ActivitySignal)} - old_times
    return [
        replace(one, times=sorted({*one.times, *(ts for ts in new_times if ts <= one.ts)}))
        if isinstance(one, s.LinesCopied)
        else one
        for one in signals
    ]
