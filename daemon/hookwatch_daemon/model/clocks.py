"""Put a transcript's times on the hooks' clock, where the two disagree.

They do when `http` hooks come from a machine whose files are shared with this one, and when a
recorded run is played again. Without this, each turn and loop would show once for each clock.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from hookwatch.clients import traits_of
from hookwatch.events import EPOCH
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.timeline import MAX_TIME

# If the clocks agree, a line's time is at most _LEAD before its hook event's, or _LAG after it.
_LAG = timedelta(milliseconds=50)
_LAG_AFTER_HOOKS = timedelta(minutes=1)
_LEAD = {
    "prompt": timedelta(minutes=1),
    "reply": timedelta(minutes=1),
    # A call's hook can wait for as long as an earlier call's permission prompt is open.
    "call": timedelta(days=1),
}
# Compare only this many events per marker: a long loop can repeat one reply thousands of times.
_VOTES_EACH = 20
_INSTANT = timedelta(microseconds=1)

# Something that appears in both a hook event and a line: its kind, its thread, and its id or text.
Marker = tuple[str, str | None, str]


@dataclass(slots=True, frozen=True)
class Alignment:
    """The markers' times on each clock, in order. Times between them are interpolated."""

    by_lines: list[datetime]
    by_hooks: list[datetime]

    def time(self, ts: datetime) -> datetime:
        lines, hooks = self.by_lines, self.by_hooks
        index = bisect_left(lines, ts)
        if index in (0, len(lines)):
            nearest = min(index, len(lines) - 1)
            return max(EPOCH, hooks[nearest] + (ts - lines[nearest]))
        share = (ts - lines[index - 1]) / (lines[index] - lines[index - 1])
        return hooks[index - 1] + (hooks[index] - hooks[index - 1]) * share

    def retimed(self, signal: s.Signal) -> s.Signal:
        if isinstance(signal, s.StatusChanged):
            moves = _distance(signal.ts, self.by_lines) <= _distance(signal.ts, self.by_hooks)
        else:
            moves = isinstance(signal, s.ActivitySignal) and not signal.from_hook
        return replace(signal, ts=self.time(signal.ts)) if moves else signal


class Clocks:
    def __init__(self) -> None:
        self._lines: dict[Marker, list[datetime]] = defaultdict(list)
        self._hooks: dict[Marker, list[datetime]] = defaultdict(list)
        # Whether each hook event has a line at about its time, by marker and by kind.
        self._votes: dict[Marker, list[bool]] = {}
        self._agree: Counter[tuple[str, bool]] = Counter()
        self._first_start: tuple[datetime, bool] = MAX_TIME, False
        self._lag = _LAG

    def add(self, signal: s.Signal) -> None:
        if isinstance(signal, s.SessionStarted):
            self._first_start = min(self._first_start, (signal.ts, signal.source == "resume"))
        if type(signal) is s.HookFired and traits_of(signal.context.client or "").logs_after_hooks:
            self._lag = _LAG_AFTER_HOOKS
        if not isinstance(signal, s.ActivitySignal) or not (marker := _marker(signal)):
            return
        insort((self._hooks if signal.from_hook else self._lines)[marker], signal.ts)
        lines, lead = self._lines.get(marker), _LEAD.get(marker[0])
        if lines and lead:
            votes = [
                bisect_left(lines, ts - lead) < bisect_left(lines, ts + self._lag)
                for ts in self._hooks.get(marker, [])[:_VOTES_EACH]
            ]
            self._agree.subtract((marker[0], vote) for vote in self._votes.get(marker, ()))
            self._agree.update((marker[0], vote) for vote in votes)
            self._votes[marker] = votes

    def alignment(self) -> Alignment | None:
        """None if the clocks agree."""
        if not self._differ():
            return None
        pairs = sorted(
            (line, hook + _INSTANT if marker[0] == "result" else hook - _INSTANT, marker[0])
            for marker, hooks in self._hooks.items()
            for line, hook in zip(self._lines.get(marker, ()), hooks, strict=False)
        )
        kept = pairs[:1]
        for line, hook, kind in pairs:
            last_line, last_hook, last_kind = kept[-1]
            # Use only a response's first call. The hooks of the others may have waited for it.
            if line > last_line and hook > last_hook and not kind == last_kind == "call":
                kept.append((line, hook, kind))
        return Alignment([line for line, _, _ in kept], [hook for _, hook, _ in kept])

    def _differ(self) -> bool:
        agree = self._agree
        # One match proves that they agree. Mismatches prove less: a queued prompt's line is late.
        if agree["prompt", True] or agree["reply", True]:
            return False
        # A session resumed after the install may have the same prompt in its older lines. Call
        # ids never repeat.
        _, resumed = self._first_start
        kinds = ["call"] if resumed else _LEAD
        return sum(agree[kind, False] for kind in kinds) > max(1, agree["call", True])


def _marker(signal: s.ActivitySignal) -> Marker | None:
    if isinstance(signal, s.CallStarted):
        return "call", signal.agent_id, signal.id
    if type(signal) is s.CallEnded:
        return "result", signal.agent_id, signal.id
    if isinstance(signal, s.PromptSubmitted) and signal.text:
        return "prompt", signal.agent_id, signal.text
    if isinstance(signal, s.MessageText) and signal.role == "assistant" and signal.text:
        return "reply", signal.agent_id, signal.text
    if isinstance(signal, s.StopAttempted) and signal.reply:
        return "reply", signal.agent_id, signal.reply
    return None


def _distance(ts: datetime, times: list[datetime]) -> timedelta:
    return max(times[0] - ts, ts - times[-1], timedelta())
