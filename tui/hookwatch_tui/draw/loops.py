"""A Stop loop, as two rows and in full."""

from __future__ import annotations

from hookwatch.rows import StopLoop
from hookwatch.text import count, money, one_line
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.figures import elapsed, gauge, timestamp
from hookwatch_tui.draw.lines import Column, Line, Page, Table, dotted, fit, tail
from hookwatch_tui.theme import ACCENT, BAD, BOLD, GOOD, MUTED, PLAIN, WARN

TABLE = Table(
    Column("time", 9),
    Column("project", 11),
    Column("cap", 13),
    Column("blocks", 20, grow=1),
    Column("cost", 7, right=True),
)
_UNDER_PROJECT = 11
_ROOMY = 100


def loop_row(loop: StopLoop, project: str, breaking: bool, width: int) -> Line:
    style = BAD if loop.stuck else WARN
    cap: Line = [("no cap", MUTED)]
    if loop.cap:
        figure = f" {loop.blocks_toward_cap}/{loop.cap}"
        cap = [
            *gauge(loop.blocks_toward_cap / loop.cap, 13 - len(figure) - 1, style),
            (figure, style),
        ]
    return TABLE.row(
        width,
        (f"↻ {elapsed(loop.started_at, loop.ended_at)}", f"{BOLD} {style}"),
        (project, BOLD),
        cap,
        dotted(
            ("breaking", f"{BOLD} {GOOD}") if breaking else None,
            (count(loop.blocks, "block"), PLAIN),
            ("stuck", f"{BOLD} {BAD}") if loop.stuck else None,
            ("escapes the cap", WARN) if loop.escapes_cap else None,
            ("subagent", MUTED) if loop.agent_id else None,
            (count(loop.tool_calls, "tool call"), MUTED)
            if loop.tool_calls and width >= _ROOMY
            else None,
        ),
        (money(loop.cost_usd), PLAIN),
    )


def reason_row(loop: StopLoop, width: int) -> Line:
    hooks = one_line(", ".join(loop.hooks), 400) or "a Stop hook"
    hooks = tail(hooks, (width - _UNDER_PROJECT) * 2 // 5)
    reason = one_line(loop.last_reason)
    line = [(" " * _UNDER_PROJECT, PLAIN), (hooks, ACCENT), (f"  {reason}", MUTED)]
    return fit(line, width)


def loop_page(loop: StopLoop) -> Page:
    blocks = f"{loop.blocks} since {timestamp(loop.started_at)}"
    if loop.cap is None:
        cap = "This client has none: it loops for as long as the hook blocks."
    elif loop.escapes_cap:
        cap = f"Tool calls between blocks reset the client's count toward {loop.cap}."
    else:
        cap = f"{loop.blocks_toward_cap} of the {loop.cap} blocks in a row that the client allows."
    spent = (
        f"{money(loop.cost_usd)} and {count(loop.tool_calls, 'tool call')} since the first block"
    )
    earlier = [reason for reason in reversed(loop.reasons) if reason != loop.last_reason]
    return [
        *field("hook", "\n".join(loop.hooks) or None, ACCENT),
        *field("reason", loop.last_reason),
        *field("blocks", blocks),
        *field("stuck", "No new work between the last three blocks." if loop.stuck else None, BAD),
        *field("cap", cap),
        *field("spent", spent),
        *field("outcome", None if loop.outcome == "running" else loop.outcome),
        *field("earlier", "\n".join(earlier) or None, MUTED),
    ]
