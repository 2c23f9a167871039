"""What a shell command prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch_doctor.scripts import jq
from hookwatch_doctor.scripts.checkers import REPORTS_ON_STDOUT, is_checker
from hookwatch_doctor.scripts.facts import Facts, ScriptStep, object_literal, printed
from hookwatch_doctor.shell_parser import COMPUTED, Command, Shell, Variable, Word

# Commands that pass on what they read, or most of it.
_FILTERS = ("cat", "head", "tail", "tee", "sort", "uniq", "fold")


def echoed_command(command: Command, facts: Facts) -> Command | None:
    """For `echo "$out"`, the `jq -n` of `out=$(jq -n …)`."""
    match command.argv[0], command.words[1:], facts.shell:
        case "echo", [Word(_, [Variable(name)])], Shell() as shell:
            makers = (c for c in facts.commands if c.name == "jq" and c.context.substituted)
            return next((maker for maker in makers if shell.saved_in(maker) == name), None)
    return None


def output_of(command: Command, block: tuple[int, ...], *, to_stderr: bool) -> Iterator[ScriptStep]:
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
        yield from output_of(stdin, block, to_stderr=to_stderr)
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
