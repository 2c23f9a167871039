"""The lines above and below every screen: trouble, today's totals and the daemon's health."""

from __future__ import annotations

from hookwatch.output.text import count, duration, money
from hookwatch_tui.draw.figures import compact
from hookwatch_tui.draw.lines import Line, Page, Span, dotted, prose, spread, width_of
from hookwatch_tui.state.live_state import LiveState, Today
from hookwatch_tui.theme import BAD, BOLD, GOOD, MUTED, PLAIN, WARN


def trouble(present: LiveState) -> Page:
    if present.outage is not None:
        stale = " This is the last known state." if present.status else ""
        text = f"Disconnected: {present.outage.rstrip('.')}.{stale}"
        return prose(text, f"{BOLD} {BAD}", ("✗ ", BAD))
    page: Page = []
    for problem in present.status.daemon.problems if present.status else ():
        mark, style = ("✗ ", BAD) if problem.severity == "error" else ("! ", WARN)
        page += prose(f"{problem.message} → {problem.fix}", style, (mark, style))
    return page


def status_line(present: LiveState, remote: bool, width: int) -> Line:
    health = _health(present, remote)
    totals = _totals(present.today) if present.today else []
    while totals and width_of(dotted(*totals)) + width_of(health) + 8 > width:
        totals.pop()
    return spread([("Today ", MUTED), *dotted(*totals)] if totals else [], health, width)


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


def _health(present: LiveState, remote: bool) -> Line:
    if present.outage is not None:
        return [("✗ disconnected", f"{BOLD} {BAD}")]
    if present.status is None:
        return [("○ connecting…", MUTED)]
    daemon = present.status.daemon
    failing = any(problem.severity == "error" for problem in daemon.problems)
    refused = sum(daemon.refused.values())
    return dotted(
        ("✗ not recording", f"{BOLD} {BAD}") if failing else ("● daemon ok", GOOD),
        (daemon.host, PLAIN) if remote else None,
        (f"{daemon.backlog:,} queued", WARN) if daemon.backlog >= 100 else None,
        (f"{refused:,} refused", WARN) if refused else None,
        (f"control {'on' if daemon.control else 'off'}", MUTED),
    )
