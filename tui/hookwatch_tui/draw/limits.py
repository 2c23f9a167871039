"""The use of a subscription's limits, for the status line and in full."""

from __future__ import annotations

from datetime import datetime

from hookwatch.labels import folder_name, place_name
from hookwatch.live import LimitUse, Spender
from hookwatch.output.text import money, one_line, short_id
from hookwatch_tui.draw.code import field
from hookwatch_tui.draw.figures import age, gauge
from hookwatch_tui.draw.lines import BLANK, Line, Page, Paragraph, dotted, prose
from hookwatch_tui.state.live_state import LiveState
from hookwatch_tui.state.periods import now, today
from hookwatch_tui.theme import BAD, BOLD, INFO, MUTED, PLAIN, WARN

_SHORT = {"five_hour": "5h", "seven_day": "week"}
_LONG = {"five_hour": "5-hour limit", "seven_day": "Weekly limit"}


def limits_line(limits: list[LimitUse], *, brief: bool) -> Line:
    """Such as `5h 82% runs out 15:10 · week 31% · 2m ago`. `brief` has `!` for the warning."""
    parts = []
    for limit in limits:
        warning = ""
        if limit.runs_out_at and limit.used_percent < 100:
            warning = "!" if brief else f" runs out {_when(limit.runs_out_at)}"
        text = f"{_SHORT[limit.period]} {limit.used_percent:.0f}%{warning}"
        parts.append((text, f"{BOLD} {_style(limit)}"))
    return dotted(*parts, (_ago(min(limit.read_at for limit in limits)), MUTED)) if limits else []


def limits_page(limits: list[LimitUse], live: LiveState) -> Page:
    page: Page = []
    for limit in limits:
        bar = gauge(limit.used_percent / 100, 16, _style(limit) or INFO)
        title = (f"{_LONG[limit.period]}  ", BOLD)
        runs_out = limit.runs_out_at and f"{_when(limit.runs_out_at)}, at the present pace"
        page += [
            Paragraph([title, *bar, (f" {limit.used_percent:.0f}%", _style(limit))]),
            *field("read", _ago(limit.read_at)),
            *field("resets", limit.resets_at and _when(limit.resets_at)),
            *field("runs out", runs_out, WARN),
            *field("spent most", "\n".join(_spender(one, live) for one in limit.spenders) or None),
            BLANK,
        ]
    return [*page, *prose("Spending is at API prices; the plan's own weights aren't known.", MUTED)]


def _spender(spender: Spender, live: LiveState) -> str:
    session = live.session(spender.session_id)
    place = place_name(session) if session else folder_name(spender.project)
    about = one_line(spender.title, 60) or short_id(spender.session_id)
    return f"{money(spender.cost_usd):>7}  {place}  {about}"


def _style(limit: LimitUse) -> str:
    return BAD if limit.used_percent >= 100 else WARN if limit.runs_out_at else PLAIN


def _ago(moment: datetime) -> str:
    return "just now" if (elapsed := age(moment)) == "now" else f"{elapsed} ago"


def _when(moment: datetime) -> str:
    """A forecast from an old reading can lie in the past."""
    if moment <= now():
        return "soon"
    local = moment.astimezone()
    return f"{local:%H:%M}" if local.date() == today() else f"{local:%a %H:%M}"
