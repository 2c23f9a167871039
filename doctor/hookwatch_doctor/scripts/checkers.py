"""Recognise the commands that run tests, a linter or a type checker."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from hookwatch_doctor.shell_parser import COMPUTED

# These print what they find to stdout. Others use stderr, or it depends on the project.
REPORTS_ON_STDOUT = re.compile(
    r"\b(pytest|rspec|phpunit|tsc|mypy|pyright|eslint|stylelint|flake8|pylint|ruff|rubocop"
    r"|golangci-lint|shellcheck|phpstan)\b"
)
_TOOL = re.compile(
    rf"{REPORTS_ON_STDOUT.pattern}|unittest|jest|vitest|mocha|bats|tox|ctest|vue-tsc|pre-commit"
)
# A script or a subcommand whose name says that it checks.
_CHECK_NAME = re.compile(
    r"(run[-_])?(tests?|lint|checks?|type-?check|verify)([:_-][\w:-]+)?(\.\w+)?"
)
_CHECKER = re.compile(rf"{_TOOL.pattern}|{_CHECK_NAME.pattern}|--test|clippy|vet|analyze")
_RUNS_A_CHECKER = re.compile(
    r"node|npm|npx|pnpm|yarn|bunx?|deno|uvx?|poetry|python[\d.]*|(ba)?sh|make|just|cargo|go|biome"
    r"|dotnet|mvn|gradlew?|swift|mix|flutter|dart|bundle|php|composer|timeout|xargs"
    rf"|{COMPUTED}"
)
# A formatter's job is done whatever it exits with.
_NO_CHECK = re.compile(r".*\b(fix|write|apply|format|fmt|install|version|autocorrect)\b|-[aA]$")
# The start of a command line in Python or JavaScript: `run(["mypy", path]`, `cmd = "npm test"`.
_STARTED = re.compile(
    r"""(?:\b(?:run|call|check_\w+|Popen|system|exec\w*|spawn\w*)\(|\b(?:cmd|command) *=)"""
    r"""\s*((?:[\s\[,]*f?(["'`])[^\n]*?\2)+)"""
)


def is_checker(argv: Sequence[str]) -> bool:
    name, *arguments = map(os.path.basename, argv)
    if name == "test" or any(map(_NO_CHECK.match, arguments)):
        return False
    runs = _RUNS_A_CHECKER.fullmatch(name) and any(map(_CHECKER.fullmatch, arguments[:5]))
    return bool(runs or _CHECKER.fullmatch(name))


def is_own_checker(argv: Sequence[str]) -> bool:
    """Whether it is a project's script, such as `hooks/lint.sh`, which may well exit 2."""
    named = ("/" in word and _CHECK_NAME.fullmatch(os.path.basename(word)) for word in argv[:2])
    return any(named) and not _TOOL.fullmatch(os.path.basename(argv[0]))


def checkers_started_by(code: str) -> list[str]:
    """The command lines of the checkers that a Python or JavaScript program runs."""
    if not re.search(r"subprocess|os\.system|child_process|Bun\.spawn", code):
        return []
    literals = (re.findall(r"""(["'`])(.*?)\1""", found[1]) for found in _STARTED.finditer(code))
    lines = (" ".join(text for _, text in parts) for parts in literals)
    return [line for line in lines if line.strip() and is_checker(line.split())]
