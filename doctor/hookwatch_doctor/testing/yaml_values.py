"""Read YAML by the type that we expect, so that a mistake names its line and `no` stays text."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

import yaml

from hookwatch.errors import HookwatchError
from hookwatch_doctor.checks.spelling import closest

MAX_BYTES = 16 << 20
MAX_DEPTH = 100
# With aliases expanded. A few lines of aliases can stand for billions of values.
MAX_VALUES = 200_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d{1,2})?", re.ASCII)
_BOOLEANS = {
    word: word.lower() == "true" for word in ("true", "True", "TRUE", "false", "False", "FALSE")
}
_SYNTAX_HINTS = {
    r"(?m)^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "This line or the one before has a non-breaking space; type a plain one.",
    "(?m)^```": "Remove the ``` lines around it.",
}
_GENERAL_HINT = "Check the indentation, and quote text that has any of : , [ ] { } * & #"
_Word = TypeVar("_Word", bound=str)


class CaseFileError(HookwatchError):
    """A mistake in a case file. The message starts with the file and the line."""


@dataclass(frozen=True, slots=True)
class Value:
    """A YAML node that we haven't given a type yet. `name` is the key that it stands under."""

    path: Path
    node: yaml.Node
    name: str

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1

    @property
    def is_null(self) -> bool:
        return self.node.tag == f"{_TAG}null"

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def fail(self, problem: str) -> NoReturn:
        raise CaseFileError(f"{self.path}:{self.line}: {problem}")

    def text(self) -> str:
        """A scalar exactly as it was typed: `007`, `no` and `1.10` are not converted."""
        if self.is_null:
            self.fail(f'{self.name} has no value; write "" for empty text')
        if not isinstance(self.node, yaml.ScalarNode):
            self.fail(f"{self.name} must be text; put it in quotes if it starts with [ or {{")
        if not self.node.tag.startswith(_TAG):
            self.fail(f"{self.name} starts with `!`, so it must be in quotes")
        return str(self.node.value)

    def texts(self) -> list[str]:
        """One text, or a list of them."""
        many = isinstance(self.node, yaml.SequenceNode)
        return [item.text() for item in (self.items() if many else [self])]

    def one_of(self, words: Collection[_Word]) -> _Word:
        given = "" if self.is_null else self.text()
        if given not in words:
            close = closest(given, words)
            hint = f"did you mean {close}?" if close else f"use one of: {', '.join(words)}"
            self.fail(f"{self.name} can't be {given!r}; {hint}")
        return cast(_Word, given)

    def number(self) -> float:
        if not _JSON_NUMBER.fullmatch(given := self.text()):
            self.fail(f"{self.name} must be a number such as 2 or 0.5, not {given!r}")
        return float(given) if re.search("[.eE]", given) else int(given)

    def items(self) -> list[Value]:
        if not isinstance(self.node, yaml.SequenceNode):
            self.fail(f"{self.name} must be a list, with `- ` before each item")
        return [Value(self.path, node, self.name) for node in self.node.value]

    def mapping(self, keys: Collection[str] | None = None, hint: str = "") -> dict[str, Value]:
        """The entries by key. If `keys` is given, any other key is a mistake."""
        if not self.is_mapping:
            self.fail(f"{self.name} must be a mapping of `key: value`")
        merged: dict[str, Value] = {}
        own: dict[str, Value] = {}
        for key_node, node in self.node.value:
            key = Value(self.path, key_node, "a key")
            if key_node.tag == f"{_TAG}merge":
                base = Value(self.path, node, "`<<`")
                for part in [base] if base.is_mapping else base.items():
                    merged = part.mapping(keys, hint) | merged
            elif (name := key.text()) in own:
                key.fail(f"`{name}` is given twice; the first is on line {own[name].line}")
            elif keys is not None and name not in keys:
                close = closest(name, keys, cutoff=0.7)
                advice = f"did you mean `{close}`?" if close else f"it takes {', '.join(keys)}."
                key.fail(f"unknown key `{name}` in {self.name}; {advice}{hint}")
            else:
                own[name] = Value(self.path, node, f"`{name}`")
        return merged | own

    def json(self, like: Any = None) -> Any:
        """The JSON value, typed as the example `like` is. So `command: true` gives text."""
        if isinstance(like, dict) or (like is None and self.is_mapping):
            examples = like or {}
            return {key: item.json(examples.get(key)) for key, item in self.mapping().items()}
        if isinstance(like, list) or (like is None and isinstance(self.node, yaml.SequenceNode)):
            return [item.json() for item in self.items()]
        if isinstance(like, str):
            return self.text()
        if self.is_null:
            return None
        given = self.text()
        if isinstance(like, bool):
            if given.lower() not in _Loader.bool_values:
                self.fail(f"{self.name} must be true or false, not {given!r}")
            return _Loader.bool_values[given.lower()]
        unquoted = isinstance(self.node, yaml.ScalarNode) and not self.node.style
        if like is not None or (unquoted and _JSON_NUMBER.fullmatch(given)):
            return self.number()
        return _BOOLEANS.get(given, given) if unquoted else given


def as_yaml(value: Any) -> str:
    """YAML that `Value.json` reads back unchanged."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML would write `1e3` bare, and turn an unusual line break such as U+0085 into a space.
        needs_quotes = _JSON_NUMBER.fullmatch(data) or not data.isprintable()
        return self.represent_scalar(f"{_TAG}str", data, '"' if needs_quotes else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def read_documents(path: Path) -> Iterator[Value]:
    """The file's documents that aren't empty. `---` separates them."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise CaseFileError(f"{path}: a case file can be at most {MAX_BYTES >> 20} MiB")
    try:
        _check_size(path, data)
        documents = [Value(path, node, "the file") for node in yaml.compose_all(data, _Loader)]
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise CaseFileError(f"{path}:{line}: {error.reason}; save it as UTF-8 text") from None
    except yaml.MarkedYAMLError as error:
        raise CaseFileError(f"{path}:{_syntax_problem(error, data)}") from None
    return (document for document in documents if not document.is_null)


def _check_size(path: Path, data: bytes) -> None:
    """Refuse deep nesting, which crashes the YAML library, and aliases that expand hugely."""
    values = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            # Until the collection ends, an alias to it is a cycle.
            sizes[event.anchor] = MAX_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if values > MAX_VALUES or len(open_collections) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise CaseFileError(f"{path}:{line}: over the limit of {limits}")


def _syntax_problem(error: yaml.MarkedYAMLError, data: bytes) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    problem = f"{line + 1}: invalid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != line:
        problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
    # The cause is often on the line before the one where parsing fails.
    lines = b"\n".join(data.splitlines()[max(0, line - 1) : line + 1]).decode(errors="replace")
    hints = (hint for pattern, hint in _SYNTAX_HINTS.items() if re.search(pattern, lines))
    return f"{problem}. {next(hints, _GENERAL_HINT)}"
