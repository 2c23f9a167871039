"""A hook event, as a row and in full."""

from __future__ import annotations

from hookwatch.events import Event
from hookwatch.labels import PlaceNames, folder_name, tool_label, within
from hookwatch.output.text import one_line, short_id
from hookwatch.rows import Session
from hookwatch_doctor.findings import Explanation
from hookwatch_tui.draw.code import LABEL_WIDTH, field, json_page, tool_input
from hookwatch_tui.draw.columns import NARROW, PLACE, place_cell
from hookwatch_tui.draw.figures import clock, timestamp
from hookwatch_tui.draw.lines import BLANK, Line, Page, TableColumn, TableLayout, prose
from hookwatch_tui.state.periods import today
from hookwatch_tui.theme import ACCENT, BAD, BOLD, GOOD, INFO, MUTED, PLAIN, WARN

WIDE = 100
TABLE = TableLayout(
    TableColumn("time", lambda table: 15 if table >= WIDE else 8, min_table_width=NARROW),
    TableColumn("session", 8, min_table_width=120),
    PLACE,
    TableColumn("event", 18, min_table_width=NARROW),
    TableColumn("what", 10, grow=1),
)

_STYLES = {
    "Elicitation": WARN,
    "Interrupt": BAD,
    "Notification": WARN,
    "PermissionDenied": BAD,
    "PermissionRequest": WARN,
    "PostToolBatch": MUTED,
    "PostToolUse": MUTED,
    "PostToolUseFailure": BAD,
    "PreToolUse": INFO,
    "Stop": GOOD,
    "StopFailure": BAD,
    "SubagentStop": GOOD,
}


def event_row(event: Event, session: Session | None, places: PlaceNames, width: int) -> Line:
    local = event.ts.astimezone()
    day, time = f"{local:%b %d}", clock(local)
    when = f"{day} {time}" if width >= WIDE else time if local.date() == today() else day
    name = (one_line(event.event) or "unnamed", _STYLES.get(event.event or "", ACCENT))
    tool = tool_label(event.tool_name)
    place = place_cell(session, places, PLACE.min_width(width)) if session else None
    return TABLE.row(
        width,
        (when, MUTED),
        (short_id(event.session_id), MUTED),
        place or (folder_name(event.cwd), PLAIN),
        ("malformed", BAD) if event.fault else name,
        [
            ("↳ " if event.agent_id else "", MUTED),
            (f"{name[0]} " if width < NARROW and not tool else "", name[1]),
            (f"{tool} " if tool else "", BOLD),
            (within(event.cwd, one_line(event.summary or event.fault)), PLAIN),
        ],
    )


def event_page(event: Event, explained: Page | None = None) -> Page:
    page = [
        *field("time", timestamp(event.ts)),
        *field("id", event.id),
        *field("session", event.session_id),
        *field("subagent", event.agent_id),
        *field("folder", event.cwd),
        *field("fault", event.fault, BAD),
        *([*subheading("Your hooks"), *explained] if explained else []),
        *subheading("Payload"),
    ]
    match event.payload:
        case {"tool_input": input, **rest}:
            page += [*tool_input(input), *outcome_page(rest)]
        case {"prompt": str(text)} | {"last_assistant_message": str(text)} | {"message": str(text)}:
            page += prose(text)
        case str(text):
            page += prose(text)
        case payload:
            page += json_page(payload)
    return page


def outcome_page(payload: object) -> Page:
    """A tool's output or error, from its PostToolUse or PostToolUseFailure payload."""
    match payload:
        case {"error": str(error)}:
            body = prose(error, BAD)
        case {"tool_response": {"stdout": str(out), "stderr": str(errors)}}:
            streams = ((out.rstrip("\n"), PLAIN), (errors.rstrip("\n"), WARN))
            body = [line for text, style in streams if text for line in prose(text, style)]
        case {"tool_response": str(text) | {"file": {"content": str(text)}}}:
            body = prose(text)
        case {"tool_response": response}:
            body = json_page(response)
        case _:
            return []
    return [*subheading("Result"), *(body or prose("Nothing.", MUTED))]


def explanation_page(explanation: Explanation) -> Page:
    verdicts = {True: ("✓ matched", GOOD), False: ("– skipped", MUTED), None: ("? unsure", WARN)}
    under = (" " * LABEL_WIDTH, PLAIN)
    page: Page = []
    for hook in explanation.hooks:
        verdict, style = verdicts[hook.matched]
        where = " in ".join(filter(None, [hook.entry, hook.file]))
        page += prose(hook.hook, BOLD, (verdict.ljust(LABEL_WIDTH), style))
        for text, style in ((where, MUTED), (hook.why, PLAIN), (hook.did, PLAIN)):
            page += prose(text, style, under) if text else []
    if not explanation.hooks and not explanation.notes:
        page += prose("No hook of yours is configured for this event.", MUTED)
    page += field("decision", explanation.decision)
    page += [line for text in explanation.claude_saw for line in field("Claude saw", text)]
    return page + [line for note in explanation.notes for line in field("note", note, MUTED)]


def subheading(title: str) -> Page:
    return [BLANK, *prose(title, f"{BOLD} {INFO}")]
