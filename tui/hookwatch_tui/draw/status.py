"""The banner above every screen and the status line below it."""

from __future__ import annotations

from hookwatch.output.text import count, duration, money
from hookwatch_tui.draw.columns import NARROW
from hookwatch_tui.draw.figures import compact, gauge
from hookwatch_tui.draw.hints import hint
from hookwatch_tui.draw.limits import limits_line
from hookwatch_tui.draw.lines import (
    Line,
    Page,
    Paragraph,
    Span,
    dotted,
    prose,
    spread,
    width_of,
    wrap,
)
from hookwatch_tui.state.app_state import AppState, StatusMessage
from hookwatch_tui.state.live_state import LiveState, Today
from hookwatch_tui.theme import BAD, BOLD, GOOD, INFO, MUTED, PLAIN, WARN

MAX_NOTICE_LINES = 4
_HEALTHY = ("● daemon ok", GOOD)


def notice_lines(notice: StatusMessage | None, width: int) -> list[Line]:
    if notice is None:
        return []
    mark = {GOOD: "✓ ", BAD: "✗ "}.get(notice.style, "! ")
    return wrap(prose(notice.text, notice.style, (mark, notice.style)), width)[:MAX_NOTICE_LINES]


def setup_banner(state: AppState, tab: str) -> Page:
    if (progress := state.importing) is not None:
        done = progress.done_bytes / progress.total_bytes if progress.total_bytes else 0
        figures = f" {done:.0%} · {count(progress.sessions, 'session')}"
        return [Paragraph([("Importing ", INFO), *gauge(done, 24, INFO), (figures, MUTED)])]
    if tab == "overview" and state.installed is False and state.live.sessions:
        text = "hookwatch is not installed in Claude Code. `i` installs it."
        return [Paragraph(hint(text, WARN))]
    if tab == "overview" and state.unimported:
        text = "Press `I` to import past sessions."
        return [Paragraph(hint(text, PLAIN))]
    return []


def problem_banner(live: LiveState) -> Page:
    if live.outage is not None:
        stale = " This is the last known state." if live.status else ""
        text = f"Disconnected: {live.outage.rstrip('.')}.{stale}"
        return prose(text, f"{BOLD} {BAD}", ("✗ ", BAD))
    page: Page = []
    for problem in live.status.daemon.problems if live.status else ():
        mark, style = ("✗ ", BAD) if problem.severity == "error" else ("! ", WARN)
        page += prose(f"{problem.message} → {problem.fix}", style, (mark, style))
    return page


def status_line(live: LiveState, remote: bool, width: int) -> Line:
    """When it is too long, the totals are dropped first, then the details of the health."""
    health, readings = _health(live, remote), live.status.limits if live.status else []
    limits = limits_line(readings, brief=False)
    if width < NARROW or width_of(limits) + width_of(health) >= width:
        # A healthy daemon needs no more than its dot.
        health = [("●", GOOD)] if health[0] == _HEALTHY else health[:1]
    if width_of(limits) + width_of(health) >= width:
        limits = limits_line(readings, brief=True)
    start = [*limits, ("   Today " if limits else "Today ", MUTED)]
    totals = _totals(live.today) if live.today else []
    while totals and width_of([*start, *dotted(*totals), *health]) + 2 > width:
        totals.pop()
    return spread([*start, *dotted(*totals)] if totals else limits, health, width)


def _totals(today: Today) -> list[Span]:
    cost = money(today.cost_usd or (None if today.unpriced else 0))
    totals = [
        (f"{cost}{'+ (incomplete)' if today.unpriced else ' est.'}", BOLD),
        (count(today.sessions, "session"), PLAIN),
        (count(today.tool_calls, "tool call"), PLAIN),
    ]
    if today.tokens:
        totals.append((f"{compact(today.tokens)} tokens", PLAIN))
    if today.waited_ms:
        totals.append((f"kept waiting {duration(today.waited_ms / 1000)}", PLAIN))
    return totals


def _health(live: LiveState, remote: bool) -> Line:
    if live.outage is not None:
        return [("✗ disconnected", f"{BOLD} {BAD}")]
    if live.status is None:
        return [("○ connecting…", MUTED)]
    daemon = live.status.daemon
    failing = any(problem.severity == "error" for problem in daemon.problems)
    refused = sum(daemon.refused.values())
    return dotted(
        ("✗ not recording", f"{BOLD} {BAD}") if failing else _HEALTHY,
        (daemon.host, PLAIN) if remote else None,
        (f"{daemon.backlog:,} queued", WARN) if daemon.backlog >= 100 else None,
        (f"{refused:,} refused", WARN) if refused else None,
        (f"control {'on' if daemon.control else 'off'}", MUTED),
    )
