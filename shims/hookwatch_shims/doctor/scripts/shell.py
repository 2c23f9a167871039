"""Facts from a shell script."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch.claude.outputs import UNKNOWN
from hookwatch.claude.shell import HOLE, Command, Computed, Shell, Variable, Word, parse_shell
from hookwatch_shims.doctor.scripts.facts import Facts, JsonPath, Step, object_literal, printed

_WHOLE_STDIN = re.compile(
    r"(?:\$\(|`)\s*(?:cat(?: -| /dev/stdin)?|< ?/dev/stdin)\s*(?:[)`]|2>|\|\|)"
)
_PATTERN_TEST = re.compile(r"\bgrep\b|=~|^case (?!\*$|[\"']{2}$)|== *\S*\*")
_PATH = re.compile(r"(?:\.[A-Za-z_]\w*\??)+")
# How many values each of jq's options takes.
_JQ_OPTIONS = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1}


def shell_facts(where: str, text: str) -> Facts:
    shell = parse_shell(text)
    facts = Facts(where, text)
    if shell.broken:
        return facts
    names = {command.name for command in shell.commands}
    facts.includes = bool(names & {"source", ".", "eval"})
    facts.reads_stdin = bool(names & {"jq", "read", "cat"}) or "stdin" in text
    for variable, context in shell.variables:
        if variable.name in ("1", "@", "*", "#"):
            facts.reads_arguments |= context.function is None
        if variable.name not in shell.assignments and (
            context.function is None or not variable.name.isdigit()
        ):
            default = re.match(r":?[-=?+](.*)", variable.suffix, re.DOTALL)
            tested = re.search(rf'-[nz] "?\$\{{?{re.escape(variable.name)}\b', text)
            allowed_for = bool(default or tested) and (facts.reads_stdin or variable.name.isdigit())
            facts.note_variable(variable.name, optional=allowed_for or bool(default and default[1]))
    # After `exec >file`, or in a function whose caller redirects it, stdout isn't the client's.
    redirected = {c.name for c in shell.commands if c.context.stdout != "stdout"}
    unused = {c.context.function for c in shell.commands} - names - {None}
    for command in shell.commands:
        if command.name == "jq" and _reads_payload(command, shell):
            facts.paths += _jq_paths(command)
        if command.context.function not in unused and not command.context.substituted:
            silent = bool(redirected & {"exec", command.context.function})
            facts.steps += [step for step in _steps(command) if not silent or step.exit is not None]
    return facts


def _steps(command: Command) -> Iterator[Step]:
    context, arguments = command.context, command.argv[1:]
    to_stderr = context.stdout == "stderr"
    if command.name == "exit":
        code = int(arguments[0]) if re.fullmatch("[0-9]{1,3}", "".join(arguments)) else UNKNOWN
        test = context.conditions[-1] if context.conditions else ""
        yield Step(context.block, exit=code, on_pattern=bool(_PATTERN_TEST.search(test)))
    elif context.stdout == "elsewhere":
        return
    elif command.name == "echo":
        words = (word for word in arguments if not re.fullmatch("-[neE]+", word))
        yield printed(context.block, " ".join(words), to_stderr=to_stderr)
    elif command.name == "printf" and arguments and arguments[0] != "-v":
        values = iter(arguments[1:])
        text = re.sub(
            "%[sdbq]", lambda _: next(values, HOLE), re.sub(r"(?<!\\)\\n", "\n", arguments[0])
        )
        yield printed(context.block, text, to_stderr=to_stderr)
    elif command.name == "cat" and not arguments and isinstance(context.stdin, Word):
        yield printed(context.block, context.stdin.template, to_stderr=to_stderr)
    elif command.name == "jq" and (operands := _jq_operands(command)):
        yield Step(context.block, HOLE, to_stderr, object_literal(operands[0], whole=True))


def _jq_operands(command: Command) -> list[str]:
    operands, arguments = [], command.argv[:0:-1]
    while arguments:
        argument = arguments.pop()
        if not argument.startswith("-"):
            operands.append(argument)
        elif skipped := _JQ_OPTIONS.get(argument):
            del arguments[-skipped:]
    return operands


def _reads_payload(command: Command, shell: Shell) -> bool:
    """Whether its stdin is the hook's own, directly or through a variable."""
    context = command.context
    source = context.stdin
    if isinstance(source, Command):
        if source.argv == ["cat"]:
            return _reads_payload(source, shell)
        prints_one = source.name in ("echo", "printf") and source.argv.count(HOLE) == 1
        source = source.words[-1] if prints_one else "file"
    if not isinstance(source, Word):
        return source == "inherited" and context.function is None
    match source.parts:
        case [Variable(name, _, "")]:
            values = shell.assignments.get(name, [])
            return bool(values) and all(map(_is_whole_stdin, values)) and context.function is None
    return False


def _is_whole_stdin(value: Word | None) -> bool:
    match value.parts if value else ():
        case [Computed(source)]:
            return bool(_WHOLE_STDIN.match(source))
    return False


def _jq_paths(command: Command) -> list[JsonPath]:
    operands = _jq_operands(command)
    other_input = any(
        re.fullmatch(r"-[a-zA-Z]*[nsRf][a-zA-Z]*|--(null|slurp|raw-in).*", a) for a in command.argv
    )
    if len(operands) != 1 or other_input:
        return []
    # Only the first stage of a filter sees the payload itself.
    stage = re.sub(r'"(?:\\.|[^"\\])*"', '""', operands[0]).partition("|")[0]
    if re.search(rf"{HOLE}|\w\(|[\])]\??\.|\$\w+\.", stage):
        return []
    return [tuple(path.replace("?", "").split(".")[1:]) for path in _PATH.findall(stage)]
