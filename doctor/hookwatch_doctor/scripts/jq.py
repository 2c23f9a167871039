"""What a jq command reads from its input, and what it prints."""

from __future__ import annotations

import re

from hookwatch_doctor.scripts.facts import JsonPath
from hookwatch_doctor.shell_parser import COMPUTED

# How many values each option takes.
_OPTIONS = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1}
_OTHER_INPUT = re.compile(r"-[a-zA-Z]*[nsRf][a-zA-Z]*|--(null|slurp$|raw-in|from-file).*")
_PATH = re.compile(r"(?:\.[A-Za-z_]\w*\??)+")
_INTERPOLATION = r"\\\(((?:[^()]|\([^()]*\))*)\)"
_STRING = re.compile(rf'"(?:{_INTERPOLATION}|\\.|[^"\\])*+"')
# The innermost brackets, with any function's name before them and any path after them.
_BRACKETS = re.compile(r"(?:\b(\w+)(?=\())?([(\[{])([^()\[\]{}]*)[)\]}]\??(?:\.\w+\??)*")
# In the brackets of other functions, such as `map(.name)`, `.` is no longer the same value.
_KEEPS_INPUT = (None, "select", "if", "then", "elif", "else", "and", "or")


def operands(argv: list[str]) -> list[str]:
    """The filter, and any files."""
    found, arguments = [], argv[:0:-1]
    while arguments:
        argument = arguments.pop()
        if not argument.startswith("-"):
            found.append(argument)
        elif skipped := _OPTIONS.get(argument):
            del arguments[-skipped:]
    return found


def payload_filter(argv: list[str]) -> str | None:
    """The filter, if it is applied to the JSON on stdin."""
    given = [operand for operand in operands(argv) if operand not in ("/dev/stdin", "-")]
    return given[0] if len(given) == 1 and not any(map(_OTHER_INPUT.fullmatch, argv)) else None


def paths(jq_filter: str) -> list[JsonPath]:
    """Follows `|` while each stage is one path or a `select`, as in `.tool_input | .command`."""
    found: list[JsonPath] = []
    parent: JsonPath = ()
    for stage in _split(re.sub(r'\.?\["(\w+)"\]', r".\1", jq_filter), r"\|"):
        flat = _without_brackets(stage)
        if re.search(rf"{COMPUTED}|\$\w+\.|[^=!<>]=[^=]|^=|\b(def|reduce|foreach)\b", flat):
            break
        own = [(*parent, *path.replace("?", "").split(".")[1:]) for path in _PATH.findall(flat)]
        found += own
        if re.fullmatch(rf"{_PATH.pattern}(\s*//\s*\{{\}})?", stage):
            parent = own[0]
        elif not re.fullmatch(r"\.|select\(.*\)|.* as \$\w+", stage, re.DOTALL):
            break
    return found


def outputs(jq_filter: str) -> list[str]:
    """The source text of each value that the filter can end in."""
    return [
        text
        for branch in _split(jq_filter, r"\b(?:then|elif|else|end)\b")
        if (text := _split(branch, r"\|")[-1]).startswith(("{", '"'))
    ]


def _split(text: str, separator: str) -> list[str]:
    """Split at the separator, except in strings and brackets."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(rf"(?P<at>{separator})|{_STRING.pattern}|[()\[\]{{}}]", text):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found["at"] and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]


def _without_brackets(stage: str) -> str:
    """Keep only the text that is applied to the stage's input: `.a .b` of `[.a, (.b | .c)]`."""

    def interpolations(string: re.Match[str]) -> str:
        inner = (_STRING.sub(" ", code) for code in re.findall(_INTERPOLATION, string[0]))
        return " ".join(["text", *(f"({code})" for code in inner)])

    def contents(brackets: re.Match[str]) -> str:
        function, opening, inner = brackets.groups()
        if opening == "{":
            # `{cwd}` is short for `{cwd: .cwd}`.
            inner = re.sub(r"(^|,)\s*([A-Za-z_]\w*)\s*(?=,|$)", r"\1 .\2", inner)
        return f" {inner.partition('|')[0]} " if function in _KEEPS_INPUT else " "

    text, changes = _STRING.sub(interpolations, stage), 1
    while changes:
        text, changes = _BRACKETS.subn(contents, text)
    return text
