"""A JSON text that is edited in place, so that every byte outside an edit stays as it was."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

KeyPath = tuple[str | int, ...]

_SPACE = re.compile(r"[ \t\r\n]*")
_INDENT = re.compile(r"[\r\n]([ \t]*)[^\s]")
_LINE_END = re.compile(r"\r\n|\n|\r")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True, slots=True)
class _Span:
    """Where an object member or a list element is in the text. `start` includes the key."""

    key: str | int
    start: int
    value_start: int
    end: int


class Document:
    """`text` must be valid JSON. Where a key repeats, the last one counts, as in JavaScript."""

    def __init__(self, text: str) -> None:
        self.text = text
        line_end, indent = _LINE_END.search(text), _INDENT.search(text)
        self._line_end = line_end[0] if line_end else "\n"
        # None for a file that is written on one line.
        self._indent = indent[1] if indent else None
        if not self._children(self._find(())):
            self._indent = "  "

    def get(self, path: KeyPath = ()) -> Any:
        """The value at `path`, or None if there is none."""
        value = json.loads(self.text)
        for step in path:
            try:
                value = value[step]
            except (LookupError, TypeError):
                return None
        return value

    def line_of(self, path: KeyPath) -> int:
        return self.text.count("\n", 0, self._find(path).start) + 1

    def append(self, path: KeyPath, value: object, key: str | None = None) -> None:
        """Add an element to a list or, with `key`, a member to an object."""
        container = self._find(path)
        children = self._children(container)
        if children:
            last = children[-1]
            gap = self.text[len(self.text[: last.start].rstrip(" \t\r\n")) : last.start]
            margin = self._margin(last.start) if _LINE_END.search(gap) else None
            if margin is not None:
                gap = self._line_end + margin
            elif len(children) == 1:
                gap = " "
            self._splice(last.end, last.end, f",{gap}{self._render(key, value, margin)}")
            return
        inside = self._render(key, value, None)
        if self._indent is not None:
            outer = self._margin(container.start)
            inner = outer + self._indent
            inside = self._line_end.join(("", inner + self._render(key, value, inner), outer))
        self._splice(container.value_start + 1, container.end - 1, inside)

    def replace(self, path: KeyPath, value: object) -> None:
        span = self._find(path)
        spread = _LINE_END.search(self.text, span.value_start, span.end)
        margin = self._margin(span.start) if spread else None
        self._splice(span.value_start, span.end, self._render(None, value, margin))

    def remove(self, path: KeyPath) -> None:
        """The inverse of `append`."""
        container, span = self._find(path[:-1]), self._find(path)
        children = self._children(container)
        index = children.index(span)
        if index > 0:
            self._splice(children[index - 1].end, span.end, "")
        elif len(children) > 1:
            self._splice(span.start, children[1].start, "")
        else:
            self._splice(container.value_start + 1, container.end - 1, "")

    def is_repeated(self, path: KeyPath) -> bool:
        """Whether removing this member would bring an earlier one of its name into force."""
        return [child.key for child in self._children(self._find(path[:-1]))].count(path[-1]) > 1

    def _find(self, path: KeyPath) -> _Span:
        start = self._skip_space(0)
        span = _Span("", start, start, len(self.text.rstrip(" \t\r\n")))
        for step in path:
            span = {child.key: child for child in self._children(span)}[step]
        return span

    def _children(self, container: _Span) -> list[_Span]:
        children: list[_Span] = []
        at = self._skip_space(container.value_start + 1)
        while at < container.end - 1:
            start = at
            key: str | int = len(children)
            if self.text[container.value_start] == "{":
                key, at = _DECODER.raw_decode(self.text, at)
                at = self._skip_space(self._skip_space(at) + 1)
            end = _DECODER.raw_decode(self.text, at)[1]
            children.append(_Span(key, start, at, end))
            at = self._skip_space(self._skip_space(end) + 1)
        return children

    def _skip_space(self, at: int) -> int:
        space = _SPACE.match(self.text, at)
        return space.end() if space else at

    def _margin(self, at: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, at) for end in "\r\n") + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, key: str | None, value: object, margin: str | None) -> str:
        indent = None if margin is None else self._indent
        text = json.dumps(value, indent=indent, ensure_ascii=False)
        text = text.replace("\n", self._line_end + (margin or ""))
        return text if key is None else f"{json.dumps(key)}: {text}"

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
