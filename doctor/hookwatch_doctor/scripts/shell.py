"""Analyse a shell script."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.scripts import jq
from hookwatch_doctor.scripts.facts import (
    MAX_CALL_DEPTH,
    MAX_STATEMENTS,
    Facts,
    JsonPath,
    ScriptStep,
    Unreadable,
    object_literal,
    printed,
)
from hookwatch_doctor.scripts.python import python_facts
from hookwatch_doctor.shell_parser import (
    COMPUTED,
    Command,
    Computed,
    Part,
    Shell,
    Variable,
    Word,
    parse_shell,
)

_WHOLE_STDIN = re.compile(
    r"(?:\$\(|`)\s*(?:cat(?: -| /dev/stdin)?|< ?/dev/stdin)\s*(?:[)`]|2>|\|\|)"
)
_ARGUMENTS = ("1", "@", "*", "#")
_COMPARISON = re.compile(r"""\bgrep\b|=~|(?:\s==?|^case .* in) (?!\*$|["']{2}|["']?null\b)""")


def shell_facts(where: str, text: str) -> Facts:
    shell = parse_shell(text)
    if shell.broken:
        raise Unreadable("doctor can't parse it")
    facts = Facts(where, text, shell=shell)
    commands = list(islice(_in_run_order(shell), MAX_STATEMENTS))
    readers = [command for command in commands if _reads_stdin(command)]
    facts.includes = any(command.name in ("source", ".", "eval") for command in commands)
    facts.reads_stdin = bool(readers) or "stdin" in text
    _note_variables(facts, shell)

    # After `exec >file` or `exec <file`, stdout or stdin is no longer connected to Claude Code.
    rewired = [command.context for command in commands if command.argv == ["exec"]]
    if all(context.stdin == "inherited" for context in rewired):
        holders = _payload_variables(shell, readers)
        facts.paths = [p for c in commands if _gets_payload(c, holders) for p in _paths(c)]
    silent = any(context.stdout != "stdout" for context in rewired)
    trapped = any(c.name == "trap" and "EXIT" in c.argv for c in commands)
    from_input = _input_pattern(shell, readers)
    for command in commands:
        context = command.context
        if context.substituted:
            continue
        if command.name == "exit":
            code = "".join(command.argv[1:])
            caught = trapped or (context.handled and "subshell" in shell.constructs)
            known = re.fullmatch("[0-9]{1,3}", code) and not (caught and _may_exit_2(code, text))
            test = context.conditions[-1] if context.conditions else ""
            on_input = bool(_COMPARISON.search(test) and from_input.search(test))
            facts.steps.append(
                ScriptStep(
                    context.block,
                    exit=int(code) if known else UNKNOWN,
                    on_input=on_input,
                    condition=test,
                )
            )
        elif context.stdout != "elsewhere" and not silent:
            facts.steps += _printed(command)
    return facts


def _may_exit_2(code: str, text: str) -> bool:
    """Whether an EXIT trap, or a subshell's `||`, may turn this failure into a block."""
    return code not in ("0", "2") and "exit 2" in text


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


def _in_run_order(shell: Shell) -> Iterator[Command]:
    """Yield the commands in running order, with function calls inlined and constants filled in."""
    bodies: dict[str | None, list[Command]] = defaultdict(list)
    for command in shell.commands:
        bodies[command.context.function].append(command)
    # We read every branch, so a variable that an `if` tests must not be filled in inside it.
    tested = {name: _tested_variables(body) for name, body in bodies.items()}
    constants = {
        name: word.parts
        for name, values in shell.assignments.items()
        if len(set(values)) == 1 and (word := values[0])
        if not any(isinstance(part, Computed) for part in word.parts)
    }

    def run(call: Command | None, depth: int) -> Iterator[Command]:
        for command in bodies[call.name if call else None]:
            unknown = tested[command.context.function] if command.context.conditions else ()
            command = _filled_in(command, constants, unknown)
            command = _as_called(command, call, unknown) if call else command
            yield command
            if command.name in bodies and depth < MAX_CALL_DEPTH:
                yield from run(command, depth + 1)
            elif command.name == "return" and call:
                # After a `return`, the rest of the function is a branch of its own.
                block = (*call.context.block, *command.context.block, 0)
                call = replace(call, context=replace(call.context, block=block))

    return run(None, 0)


def _tested_variables(commands: list[Command]) -> set[str]:
    tests = {test for command in commands for test in command.context.conditions}
    return {name for test in tests for name in re.findall(r"\$\{?(\w+)", test)}


def _filled_in(
    command: Command, values: Mapping[str, Sequence[Part]], unknown: Collection[str]
) -> Command:
    def parts(part: Part) -> Sequence[Part]:
        if isinstance(part, Variable) and not part.suffix and part.name not in unknown:
            return values.get(part.name, [part])
        return [part]

    words = (
        Word(w.source, tuple(p for part in w.parts for p in parts(part))) for w in command.words
    )
    return replace(command, words=tuple(words))


def _as_called(command: Command, call: Command, unknown: Collection[str]) -> Command:
    arguments = {str(index): word.parts for index, word in enumerate(call.words) if index}
    if len(arguments) == 1:
        arguments |= {"*": arguments["1"], "@": arguments["1"]}
    own, outer = command.context, call.context
    context = replace(
        own,
        block=outer.block + own.block[1:],
        conditions=outer.conditions + own.conditions,
        stdin=outer.stdin if own.stdin == "inherited" else own.stdin,
        stdout=outer.stdout if own.stdout == "stdout" else own.stdout,
        substituted=own.substituted or outer.substituted,
        handled=own.handled or outer.handled,
    )
    return replace(_filled_in(command, arguments, unknown), context=context)


def _printed(command: Command) -> Iterator[ScriptStep]:
    context, arguments = command.context, command.argv[1:]
    to_stderr = context.stdout == "stderr"
    if command.name == "echo":
        words = (word for word in arguments if not re.fullmatch("-[neE]+", word))
        yield printed(context.block, " ".join(words), to_stderr=to_stderr)
    elif command.name == "printf" and arguments and arguments[0] != "-v":
        values = iter(arguments[1:])
        form = re.sub(r"(?<!\\)\\n", "\n", arguments[0])
        text = re.sub("%[sdbq]", lambda _: next(values, COMPUTED), form)
        yield printed(context.block, text, to_stderr=to_stderr)
    elif command.name == "cat" and not arguments and isinstance(context.stdin, Word):
        yield printed(context.block, context.stdin.template, to_stderr=to_stderr)
    elif command.name == "jq" and (operands := jq.operands(command.argv)):
        yield ScriptStep(
            context.block, COMPUTED, to_stderr, object_literal(operands[0], whole=True)
        )


def _reads_stdin(command: Command) -> bool:
    """Whether the command uses the script's stdin. `cat >/dev/null` only discards it."""
    if command.context.stdin != "inherited":
        return False
    operands = [word for word in command.argv[1:] if not word.startswith("-")]
    if command.name == "cat":
        return not operands and (command.context.substituted or command.context.handled)
    if command.name == "jq":
        return jq.payload_filter(command.argv) is not None
    if command.name in ("grep", "sed", "awk"):
        return len(operands) == 1
    return command.name == "read" or (command.name[:6] == "python" and "stdin" in command.source)


def _payload_variables(shell: Shell, readers: list[Command]) -> set[str]:
    """The variables that hold the whole payload, and never anything else."""
    read = [command.argv[-1] for command in readers if command.name == "read"]
    return {
        name
        for name, values in shell.assignments.items()
        if values and sum(map(_is_whole_stdin, values)) + read.count(name) == len(values)
    }


def _is_whole_stdin(value: Word | None) -> bool:
    match value.parts if value else ():
        case [Computed(source)]:
            return bool(_WHOLE_STDIN.match(source))
    return False


def _gets_payload(command: Command, holders: Collection[str]) -> bool:
    source = command.context.stdin
    if isinstance(source, Command):
        if source.argv == ["cat"]:
            return _gets_payload(source, holders)
        prints_one = source.name in ("echo", "printf") and source.argv.count(COMPUTED) == 1
        source = source.words[-1] if prints_one else "file"
    match source:
        case Word(_, [Variable(name, _, "")]):
            return name in holders
    return source == "inherited"


def _paths(command: Command) -> list[JsonPath]:
    match command.argv:
        case ["jq", *_]:
            return jq.paths(jq.payload_filter(command.argv) or "")
        case ["python" | "python3", "-c", code, *_] if COMPUTED not in code:
            with suppress(Unreadable):
                return python_facts("", code).paths
    return []


def _input_pattern(shell: Shell, readers: list[Command]) -> re.Pattern[str]:
    """A regex that matches the commands that read stdin, and the variables computed from them."""
    sources = [rf"(?<![\w-]){re.escape(command.source)}(?![\w-])" for command in readers[:20]]
    names = {command.argv[-1] for command in readers if command.name == "read"}
    while True:
        variables = (rf"\$\{{?{re.escape(name)}\b" for name in names)
        pattern = re.compile("|".join([*sources, *variables]) or "(?!)")
        derived = {
            name
            for name, values in shell.assignments.items()
            for word in filter(None, values)
            if name not in names and pattern.search(word.source)
            # An HTTP response isn't payload data, even if the request contained some.
            if not re.search(r"\b(curl|wget)\b", word.source)
        }
        if not derived or len(names) > 100:
            return pattern
        names |= derived
