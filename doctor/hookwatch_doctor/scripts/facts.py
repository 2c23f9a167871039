"""What a script reads, prints and exits with, whatever its language."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.shell_parser import COMPUTED, Command, Shell

JsonPath: TypeAlias = tuple[str, ...]

# Function calls are inlined. These limits stop recursion and very large scripts.
MAX_CALL_DEPTH = 4
MAX_STATEMENTS = 3000

_TOKEN = re.compile(
    r"""\s*(?://[^\n]*\n\s*)*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|[\w$\ufffc]+|\.\.\.|\S)"""
)
_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True, slots=True)
class ScriptStep:
    """One thing that a script does: print `text` or `json`, or exit."""

    # The ids of the enclosing branches, as in `shell_parser.Context.block`.
    block: tuple[int, ...]
    text: str | None = None
    to_stderr: bool = False
    json: dict[str, Any] | None = None
    # The object is printed in Python's or JavaScript's notation, such as {'a': True}, not as JSON.
    not_json: bool = False
    # UNKNOWN for a computed code.
    exit: int | None = None
    # The enclosing `if` tests the payload, as in `if "rm" in command`.
    on_input: bool = False
    # For an exit that doesn't end the script, the reason: "it runs in a subshell".
    ineffective: str = ""


class Unreadable(Exception):
    """Why a script can't be analysed."""


@dataclass(slots=True)
class Facts:
    # For messages: the script's name, or "the command".
    where: str
    text: str
    steps: list[ScriptStep] = field(default_factory=list)
    # Variables that it reads but never sets. True if it handles an empty value.
    variables: dict[str, bool] = field(default_factory=dict)
    # Paths that it reads from the payload.
    paths: list[JsonPath] = field(default_factory=list)
    reads_stdin: bool = False
    reads_arguments: bool = False
    # It loads other files (`source`, dotenv), which may set any variable.
    includes: bool = False
    # The parsed text, if it is a shell script.
    shell: Shell | None = None
    # A shell script's commands in running order, with the calls of its functions inlined.
    commands: list[Command] = field(default_factory=list)
    # Those among them that have the payload on their stdin.
    given_payload: list[Command] = field(default_factory=list)

    @property
    def code(self) -> str:
        """The text without its `#` comment lines."""
        return re.sub(r"(?m)^\s*#.*", "", self.text)

    def note_variable(self, name: str, *, optional: bool) -> None:
        self.variables[name] = optional or self.variables.get(name, False)

    def before(self, step: ScriptStep) -> list[ScriptStep]:
        """The steps that have always run by the time this one does."""
        earlier = self.steps[: self.position(step)]
        return [other for other in earlier if other.block == step.block[: len(other.block)]]

    def after(self, step: ScriptStep) -> list[ScriptStep]:
        """The steps that follow in the same branch, up to its exit."""
        following = []
        for other in self.steps[self.position(step) + 1 :]:
            if other.block == step.block:
                following.append(other)
                if other.exit is not None:
                    break
        return following

    def can_exit_2(self) -> bool:
        """A computed exit code counts if the script has a 2 to compute it from."""
        codes = [step.exit for step in self.steps]
        has_2 = re.search(r"(?:[=?:(]|return|else|exit) *2\b(?!>)|\b2 if\b", self.code)
        return 2 in codes or (UNKNOWN in codes and bool(has_2 or self.includes))

    def position(self, step: ScriptStep) -> int:
        return next(index for index, other in enumerate(self.steps) if other is step)


def printed(block: tuple[int, ...], text: str, *, to_stderr: bool) -> ScriptStep:
    not_json = bool(re.match(r"\s*\{\s*['\w]", text))
    return ScriptStep(block, text, to_stderr, object_literal(text, whole=True), not_json)


def object_literal(text: str, *, whole: bool) -> dict[str, Any] | None:
    """Parse an object literal in JSON, jq or JavaScript. Each computed value becomes UNKNOWN.

    With `whole`, return None if any text follows the object.
    """
    if not text.lstrip().startswith("{"):
        return None
    tokens = _TOKEN.findall(text[:20_000])[::-1]
    try:
        value = _value(tokens, until=())
    except (IndexError, ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not (whole and tokens) else None


def _value(tokens: list[str], until: tuple[str, ...] = (",", "}")) -> Any:
    value = UNKNOWN
    if tokens[-1] == "{":
        value = _object(tokens)
    elif tokens[-1] in _CONSTANTS:
        value = _CONSTANTS[tokens.pop()]
    elif tokens[-1][0] in "\"'" and len(tokens[-1]) > 1:
        value = tokens.pop()[1:-1]
        value = UNKNOWN if re.search(rf"{COMPUTED}|\\\(|%s", value) else value
    depth = 0
    while until and (depth or tokens[-1] not in until):
        token, value = tokens.pop(), UNKNOWN
        depth += (token in "([{") - (token in ")]}")
    return value


def _object(tokens: list[str]) -> dict[str, Any]:
    found = {}
    tokens.pop()
    while (token := tokens.pop()) != "}":
        if token == ",":
            continue
        key = token.strip("\"'").lstrip("$")
        if not re.fullmatch(r"[\w-]+", key):
            raise ValueError("a computed or spread key could be any key")
        if tokens[-1] == ":":
            tokens.pop()
            found[key] = _value(tokens)
        else:
            found[key] = UNKNOWN
    return found
