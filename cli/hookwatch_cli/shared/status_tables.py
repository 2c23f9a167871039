"""The tables of `hookwatch status`: pending prompts, Stop loops, live sessions and limits."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from hookwatch.labels import PlaceNames, kind_label, request, session_label, within
from hookwatch.live import LimitUse, Status
from hookwatch.output.tables import TextColumn, fitted_table
from hookwatch.output.text import count, duration, money, one_line, short_id
from hookwatch.resume import start_folder
from hookwatch.rows import Permission, Session, StopLoop

SESSION_ID_LENGTH = 8
# A prompt's id starts with its time. Ten digits fix that to 17 ms, so the short id of a prompt
# that has been answered won't match the next one.
PROMPT_ID_LENGTH = 10

# In a narrower terminal, the last column of a table gets a line of its own.
NARROW = 60

_PERIODS = {"five_hour": "5-hour", "seven_day": "weekly"}
_PROMPT_DROP_ORDER = ("kind", "session", "wait", "client")
_RIGHT_ALIGNED = ("wait", "for", "cost", "blocks")
_NEVER_CUT = ("id", "session", "where")


def status_tables(
    status: Status, sessions: Mapping[str, Session], width: int | None
) -> Iterator[str]:
    """`sessions` has the session of every prompt and loop, including ones that have ended."""
    now = datetime.now(UTC)
    short = short_ids(sessions, SESSION_ID_LENGTH)
    names, place_width = PlaceNames(sessions.values()), max(18, width // 3) if width else 300
    places = {id: names.fit(session, place_width) for id, session in sessions.items()}
    clients = {id: session.client for id, session in sessions.items()}
    several_clients = len(set(clients.values())) > 1

    def labels(session_id: str) -> dict[str, str | None]:
        client = {"client": clients.get(session_id)} if several_clients else {}
        return {"session": short.get(session_id), "where": places.get(session_id), **client}

    def since(ts: datetime) -> str:
        return duration(int((now - ts).total_seconds()))

    if status.pending:
        prompt_ids = short_ids([row.id for row in status.pending], PROMPT_ID_LENGTH)
        prompts = [
            {
                "id": prompt_ids[row.id],
                **labels(row.session_id),
                "wait": since(row.asked_at),
                "kind": row.kind,
                "asks": _asks(row, sessions.get(row.session_id)),
            }
            for row in status.pending
        ]
        table = _table("Waiting for you", prompts, width, _PROMPT_DROP_ORDER, min_width=30)
        yield table + "".join(
            f"{prompt_ids[row.id]} resumes with: {one_line(row.resume_command, 2000)}\n"
            for row in status.pending
            if row.resume_command
        )
    if status.loops or status.flagged_loops:
        loops = [
            {
                **labels(loop.session_id),
                "blocks": str(loop.blocks),
                "state": _loop_state(loop),
                "cost": money(loop.cost_usd),
                "hook": ", ".join(loop.hooks),
                "reason": loop.last_reason,
            }
            for loop in (*status.loops, *status.flagged_loops)
        ]
        yield _table("Stop loops", loops, width, ("hook", "blocks", "cost", "reason", "client"))
    if status.sessions:
        live = [
            {
                **labels(row.session_id),
                "state": session_label(row),
                "for": since(row.state_since),
                "cost": money(row.cost_usd),
                "title": f"{row.teammate}: {row.title or ''}" if row.teammate else row.title,
                "activity": _activity(row),
            }
            for row in _teams_together(status.sessions)
        ]
        yield _table(
            "Sessions", live, width, ("title", "cost", "for", "activity", "client")
        ) + "".join(
            f"{short[row.session_id]} runs in the background: {one_line(row.attach_command)}\n"
            for row in status.sessions
            if row.attach_command
        )
    elif all(problem.severity != "error" for problem in status.daemon.problems):
        yield "No live sessions.\n"
    if status.limits:
        yield "Plan limits\n" + "".join(
            f"{line}\n" for one in status.limits for line in _limit_lines(one, places, now, width)
        )


def short_ids(ids: Collection[str], length: int) -> dict[str, str]:
    """Each id's shortest prefix, of at least `length` characters, that no other id has."""
    uses = Counter(id[:end].lower() for id in ids for end in range(length, len(id) + 1))
    return {
        id: next((id[:end] for end in range(length, len(id)) if uses[id[:end].lower()] == 1), id)
        for id in ids
    }


def _teams_together(sessions: Sequence[Session]) -> list[Session]:
    groups: dict[str, list[Session]] = {}
    for session in sessions:
        groups.setdefault(session.team or session.session_id, []).append(session)
    return [session for group in groups.values() for session in group]


def _asks(prompt: Permission, session: Session | None) -> str:
    folder = start_folder(session) if session else None
    return f"{kind_label(prompt)}: {within(folder, request(prompt))}"


def _activity(session: Session) -> str | None:
    shells = session.background_shells
    running = f"{count(shells, 'background shell')} running" if shells else None
    activity = within(start_folder(session), session.activity or "")
    return session.error or activity or running or session.last_reply


def _loop_state(loop: StopLoop) -> str:
    if loop.outcome != "running":
        return loop.outcome
    return "stuck" if loop.stuck else "escapes cap" if loop.escapes_cap else "running"


def _limit_lines(
    limit: LimitUse, places: Mapping[str, str], now: datetime, width: int | None
) -> Iterator[str]:
    def gap(ts: datetime) -> str:
        return duration(int(abs((ts - now).total_seconds())))

    room = max(20, width or 200)
    use = (
        f"{_PERIODS[limit.period]:6} {limit.used_percent:3.0f}% used, read {gap(limit.read_at)} ago"
    )
    resets = f", resets in {gap(limit.resets_at)}" if limit.resets_at else ""
    yield from textwrap.wrap(use + resets, room, subsequent_indent="  ")
    if limit.runs_out_at and limit.used_percent < 100:
        when = f"in {gap(limit.runs_out_at)}" if limit.runs_out_at > now else "about now"
        warning = f"  At this pace it runs out {when}, before the reset."
        yield from textwrap.wrap(warning, room, subsequent_indent="  ")
    for spender in limit.spenders:
        figures = f"  {short_id(spender.session_id)} {money(spender.cost_usd):>7}  "
        name = f"{places.get(spender.session_id, '')} {spender.title or ''}"
        yield figures + one_line(name, max(8, room - len(figures)))


def _table(
    title: str,
    rows: Sequence[Mapping[str, str | None]],
    width: int | None,
    drop_order: Sequence[str],
    min_width: int = 16,
) -> str:
    columns = {
        name: TextColumn(
            name,
            [one_line(row[name]) for row in rows],
            numeric=name in _RIGHT_ALIGNED,
            uncut=name in _NEVER_CUT,
        )
        for name in rows[0]
    }
    if width is None or width >= NARROW:
        return f"{title}\n{fitted_table(columns, width, drop_order, min_width=min_width)}"
    _, last = columns.popitem()
    heading, rule, *lines = fitted_table(columns, width, drop_order).splitlines(keepends=True)
    below = (f"  {one_line(text, max(8, width - 2))}\n" if text else "" for text in last.cells)
    return "".join(
        [f"{title}\n", heading, rule, *(a + b for a, b in zip(lines, below, strict=True))]
    )
