"""Put a transcript's times on the hooks' clock, where the two disagree.

They do when `http` hooks come from a machine whose files are shared with this one, and when a
recorded run is played again. Without this, each turn and loop would show once for each clock.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from hookwatch.events import EPOCH
from hookwatch_daemon.model import signals as s
from hookwatch_daemon.model.timeline import MAX_TIME

# A prompt, a reply or a call gets its line's time before its hook fires. These are the limits.
_LAG = timedelta(milliseconds=50)
_LEAD = {
    "prompt": timedelta(minutes=1),
    "reply": timedelta(minutes=1),
    # A call can wait behind the prompt for another.
    "call": timedelta(days=1),
}
# A long loop can end each round with the same words.
_VOTES_EACH = 20
_INSTANT = timedelta(microseconds=1)

# What both a hook event and a line tell of: its kind, its thread, and its id or text.
Landmark = tuple[str, str | None, str]


@dataclass(slots=True, frozen=True)
class Alignment:
    """The same moments by each clock, in order."""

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
            moves = isinstance(signal, s.ActivitySignal) and not signal.hook
        return replace(signal, ts=self.time(signal.ts)) if moves else signal


class Clocks:
    def __init__(self) -> None:
        self._lines: dict[Landmark, list[datetime]] = defaultdict(list)
        self._hooks: dict[Landmark, list[datetime]] = defaultdict(list)
        # Whether each hook event has a line at about its time, by landmark and by kind.
        self._votes: dict[Landmark, list[bool]] = {}
        self._agree: Counter[tuple[str, bool]] = Counter()
        self._first_start: tuple[datetime, bool] = MAX_TIME, False

    def add(self, signal: s.Signal) -> None:
        if isinstance(signal, s.SessionStarted):
            self._first_start = min(self._first_start, (signal.ts, signal.source == "resume"))
        if not isinstance(signal, s.ActivitySignal) or not (landmark := _landmark(signal)):
            return
        insort((self._hooks if signal.hook else self._lines)[landmark], signal.ts)
        lines, lead = self._lines.get(landmark), _LEAD.get(landmark[0])
        if lines and lead:
            votes = [
                bisect_left(lines, ts - lead) < bisect_left(lines, ts + _LAG)
                for ts in self._hooks.get(landmark, [])[:_VOTES_EACH]
            ]
            self._agree.subtract((landmark[0], vote) for vote in self._votes.get(landmark, ()))
            self._agree.update((landmark[0], vote) for vote in votes)
            self._votes[landmark] = votes

    def alignment(self) -> Alignment | None:
        """None if the clocks agree."""
        if not self._differ():
            return None
        pairs = sorted(
            (line, hook + _INSTANT if landmark[0] == "result" else hook - _INSTANT, landmark[0])
            for landmark, hooks in self._hooks.items()
            for line, hook in zip(self._lines.get(landmark, ()), hooks, strict=False)
        )
        kept = pairs[:1]
        for line, hook, kind in pairs:
            last_line, last_hook, last_kind = kept[-1]
            # Of a response's calls, only the first is sure to have been announced at once.
            if line > last_line and hook > last_hook and not kind == last_kind == "call":
                kept.append((line, hook, kind))
        return Alignment([line for line, _, _ in kept], [hook for _, hook, _ in kept])

    def _differ(self) -> bool:
        agree = self._agree
        # Queued prompts are written late, however many there are, so one on time settles it.
        if agree["prompt", True] or agree["reply", True]:
            return False
        # Before a resume, the same words may have been said with no hook to hear them.
        _, resumed = self._first_start
        kinds = ["call"] if resumed else _LEAD
        return sum(agree[kind, False] for kind in kinds) > max(1, agree["call", True])


def _landmark(signal: s.ActivitySignal) -> Landmark | None:
    if isinstance(signal, s.CallStarted):
        return "call", signal.agent_id, signal.id
    if type(signal) is s.CallEnded:
        return "result", signal.agent_id, signal.id
    if isinstance(signal, s.Prompted) and signal.text:
        return "prompt", signal.agent_id, signal.text
    if isinstance(signal, s.Said) and signal.role == "assistant" and signal.text:
        return "reply", signal.agent_id, signal.text
    if isinstance(signal, s.Stopped) and signal.reply:
        return "reply", signal.agent_id, signal.reply
    return None


def _distance(ts: datetime, times: list[datetime]) -> timedelta:
    return max(times[0] - ts, ts - times[-1], timedelta())
