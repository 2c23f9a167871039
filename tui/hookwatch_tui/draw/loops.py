"""A Stop loop, as two rows and in full."""

from __future__ import annotations

from hookwatch.output.text import count, money, one_line
from hookwatch.rows import Session, StopLoop
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.columns import COST, PROJECT, STATE, TITLE
from hookwatch_tui.draw.figures import elapsed, gauge, timestamp
from hookwatch_tui.draw.hooks import short_command
from hookwatch_tui.draw.lines import GAP, Line, Page, TableColumn, TableLayout, dotted, fit
from hookwatch_tui.draw.sessions import project_name, short_id
from hookwatch_tui.theme import ACCENT, BAD, BOLD, GOOD, MUTED, PLAIN, WARN

TABLE = TableLayout(
    STATE, PROJECT, TITLE, TableColumn("cap", 13), TableColumn("blocks", 20, grow=1), COST
)
_ROOMY = 130


def loop_row(loop: StopLoop, session: Session | None, breaking: bool, width: int) -> Line:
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
        (project_name(session) if session else short_id(loop.session_id), BOLD),
        (one_line(session.title if session else None), PLAIN),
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
    indent = STATE.min_width(width) + GAP
    room = max(1, (width - indent) * 2 // 5)
    hooks = one_line(short_command(", ".join(loop.hooks), room), room) or "a Stop hook"
    reason = one_line(loop.last_reason)
    return fit([(" " * indent, PLAIN), (hooks, ACCENT), (f"  {reason}", MUTED)], width)


def loop_page(loop: StopLoop) -> Page:
    blocks = f"{loop.blocks} since {timestamp(loop.started_at)}"
    if loop.cap is None:
        cap = "This Claude Code has none: it loops for as long as the hook blocks."
    elif loop.escapes_cap:
        cap = f"Tool calls between blocks reset Claude Code's count toward {loop.cap}."
    else:
        cap = f"{loop.blocks_toward_cap} of the {loop.cap} blocks in a row that Claude Code allows."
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
