"""Follow the payload through a shell script's pipes and variables."""

from __future__ import annotations

import re
from collections.abc import Mapping

from hookwatch_doctor.scripts import jq
from hookwatch_doctor.scripts.facts import JsonPath
from hookwatch_doctor.shell_parser import COMPUTED, Command, Computed, Shell, Variable, Word

_WHOLE_STDIN = re.compile(
    r"(?:\$\(|`)\s*(?:(?:timeout \S+ )?cat(?: -| /dev/stdin)?|< ?/dev/stdin)\s*(?:[)`]|2>|\|\|)"
)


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


def payload_variables(shell: Shell, readers: list[Command]) -> set[str]:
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


def part_of_payload(command: Command, holders: Mapping[str, JsonPath]) -> JsonPath | None:
    """What the command has on its stdin: () for the whole payload, and None for other input."""
    source = command.context.stdin
    if isinstance(source, Command):
        if source.argv == ["cat"]:
            return part_of_payload(source, holders)
        prints_one = source.name in ("echo", "printf") and source.argv.count(COMPUTED) == 1
        source = source.words[-1] if prints_one else "file"
    match source:
        case Word(_, [Variable(name, _, "" | ":-" | ":-{}")]):
            return holders.get(name)
    return () if source == "inherited" else None


def paths_read(command: Command) -> list[JsonPath]:
    if command.name == "jq":
        return jq.paths(jq.payload_filter(command.argv) or "")
    # A pattern such as `"tool_name": *"[^"]*"`. Other keys could be at any depth.
    pattern = " ".join(command.argv) if command.name in ("grep", "sed") else ""
    return [(key,) for key in re.findall(r'"(tool_\w+)"(?=[: [\\])', pattern)]


def input_pattern(shell: Shell, readers: list[Command]) -> re.Pattern[str]:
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
