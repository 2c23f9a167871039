"""Analyse a shell script."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import cast

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.scripts import jq
from hookwatch_doctor.scripts.checkers import REPORTS_ON_STDOUT, is_checker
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
from hookwatch_doctor.scripts.javascript import javascript_facts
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
    r"(?:\$\(|`)\s*(?:(?:timeout \S+ )?cat(?: -| /dev/stdin)?|< ?/dev/stdin)\s*(?:[)`]|2>|\|\|)"
)
# Commands that pass on what they read, or most of it.
_FILTERS = ("cat", "head", "tail", "tee", "sort", "uniq", "fold")
_TOOL_OBJECT = re.compile(r"\.tool_(input|response)( // (\{\}|empty))?")
_ARGUMENTS = ("1", "@", "*", "#")
_COMPARISON = re.compile(
    r"""\bgrep\b|\bjq -e|=~|(?:\s==?|^case .* in) (?!\*$|["']{2}|["']?null\b)"""
)


def shell_facts(where: str, text: str) -> Facts:
    shell = parse_shell(text)
    if shell.broken:
        raise Unreadable("doctor can't parse it")
    commands = list(islice(_in_run_order(shell), MAX_STATEMENTS))
    facts = Facts(where, text, shell=shell, commands=commands)
    readers = [command for command in commands if reads_stdin(command)]
    facts.includes = any(command.name in ("source", ".", "eval") for command in commands)
    facts.reads_stdin = bool(readers) or "stdin" in text
    _note_variables(facts, shell)
    holders: dict[str, JsonPath] = dict.fromkeys(_payload_variables(shell, readers), ())
    from_input = _input_pattern(shell, readers)
    trapped = any(command.name == "trap" and "EXIT" in command.argv for command in commands)
    for command in commands:
        context, embedded = command.context, _embedded_program(command)
        if (part := _part_of_payload(command, holders)) is not None:
            paths = [(*part, *path) for path in (embedded.paths if embedded else _paths(command))]
            facts.paths += paths
            facts.given_payload += [] if part else [command]
            if (
                _TOOL_OBJECT.fullmatch(command.argv[-1])
                and paths
                and (name := _saved_in(command, shell))
            ):
                holders[name] = paths[0]
        if context.substituted:
            continue
        if command.name == "exit" or (command.name == "return" and context.status.ends_script):
            test = context.conditions[-1] if context.conditions else ""
            step = ScriptStep(
                context.block,
                exit=_exit_code(command, shell, trapped=trapped),
                on_input=bool(_COMPARISON.search(test) and from_input.search(test)),
                ineffective="it ends only a subshell" * context.subshell.is_lost,
            )
            facts.steps.append(step)
        elif embedded:
            facts.steps += _embedded_steps(command, embedded)
        elif context.stdout != "elsewhere":
            source = _echoed_command(command, facts) or command
            facts.steps += _printed(source, context.block, to_stderr=context.stdout == "stderr")
    return facts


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
    match command.argv[1:], command.context.stdin:
        case [["-c" | "-e" | "-p", code, *_], _]:
            pass
        case [[] | ["-", *_], Word() as heredoc]:
            code = heredoc.template
        case _:
            return None
    read = {"python": python_facts, "python3": python_facts, "node": javascript_facts}
    with suppress(Unreadable):
        if command.name in read:
            return read[command.name]("", code.replace(COMPUTED, "_"))
    return None


def _embedded_steps(command: Command, program: Facts) -> Iterator[ScriptStep]:
    context = command.context
    for step in program.steps:
        stream = context.stderr if step.to_stderr else context.stdout
        if context.status.ends_script if step.exit is not None else stream != "elsewhere":
            to_stderr = step.exit is None and stream == "stderr"
            yield replace(step, block=(*context.block, *step.block), to_stderr=to_stderr)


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
    for command in shell.statements:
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
    context = command.context.within(call.context)
    if command.name == "return":
        context = replace(context, status=call.context.status)
    return replace(_filled_in(command, arguments, unknown), context=context)


def _echoed_command(command: Command, facts: Facts) -> Command | None:
    """For `echo "$out"`, the `jq -n` of `out=$(jq -n …)`."""
    match command.argv[0], command.words[1:], facts.shell:
        case "echo", [Word(_, [Variable(name)])], Shell() as shell:
            makers = (c for c in facts.commands if c.name == "jq" and c.context.substituted)
            return next((maker for maker in makers if _saved_in(maker, shell) == name), None)
    return None


def _printed(command: Command, block: tuple[int, ...], *, to_stderr: bool) -> Iterator[ScriptStep]:
    """What the command writes to its stdout."""
    stdin, arguments = command.context.stdin, command.argv[1:]
    is_filter = command.name in _FILTERS or (command.name == "jq" and arguments[-1:] == ["."])
    if command.name == "echo":
        words = (word for word in arguments if not re.fullmatch("-[neE]+", word))
        yield printed(block, " ".join(words), to_stderr=to_stderr)
    elif command.name == "printf" and arguments and arguments[0] != "-v":
        values = iter(arguments[1:])
        form = re.sub(r"(?<!\\)\\n", "\n", arguments[0])
        text = re.sub("%[sdbq]", lambda _: next(values, COMPUTED), form)
        yield printed(block, text, to_stderr=to_stderr)
    elif is_filter and isinstance(stdin, Word):
        yield printed(block, stdin.template, to_stderr=to_stderr)
    elif is_filter and isinstance(stdin, Command) and stdin.name != "cat":
        yield from _printed(stdin, block, to_stderr=to_stderr)
    elif command.name == "jq" and (operands := jq.operands(command.argv)):
        outputs = jq.outputs(operands[0]) or [COMPUTED]
        for index, output in enumerate(outputs):
            branch = (*block, -index) if outputs[1:] else block
            text = output.strip('"') if output[0] == '"' else COMPUTED
            yield ScriptStep(branch, text, to_stderr, object_literal(output, whole=True))
    elif to_stderr or _reports_on_stdout(command):
        yield ScriptStep(block, COMPUTED, to_stderr)


def _reports_on_stdout(command: Command) -> bool:
    on_stdout = command.context.stderr != "stderr" or REPORTS_ON_STDOUT.search(command.source)
    return is_checker(command.argv) and bool(on_stdout)


def reads_stdin(command: Command) -> bool:
    """Whether the command uses the script's stdin. `cat >/dev/null` only discards it."""
    context = command.context
    if context.stdin != "inherited":
        return False
    operands = [word for word in command.argv[1:] if not word.startswith("-")]
    if command.name == "cat":
        is_piped = context.status.replaced_by.startswith("| ")
        return not operands and (context.substituted or is_piped)
    if command.name == "jq":
        return jq.payload_filter(command.argv) is not None
    if command.name in ("grep", "sed", "awk"):
        return len(operands) == 1
    return command.name == "read" or (command.name[:6] == "python" and "stdin" in command.source)


def _payload_variables(shell: Shell, readers: list[Command]) -> set[str]:
    """The variables that hold the whole payload, and otherwise only `""` or `{}`."""
    read = [command.argv[-1] for command in readers if command.name == "read"]
    filled = {
        name: [value for value in values if not value or value.template not in ("", "{}")]
        for name, values in shell.assignments.items()
    }
    return {
        name
        for name, values in filled.items()
        if values and sum(map(_is_whole_stdin, values)) + read.count(name) == len(values)
    }


def _is_whole_stdin(value: Word | None) -> bool:
    match value.parts if value else ():
        case [Computed(source)]:
            return bool(_WHOLE_STDIN.match(source))
    return False


def _part_of_payload(command: Command, holders: Mapping[str, JsonPath]) -> JsonPath | None:
    """What the command has on its stdin: () for the whole payload, and None for other input."""
    source = command.context.stdin
    if isinstance(source, Command):
        if source.argv == ["cat"]:
            return _part_of_payload(source, holders)
        prints_one = source.name in ("echo", "printf") and source.argv.count(COMPUTED) == 1
        source = source.words[-1] if prints_one else "file"
    match source:
        case Word(_, [Variable(name, _, "" | ":-" | ":-{}")]):
            return holders.get(name)
    return () if source == "inherited" else None


def _saved_in(command: Command, shell: Shell) -> str | None:
    """The variable in `name=$(command)`, if it never holds anything else."""
    for name, values in shell.assignments.items():
        if len(values) == 1 and values[0] and command.source in values[0].source:
            return name
    return None


def _paths(command: Command) -> list[JsonPath]:
    if command.name == "jq":
        return jq.paths(jq.payload_filter(command.argv) or "")
    # A pattern such as `"tool_name": *"[^"]*"`. Other keys could be at any depth.
    pattern = " ".join(command.argv) if command.name in ("grep", "sed") else ""
    return [(key,) for key in re.findall(r'"(tool_\w+)"(?=[: [\\])', pattern)]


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
