"""`hookwatch allow`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

from hookwatch.claude.plans import PLAN_MODES
from hookwatch.claude.questions import read_questions
from hookwatch.errors import HookwatchError
from hookwatch.live import Decision, Prompt
from hookwatch.output.suggestions import describe
from hookwatch.output.text import count, one_line, printable
from hookwatch_cli.shared.options import open_client, socket_option
from hookwatch_cli.shared.prompts import checked_id, checked_text, format_prompt, require_answerable


@click.command("allow")
@click.argument("typed_id", metavar="ID", callback=checked_id)
@click.option("--always", is_flag=True, help="Also save the first rule that Claude Code suggests.")
@click.option(
    "--suggestion",
    type=click.IntRange(min=1),
    metavar="N",
    help="Like --always, with the Nth suggestion.",
)
@click.option(
    "-a",
    "--answer",
    "answers",
    multiple=True,
    callback=checked_text,
    help="An option's label or your own words. Repeat it for each question, in order.",
)
@click.option(
    "--mode",
    type=click.Choice([mode.name for mode in PLAN_MODES]),
    help="For a plan: the permission mode to continue in. At a terminal you are asked.",
)
@click.option("--show", is_flag=True, help="Print the prompt in full, and decide nothing.")
@click.option("-y", "--yes", is_flag=True, help="At a terminal, don't ask to confirm.")
@socket_option
def command(
    typed_id: str,
    always: bool,
    suggestion: int | None,
    answers: tuple[str, ...],
    mode: str | None,
    show: bool,
    yes: bool,
) -> None:
    """Allow a call, approve a plan or answer a question.

    ID comes from `hookwatch status`; a unique prefix is enough. The input is shown in full and
    unmasked, and at a terminal you confirm it. Needs `hookwatch install --control`.

    \b
    Examples:
      hookwatch allow 18f3a2c41b
      hookwatch allow 18f3a2c41b --show
      hookwatch allow 18f3a2c41b --always
      hookwatch allow 18f3a2c41b --mode acceptEdits
      hookwatch allow 18f3a2c41b --answer Pagefind --answer "Guides, Changelog"
    """
    client = open_client()
    prompt = client.prompt(typed_id)
    shown = format_prompt(prompt, client.status().sessions)
    if show:
        click.echo(shown)
        if prompt.why_not:
            click.echo(printable(prompt.why_not), err=True)
        return
    require_answerable(prompt)
    click.echo(shown, err=True)
    interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty() and not yes

    decision = Decision("allow", mode=mode)
    saved = ""
    if always or suggestion:
        decision.suggestion = _suggestion_index(prompt, suggestion or 1)
        saved = f", and always: {describe(prompt.suggestions[decision.suggestion])}"
    if prompt.permission.kind == "question":
        decision.answers = _answers(prompt, answers, interactive)
    elif answers:
        raise HookwatchError("this prompt is not a question; drop --answer")
    if prompt.permission.kind == "plan":
        decision.mode = mode or (_ask_mode() if interactive else None)
        saved += "".join(f", and {m.label}" for m in PLAN_MODES if m.name == decision.mode)
    elif mode:
        raise HookwatchError("this prompt is not a plan; drop --mode")
    if interactive and (saved or not decision.answers):
        click.confirm(f"Allow this{saved}?", abort=True, err=True)

    # Use the full id: by now the typed prefix could match a newer prompt that was not shown.
    client.decide(prompt.permission.id, decision)
    done = {"question": "Answered", "plan": "Approved"}.get(prompt.permission.kind, "Allowed")
    click.echo(f"{done} {one_line(prompt.permission.summary or prompt.permission.id)}{saved}")


def _ask_mode() -> str:
    for number, mode in enumerate(PLAN_MODES, 1):
        click.echo(f"{number}. Yes, and {mode.label}. {mode.note}", err=True)
    chosen: int = click.prompt("Mode", 1, type=click.IntRange(1, len(PLAN_MODES)), err=True)
    return PLAN_MODES[chosen - 1].name


def _suggestion_index(prompt: Prompt, number: int) -> int:
    if not prompt.suggestions:
        raise HookwatchError("Claude Code suggests nothing to save here; allow it once instead")
    if number > len(prompt.suggestions):
        made = count(len(prompt.suggestions), "suggestion")
        raise HookwatchError(f"Claude Code made only {made}")
    return number - 1


def _answers(prompt: Prompt, given: Sequence[str], interactive: bool) -> dict[str, str]:
    if not (questions := read_questions(prompt.input)):
        raise HookwatchError("hookwatch can't read this question; use its terminal")
    options = {asked.text: [option.label for option in asked.options] for asked in questions}
    if interactive and not given:
        given = [
            click.prompt(printable(f"{question} ({' / '.join(labels)})"), err=True)
            for question, labels in options.items()
        ]
    if len(given) != len(options):
        raise HookwatchError(
            f"this prompt has {count(len(options), 'question')}, and {len(given)} answered; "
            "give --answer once for each, in order"
        )
    return {
        question: _match_labels(answer, labels)
        for (question, labels), answer in zip(options.items(), given, strict=True)
    }


def _match_labels(answer: str, labels: list[str]) -> str:
    """Match labels in any letter case: `guides,changelog` becomes `Guides, Changelog`."""
    if answer in labels:
        return answer
    offered = {label.casefold(): label for label in labels}
    for parts in ([answer], answer.split(",")):
        keys = [part.strip().casefold() for part in parts]
        if all(key in offered for key in keys):
            return ", ".join(offered[key] for key in keys)
    return answer
