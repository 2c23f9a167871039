"""What a jq command reads from its input."""

from __future__ import annotations

import re

from hookwatch_doctor.scripts.facts import JsonPath
from hookwatch_doctor.shell_parser import COMPUTED

# How many values each option takes.
_OPTIONS = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1}
_OTHER_INPUT = re.compile(r"-[a-zA-Z]*[nsRf][a-zA-Z]*|--(null|slurp$|raw-in|from-file).*")
_PATH = re.compile(r"(?:\.[A-Za-z_]\w*\??)+")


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
    given = operands(argv)
    return given[0] if len(given) == 1 and not any(map(_OTHER_INPUT.fullmatch, argv)) else None


def paths(jq_filter: str) -> list[JsonPath]:
    text = re.sub(r'\.?\["(\w+)"\]', r".\1", jq_filter)
    text = re.sub(r'"(?:\\.|[^"\\])*"', _interpolations, text)
    # Only the part before the first `|` reads the payload itself.
    stage = text.partition("|")[0].strip().removeprefix("select(")
    if re.search(rf"{COMPUTED}|\w\(|[\])]\??\.|\$\w+\.|[^=!<>]=[^=]", stage):
        return []
    return [tuple(path.replace("?", "").split(".")[1:]) for path in _PATH.findall(stage)]


def _interpolations(string: re.Match[str]) -> str:
    return " ".join(['""', *re.findall(r"\\\(([.\w]+)\)", string[0])])
