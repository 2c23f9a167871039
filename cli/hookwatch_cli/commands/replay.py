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
from hookwatch.clients import CLAUDE_CODE
from hookwatch.errors import HookwatchError
from hookwatch.output.text import count, duration, one_line, printable
from hookwatch_cli.shared.options import (
    open_client,
    plugin_dir_option,
    project_option,
    refuse_socket,
)
from hookwatch_cli.shared.output import write

if TYPE_CHECKING:
    from hookwatch_doctor.replay import Replay
    from hookwatch_doctor.running.verdict import DecisionName, Verdict

VERDICTS = {
    "none": "passed",
    "allow": "allowed",
    "ask": "asked",
    "deny": "blocked",
    "block": "blocked",
    "defer": "deferred",
    "stop": "ended the turn",
}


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
@project_option
@plugin_dir_option
@click.option(
    "--check",
    is_flag=True,
    help="Exit 1 if a verdict differs from the recorded one, or a hook fails.",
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
    project: Path | None,
    plugin_dirs: tuple[Path, ...],
    check: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Run your hooks, or a new one, on recorded events.

    Command hooks get the stdin, folder, variables and timeout that Claude Code gave them. They
    really run, side effects included, so replay names them and asks first. Nothing is recorded.

    \b
    Examples:
      hookwatch replay 18d46a3c52f1b0c4a91e07d2
      hookwatch replay --last 200 --event PreToolUse --check --yes
      hookwatch replay --last 200 --event PreToolUse --tool Bash --command ~/gate.sh
    """
    from hookwatch_doctor.recorded import RecordedEvent
    from hookwatch_doctor.replay import plan_replay
    from hookwatch_doctor.run_history import RunHistory
    from hookwatch_doctor.running.runner import run_hooks
    from hookwatch_doctor.settings.discovery import discover

    refuse_socket()
    if (last or event or tool or session) if event_id else not (last and event):
        raise click.UsageError("give an EVENT_ID, or --last N with --event EVENT.")
    if own is not None and not own.strip():
        raise click.UsageError("--command is empty.")
    if timeout and own is None:
        raise click.UsageError("--timeout goes with --command; configured hooks have their own.")
    client = open_client()
    history = RunHistory(client)
    setup_of = cache(lambda folder: discover(folder, None, plugin_dirs))
    if event_id:
        events = [client.event(event_id.strip())]
    else:
        found = client.events(
            event=event or (), tool=tool or (), session=session, last=last or 0, follow=False
        )
        events = [one for one in found if not one.fault and one.client == CLAUDE_CODE]
        if not events:
            raise HookwatchError(f"no such {event} event of Claude Code is recorded")
    replays = [
        plan_replay(recorded, setup_of(project or recorded.project or Path.cwd()), own, timeout)
        for recorded in (RecordedEvent(history, found) for found in events)
    ]
    _confirm(replays, yes=yes)

    verdicts: Counter[str] = Counter()
    differences, failures = 0, 0
    for replay in replays:
        verdict = run_hooks(replay.plan)
        verdicts[_word(replay, verdict)] += 1
        differences += bool(replay.differs(verdict))
        failures += any(run.failure for run in verdict.runs)
        if as_json:
            write([json.dumps(_as_json(replay, verdict)), "\n"])
        else:
            show = _in_full if len(replays) == 1 else _in_brief
            write(f"{line}\n" for line in show(replay, verdict))
    if len(replays) > 1 and not as_json:
        others = "".join(f", {n} {word}" for word, n in verdicts.items() if word != "blocked")
        changed = f"{count(differences, 'verdict')} changed.\n" if differences else ""
        total = f"Of {count(len(replays), 'event')}: {verdicts['blocked']} blocked{others}.\n"
        write(["\n", changed, total])
    if check and (unknown := sum(replay.recorded.decision is None for replay in replays)):
        click.echo(f"The record lacks the exact verdict of {count(unknown, 'event')}.", err=True)
    if check and (differences or failures):
        failed = f"a hook failed on {count(failures, 'event')}"
        raise HookwatchError(f"{count(differences, 'verdict')} changed, and {failed}")


def _confirm(replays: list[Replay], *, yes: bool) -> None:
    for note, times in Counter(note for replay in replays for note in replay.notes).items():
        where = f" ({count(times, 'event')})" if len(replays) > 1 else ""
        click.echo(one_line(note, 600) + where, err=True)
    plans = [replay.plan for replay in replays]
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


def _word(replay: Replay, verdict: Verdict) -> str:
    if verdict.decision != "none":
        return _decision_word(replay, verdict.decision)
    if any(run.effect.error for run in verdict.runs):
        return "hook error"
    return "passed" if verdict.runs else "no hook"


def _decision_word(replay: Replay, decision: DecisionName) -> str:
    is_feedback = decision == "block" and replay.recorded.contract.block == "feedback"
    return "feedback" if is_feedback else VERDICTS[decision]


def _recorded_word(replay: Replay) -> str | None:
    decision = replay.recorded.decision
    return _decision_word(replay, decision) if decision else None


def _change(replay: Replay, verdict: Verdict) -> str | None:
    if not replay.differs(verdict):
        return None
    before = _recorded_word(replay) or "the call ran"
    return f"CHANGED from the record: {before} then, {_word(replay, verdict)} now"


def _in_brief(replay: Replay, verdict: Verdict) -> Iterator[str]:
    event = replay.recorded.event
    codes = [run.output.exit_code for run in verdict.runs]
    ended = ",".join("timeout" if code is None else str(code) for code in codes) or "–"
    took = f"{duration(verdict.seconds if verdict.runs else None):>6}  exit {ended}"
    yield f"{event.id}  {_word(replay, verdict):10} {took}  {one_line(event.summary, 80)}"
    remarks = [_change(replay, verdict), verdict.outcome.reason]
    for run in verdict.runs:
        remarks += [run.failure.message if run.failure else None, *run.effect.ignored]
        remarks.append(run.env_file and f"CLAUDE_ENV_FILE: {run.env_file}")
    yield from (f"{'':26}{one_line(remark)}" for remark in remarks if remark)


def _in_full(replay: Replay, verdict: Verdict) -> Iterator[str]:
    from hookwatch_doctor.running.report import run_lines

    event, name = replay.recorded.event, replay.recorded.name
    yield one_line(f"{event.id} {name} {event.summary or ''}")
    for run in verdict.runs:
        yield from ("", *run_lines(run))
    if verdict.runs:
        yield from ("", f"Result: {one_line(describe(name, verdict.outcome), 600)}")
    else:
        yield f"No command hook of yours matches. `hookwatch explain {event.id}` says why."
    if len({run.effect.decision for run in verdict.runs} - {None}) > 1:
        rule = "deny wins over defer, defer over ask, and ask over allow"
        if name == "PermissionRequest":
            rule = "the first to answer wins"
        yield f"The hooks disagree, and {rule}."
    if change := _change(replay, verdict):
        yield f"{change}."


def _as_json(replay: Replay, verdict: Verdict) -> dict[str, object]:
    from hookwatch_doctor.running.report import run_json

    event, name = replay.recorded.event, replay.recorded.name
    return {
        "event_id": event.id,
        "event": name,
        "summary": event.summary,
        "verdict": _word(replay, verdict),
        "result": describe(name, verdict.outcome),
        "notes": replay.notes,
        "runs": [run_json(run) for run in verdict.runs],
        "recorded_verdict": _recorded_word(replay),
        "differs": replay.differs(verdict),
    }
