"""An alert, and the text for each kind. Rows are already masked."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from hookwatch.labels import place_name
from hookwatch.output.text import count, duration, money, one_line
from hookwatch.rows import Agent, Permission, Session, StopLoop, Turn

Subject = Permission | StopLoop | Turn | Agent

_WAITS_FOR = {
    "permission": "needs permission",
    "question": "has a question",
    "plan": "has a plan to approve",
    "elicitation": "needs input",
    "deferred": "deferred a call",
}
_LOOP_ENDS = {
    "capped": "stopped without passing its Stop hook: the loop was capped",
    "broken": "stopped without passing its Stop hook: the loop was broken",
}


@dataclass(frozen=True, slots=True)
class Alert:
    """Users' commands get this as JSON."""

    kind: str
    title: str
    message: str
    ts: datetime
    session_id: str
    project: str | None
    session_title: str | None
    # The id of the permission, loop, turn or subagent.
    id: str
    tmux_pane: str | None
    branch: str | None = None
    worktree: str | None = None
    # On `long_turn`, the turn's prompt and the agent's last reply, as Markdown.
    prompt: str | None = None
    reply: str | None = None


def subject_id(row: Subject) -> str:
    return row.agent_id if isinstance(row, Agent) else row.id


def build_alert(kind: str, row: Subject, session: Session, now: datetime) -> Alert:
    headline, detail = _headline_and_detail(kind, row)
    prompt, reply = None, None
    if kind == "long_turn" and isinstance(row, Turn):
        prompt, reply = row.prompt, session.last_reply
    if reply:
        from hookwatch.output.markdown import plain_text

        detail = " → ".join(filter(None, [one_line(detail, 80), plain_text(reply)]))
    return Alert(
        kind=kind,
        title=f"{place_name(session)} {headline}",
        message=one_line(detail or session.title or headline, 300),
        ts=now,
        session_id=session.session_id,
        project=session.project,
        session_title=session.title,
        id=subject_id(row),
        tmux_pane=session.tmux_pane,
        branch=session.branch,
        worktree=session.worktree,
        prompt=prompt,
        reply=reply,
    )


def _headline_and_detail(kind: str, row: Subject) -> tuple[str, str | None]:
    match row:
        case Permission() if kind == "denied":
            return "was denied, with nobody to ask", row.summary or row.tool_name
        case Permission():
            return _WAITS_FOR[row.kind], row.summary or row.tool_name
        case StopLoop():
            spent = f", {money(row.cost_usd)}" if row.cost_usd else ""
            by = f" by {', '.join(row.hooks)}" if row.hooks else ""
            reason = f": {row.last_reason}" if row.last_reason else ""
            headline = _LOOP_ENDS.get(row.outcome, "is stuck in a Stop loop")
            return headline, f"{row.blocks} blocks{by}{spent}{reason}"
        case Turn(ended_at=datetime() as ended) if kind == "long_turn":
            took = max(1, (ended - row.started_at).total_seconds())
            shells = row.background_shells
            running = f", with {count(shells, 'background shell')} still running" if shells else ""
            return f"finished after {duration(took)}{running}", row.prompt
        case Agent():
            return "lost a subagent to an API error", row.error
        case _:
            return "stopped on an API error", row.error
