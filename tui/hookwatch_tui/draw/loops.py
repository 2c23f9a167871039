"""A Stop loop, as two rows and in full."""

from __future__ import annotations

from hookwatch.output.text import count, money, one_line
from hookwatch.rows import StopLoop
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.figures import elapsed, gauge, timestamp
from hookwatch_tui.draw.hooks import short_command
from hookwatch_tui.draw.lines import Line, Page, dotted
from hookwatch_tui.draw.overview import Cells
from hookwatch_tui.theme import ACCENT, BAD, BOLD, GOOD, MUTED, PLAIN, WARN

_GAUGE_WIDTH = 8
_WIDTH_FOR_CALLS = 130


def loop_cells(loop: StopLoop, breaking: bool, width: int) -> Cells:
    blocks, cost = (count(loop.blocks, "block"), PLAIN), [(money(loop.cost_usd), PLAIN)]
    if loop.outcome != "running":
        text = dotted(blocks, ("its hook never passed", BAD))
        return Cells((f"✗ {loop.outcome}", f"{BOLD} {BAD}"), text, cost)
    style = BAD if loop.stuck else WARN
    cap: Line = [("escapes the cap", WARN) if loop.cap else ("no cap", MUTED)]
    # A tool call resets the count, and an empty gauge would look harmless.
    if loop.cap and loop.blocks_toward_cap and not loop.escapes_cap:
        bar = gauge(loop.blocks_toward_cap / loop.cap, _GAUGE_WIDTH, style)
        cap = [(f"{loop.blocks_toward_cap}/{loop.cap} ", style), *bar]
    calls = count(loop.tool_calls, "tool call")
    text = dotted(
        ("breaking", f"{BOLD} {GOOD}") if breaking else None,
        blocks,
        ("stuck", f"{BOLD} {BAD}") if loop.stuck else None,
        ("subagent", MUTED) if loop.agent_id else None,
        (calls, MUTED) if loop.tool_calls and width >= _WIDTH_FOR_CALLS else None,
    )
    state = (f"↻ {elapsed(loop.started_at)}", f"{BOLD} {style}")
    return Cells(state, [*text, ("  ", PLAIN), *cap], cost)


def reason_line(loop: StopLoop, width: int) -> Line:
    room = max(1, width * 2 // 5)
    hooks = one_line(short_command(", ".join(loop.hooks), room), room) or "a Stop hook"
    return [(hooks, ACCENT), (f"  {one_line(loop.last_reason)}", MUTED)]


def loop_page(loop: StopLoop) -> Page:
    blocks = f"{loop.blocks} since {timestamp(loop.started_at)}"
    if loop.cap is None:
        cap = "None: this client loops for as long as the hook blocks."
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
