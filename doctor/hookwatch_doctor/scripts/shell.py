"""Analyse a shell script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.scripts.facts import MAX_STATEMENTS, Facts, JsonPath, ScriptStep, Unreadable
from hookwatch_doctor.scripts.javascript import javascript_facts
from hookwatch_doctor.scripts.python import python_facts
from hookwatch_doctor.scripts.shell_input import (
    input_pattern,
    part_of_payload,
    paths_read,
    payload_variables,
    reads_stdin,
)
from hookwatch_doctor.scripts.shell_order import in_run_order
from hookwatch_doctor.scripts.shell_output import echoed_command, output_of
from hookwatch_doctor.shell_parser import COMPUTED, Command, Shell, Variable, Word, parse_shell

_TOOL_OBJECT = re.compile(r"\.tool_(input|response)( // (\{\}|empty))?")
_EMBEDDED_LANGUAGES = {"python": python_facts, "python3": python_facts, "node": javascript_facts}
_ARGUMENTS = ("1", "@", "*", "#")
_COMPARISON = re.compile(
    r"""\bgrep\b|\bjq -e|=~|(?:\s==?|^case .* in) (?!\*$|["']{2}|["']?null\b)"""
)


def shell_facts(where: str, text: str) -> Facts:
    shell = parse_shell(text)
    if shell.broken:
        raise Unreadable("doctor can't parse it")
    commands = list(islice(in_run_order(shell), MAX_STATEMENTS))
    facts = Facts(where, text, shell=shell, commands=commands)
    readers = [command for command in commands if reads_stdin(command)]
    facts.includes = any(command.name in ("source", ".", "eval") for command in commands)
    facts.reads_stdin = bool(readers) or "stdin" in text
    _note_variables(facts, shell)
    _note_payload(facts, shell, readers)
    from_input = input_pattern(shell, readers)
    trapped = any(command.name == "trap" and "EXIT" in command.argv for command in commands)
    for command in commands:
        context = command.context
        if context.substituted:
            continue
        if command.name == "exit" or (command.name == "return" and context.status.ends_script):
            test = context.conditions[-1] if context.conditions else ""
            step = ScriptStep(
                context.block,
                exit=_exit_code(command, shell, trapped=trapped),
                on_input=bool(_COMPARISON.search(test) and from_input.search(test)),
                ineffective="it ends only a subshell" if context.subshell.is_lost else "",
            )
            facts.steps.append(step)
        elif embedded := _embedded_program(command):
            facts.steps += _embedded_steps(command, embedded)
        elif context.stdout != "elsewhere":
            source = echoed_command(command, facts) or command
            facts.steps += output_of(source, context.block, to_stderr=context.stdout == "stderr")
    return facts


def _note_payload(facts: Facts, shell: Shell, readers: list[Command]) -> None:
    """Find the commands that get the payload, and the paths that they read from it."""
    holders: dict[str, JsonPath] = dict.fromkeys(payload_variables(shell, readers), ())
    for command in facts.commands:
        part = part_of_payload(command, holders)
        if part is None:
            continue
        if not part:
            facts.given_payload.append(command)
        embedded = _embedded_program(command)
        paths = [(*part, *path) for path in (embedded.paths if embedded else paths_read(command))]
        facts.paths += paths
        takes_object = paths and _TOOL_OBJECT.fullmatch(command.argv[-1])
        if takes_object and (name := shell.saved_in(command)):
            holders[name] = paths[0]


def _exit_code(command: Command, shell: Shell, *, trapped: bool) -> int:
    """For `exit $code`, it is the one value besides 0 that the script gives the variable."""
    codes = {"".join(command.argv[1:])}
    match command.words[1:]:
        case [Word(_, [Variable(name)])] if values := shell.assignments.get(name):
            codes = {value.template if value else COMPUTED for value in values} - {"0"}
    if len(codes) != 1 or not re.fullmatch("[0-9]{1,3}", code := codes.pop()):
        return cast(int, UNKNOWN)
    # An EXIT trap, or the `||` after a subshell, may turn a failure into a block.
    caught = trapped or command.context.subshell.use == "tested"
    return UNKNOWN if caught and code not in ("0", "2") and "exit 2" in shell.text else int(code)


def _embedded_program(command: Command) -> Facts | None:
    """The code of `python -c`, `node -e` or `python <<EOF`."""
    read = _EMBEDDED_LANGUAGES.get(command.name)
    match command.argv[1:], command.context.stdin:
        case ["-c" | "-e" | "-p", code, *_], _ if read:
            pass
        case [] | ["-", *_], Word() as heredoc if read:
            code = heredoc.template
        case _:
            return None
    try:
        return read("", code.replace(COMPUTED, "_"))
    except Unreadable:
        return None


def _embedded_steps(command: Command, program: Facts) -> Iterator[ScriptStep]:
    context = command.context
    for step in program.steps:
        stream = context.stderr if step.to_stderr else context.stdout
        block = (*context.block, *step.block)
        if step.exit is None and stream != "elsewhere":
            yield replace(step, block=block, to_stderr=stream == "stderr")
        elif step.exit is not None and context.status.ends_script:
            yield replace(step, block=block)


def _note_variables(facts: Facts, shell: Shell) -> None:
    takers = {at.function for variable, at in shell.variables if variable.name in _ARGUMENTS}
    # `main "$@"` is boilerplate. It uses the arguments only if `main` reads them.
    idle_main = "main" not in takers and 'main "$@"' in facts.text
    for variable, context in shell.variables:
        name, is_argument = variable.name, variable.name.isdigit()
        if name in shell.assignments or (context.function and is_argument):
            continue
        if name in _ARGUMENTS and not context.function and not (name == "@" and idle_main):
            facts.reads_arguments = True
        default = re.match(r":?[-=?+](.*)", variable.suffix, re.DOTALL)
        tested = re.search(rf'-[nz] "?\$\{{?{re.escape(name)}\b', facts.text)
        allowed_for = bool(default or tested) and (facts.reads_stdin or is_argument)
        facts.note_variable(name, optional=allowed_for or bool(default and default[1]))
