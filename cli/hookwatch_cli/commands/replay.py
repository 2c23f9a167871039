"""`hookwatch replay`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.claude.outputs import describe
from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, duration, one_line, printable
from hookwatch_cli.shared.options import open_client, refuse_socket
from hookwatch_cli.shared.output import write

if TYPE_CHECKING:
    from hookwatch_doctor.replay import Plan, Replayed

SHOWN_CHARACTERS = 4000
VERDICTS = {"block": "blocked", "defer": "deferred", "ask": "asked", "allow": "allowed"}


@click.command("replay")
@click.argument("event_id", required=False)
@click.option("--command", "own", metavar="CMD", help="Run this in place of the configured hooks.")
@click.option("--last", type=click.IntRange(1, 100_000), metavar="N", help="The last N events…")
@click.option(
    "--event",
    type=click.Choice(list(CONTRACTS), case_sensitive=False),
    metavar="EVENT",
    help="…of this kind, such as PreToolUse.",
)
@click.option("--tool", help="With --last: only calls of this tool.")
@click.option("--session", help="With --last: only this session, by its id or a prefix.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="For --command. The default is Claude Code's for that event.",
)
@click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each event.")
def command(
    event_id: str | None,
    own: str | None,
    last: int | None,
    event: str | None,
    tool: str | None,
    session: str | None,
    timeout: float | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Run your hooks, or a new one, on recorded events.

    Command hooks get the stdin, folder, variables and timeout that Claude Code gave them. They
    really run, side effects included, so replay names them and asks first. Nothing is recorded.

    \b
    Examples:
      hookwatch replay 18d46a3c52f1b0c4a91e07d2
      hookwatch replay --last 1 --event Stop
      hookwatch replay --last 200 --event PreToolUse --tool Bash --command ~/gate.sh
    """
    from hookwatch_doctor.replay import plan_replay, replay
    from hookwatch_doctor.run_history import RunHistory
    from hookwatch_doctor.settings.discovery import discover

    refuse_socket()
    if (last or event or tool or session) if event_id else not (last and event):
        raise click.UsageError("give an EVENT_ID, or --last N with --event EVENT.")
    if own is not None and not own.strip():
        raise click.UsageError("--command is empty.")
    if timeout and own is None:
        raise click.UsageError("--timeout goes with --command; configured hooks have their own.")
    client = open_client()
    history, setup_of = RunHistory(client), cache(discover)
    if event_id:
        events = [client.event(event_id.strip())]
    else:
        found = client.events(
            event=event or (), tool=tool or (), session=session, last=last or 0, follow=False
        )
        events = [recorded for recorded in found if not recorded.fault]
        if not events:
            raise HookwatchError(f"no such {event} event is recorded")
    plans = [
        plan_replay(recorded, setup_of(history.project_of(recorded) or Path.cwd()), own, timeout)
        for recorded in events
    ]
    _confirm(plans, yes=yes)

    verdicts: Counter[str] = Counter()
    for replayed in map(replay, plans):
        verdicts[_verdict(replayed)] += 1
        if as_json:
            write([json.dumps(_as_json(replayed)), "\n"])
        else:
            lines = _in_full(replayed) if len(plans) == 1 else _in_brief(replayed)
            write(f"{line}\n" for line in lines)
    if len(plans) > 1 and not as_json:
        others = "".join(
            f", {n} {verdict}" for verdict, n in verdicts.items() if verdict != "blocked"
        )
        write([f"\nOf {count(len(plans), 'event')}: {verdicts['blocked']} blocked{others}.\n"])


def _confirm(plans: list[Plan], *, yes: bool) -> None:
    for note, times in Counter(note for plan in plans for note in plan.notes).items():
        where = f" ({count(times, 'event')})" if len(plans) > 1 else ""
        click.echo(one_line(note, 600) + where, err=True)
    runs = Counter((hook.text, plan.setup.project) for plan in plans for hook in plan.hooks)
    if not runs:
        return
    for (text, project), times in runs.items():
        click.echo(printable(f"To run {count(times, 'time')} for {project}: {text}"), err=True)
    if yes:
        return
    click.echo("Run them for real, side effects included? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        click.echo(err=True)
    if answer.strip().lower() not in ("y", "yes"):
        raise HookwatchError("nothing was run; --yes skips the question")


def _verdict(replayed: Replayed) -> str:
    outcome = replayed.outcome
    if (
        outcome.decision == "block"
        and CONTRACTS[replayed.plan.event.event or ""].block == "feedback"
    ):
        return "feedback"
    if outcome.halts or outcome.decision:
        return "ended the turn" if outcome.halts else VERDICTS[outcome.decision or ""]
    if any(run.effect.error for run in replayed.runs):
        return "hook error"
    return "passed" if replayed.runs else "no hook"


def _in_brief(replayed: Replayed) -> Iterator[str]:
    event = replayed.plan.event
    seconds = max((run.seconds for run in replayed.runs), default=None)
    codes = ",".join(
        str("timeout" if run.exit_code is None else run.exit_code) for run in replayed.runs
    )
    took = f"{duration(seconds):>6}  exit {codes or '–'}"
    yield f"{event.id}  {_verdict(replayed):10} {took}  {one_line(event.summary, 80)}"
    remarks = [replayed.outcome.reason]
    remarks += [text for run in replayed.runs for text in (run.effect.error, *run.effect.ignored)]
    yield from (f"{'':26}{one_line(remark)}" for remark in remarks if remark)


def _in_full(replayed: Replayed) -> Iterator[str]:
    event = replayed.plan.event
    name = event.event or ""
    yield one_line(f"{event.id} {name} {event.summary or ''}")
    for run in replayed.runs:
        ended = "timed out" if run.exit_code is None else f"exit {run.exit_code}"
        yield from ("", one_line(run.hook.text, 500), f"  {ended} after {duration(run.seconds)}")
        for label, text in (("stdout", run.stdout), ("stderr", run.stderr)):
            shown = printable(text[:SHOWN_CHARACTERS]).rstrip("\n") + "…" * (
                len(text) > SHOWN_CHARACTERS
            )
            yield from (f"  {label}: {line}" for line in shown.split("\n") if text)
        yield f"  Alone: {one_line(describe(name, run.effect), 600)}"
    if not replayed.runs:
        yield f"No command hook of yours matches. `hookwatch explain {event.id}` says why."
        return
    yield from ("", f"Result: {one_line(describe(name, replayed.outcome), 600)}")
    decisions = {run.effect.decision for run in replayed.runs} - {None}
    if len(decisions) > 1:
        yield "The hooks disagree, and deny wins over defer, defer over ask, and ask over allow."


def _as_json(replayed: Replayed) -> dict[str, object]:
    event = replayed.plan.event
    name = event.event or ""
    return {
        "event_id": event.id,
        "event": name,
        "summary": event.summary,
        "verdict": _verdict(replayed),
        "result": describe(name, replayed.outcome),
        "notes": replayed.plan.notes,
        "runs": [
            {
                "command": run.hook.text,
                "duration_ms": round(run.seconds * 1000),
                "exit_code": run.exit_code,
                "stdout": run.stdout,
                "stderr": run.stderr,
                "result": describe(name, run.effect),
            }
            for run in replayed.runs
        ],
    }
