"""Put a shell script's commands in the order in which they run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from hookwatch_doctor.scripts.facts import MAX_CALL_DEPTH
from hookwatch_doctor.shell_parser import Command, Computed, Part, Shell, Variable, Word


def in_run_order(shell: Shell) -> Iterator[Command]:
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
