"""Replace secrets with markers, in text and in JSON values."""

from __future__ import annotations

import heapq
import operator
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, TypeAlias

import orjson

from hookwatch_daemon.privacy.assignments import ASSIGNMENT_RULES, is_secret_field
from hookwatch_daemon.privacy.commands import COMMAND_RULES
from hookwatch_daemon.privacy.env_lines import ENV_LINE_RULE
from hookwatch_daemon.privacy.names import KIND
from hookwatch_daemon.privacy.nearby import NEARBY_RULES
from hookwatch_daemon.privacy.prefixes import PREFIX_RULES
from hookwatch_daemon.privacy.private_keys import PRIVATE_KEY_RULE
from hookwatch_daemon.privacy.rule import MaskRule, Prefilter, SecretSpan
from hookwatch_daemon.privacy.tokens import TOKEN_RULES

# Where two rules find the same text, the earlier one names the marker.
RULES = (
    PRIVATE_KEY_RULE,
    *TOKEN_RULES,
    *PREFIX_RULES,
    *ASSIGNMENT_RULES,
    *NEARBY_RULES,
    *COMMAND_RULES,
    ENV_LINE_RULE,
)
_PREFILTER = Prefilter(RULES)
# Running the prefilter on a text costs about as much as running this many rules.
_PREFILTER_COST = 3
# Checking this many blocks recording for a few seconds. The text after them is masked unread.
MAX_CANDIDATES = 200_000
UNCHECKED = "[redacted:unchecked]"

# The fields of a payload that tie it to its session, call and files. They are never masked.
IDENTIFIERS = frozenset(
    {
        *("hook_event_name", "session_id", "prompt_id", "agent_id", "tool_name", "tool_use_id"),
        *("task_id", "elicitation_id", "cwd", "transcript_path", "agent_transcript_path"),
    }
)
_VALUE_KEYS = ("value", "Value")
_ESCAPED_ASCII = re.compile(rb"\\u00[2-7]")
_Patterns: TypeAlias = tuple[re.Pattern[str], ...]


class SecretScrub:
    """Masks secrets. If there are none, each method returns the same object that it was given."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = tuple(map(re.compile, patterns))

    def text(self, text: str) -> str | None:
        return _mask(text, self._patterns)

    def data(self, value: Any) -> Any:
        return self._json(value, orjson.dumps(value), ())

    def payload(self, value: Any, raw: bytes) -> tuple[Any, bytes]:
        plain = orjson.dumps(value) if _ESCAPED_ASCII.search(raw) else raw
        masked = self._json(value, plain, IDENTIFIERS)
        return (value, raw) if masked is value else (masked, orjson.dumps(masked))

    def _json(self, value: Any, json: bytes, spared: Collection[str]) -> Any:
        rules = _PREFILTER.rules_for(json.lower())
        if not (rules or self._patterns):
            return value
        return _Masking(rules, self._patterns).walk(value, spared)


def mask(text: str) -> str:
    """Mask the well-known secrets, for the log."""
    return _mask(text, ())


def _mask(text: str, patterns: _Patterns) -> str:
    ascii_text = text.encode("ascii", "replace")
    lowered = ascii_text.lower()
    rules = _PREFILTER.rules_for(lowered)
    if not (rules or patterns):
        return text
    return _Masking(rules, patterns).apply(rules, text, ascii_text, lowered)


# Keys repeat from one event to the next.
_mask_short_key = lru_cache(maxsize=4096)(_mask)


@dataclass(slots=True)
class _Masking:
    """Masks one text or JSON value, using only the rules that the prefilter chose for it."""

    rules: Sequence[MaskRule]
    patterns: _Patterns
    candidates: int = 0

    def walk(self, value: Any, spared: Collection[str] = ()) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return self._list("", value)
        if not isinstance(value, dict):
            return value
        fields, changed = {}, False
        for key, item in value.items():
            if key in spared:
                fields[key] = item
                continue
            new_key = _mask_short_key(key, self.patterns) if len(key) < 80 else self.text(key)
            new = self._named(_name_in(value) if key in _VALUE_KEYS else key, item)
            fields[new_key] = new
            changed = changed or new is not item or new_key != key
        return fields if changed else value

    def _named(self, name: str, item: Any) -> Any:
        if type(item) is str:
            return self._field(name, item) if name else self.text(item)
        return self._list(name, item) if type(item) is list else self.walk(item)

    def _list(self, name: str, value: list[Any]) -> list[Any]:
        """Judge each item by the list's key, or by the option before it: `["--token", "abc"]`."""
        items, option = [], ""
        for item in _without_split_keys(value) if PRIVATE_KEY_RULE in self.rules else value:
            is_option = type(item) is str and item.startswith("--")
            items.append(self._named(name if is_option else option or name, item))
            option = item if is_option and "=" not in item and "--no-" not in item else ""
        return value if all(map(operator.is_, items, value)) else items

    def _field(self, key: str, text: str) -> str:
        if key.endswith(("uthorization", "AUTHORIZATION", "auth", "Auth", "AUTH")):
            header = self.text(f"authorization: {text}")
            if not header.endswith(text):
                return header.removeprefix("authorization: ")
        masked = self.text(text)
        whole_marker = masked.startswith("[redacted:") and masked.endswith("]")
        return _marker(KIND) if not whole_marker and is_secret_field(key, text) else masked

    def text(self, text: str) -> str:
        ascii_text = text.encode("ascii", "replace")
        lowered = ascii_text.lower()
        rules = _PREFILTER.rules_for(lowered) if len(self.rules) > _PREFILTER_COST else self.rules
        return self.apply(rules, text, ascii_text, lowered)

    def apply(self, rules: Sequence[MaskRule], text: str, ascii_text: bytes, lowered: bytes) -> str:
        found = [rule.find(ascii_text, lowered) for rule in rules]
        found += [_user_spans(pattern, text) for pattern in self.patterns]
        started = [chain([first], rest) for rest in found if (first := next(rest, None))]
        if not started:
            return text
        return self._replace(text, heapq.merge(*started, key=operator.itemgetter(0)))

    def _replace(self, text: str, spans: Iterable[SecretSpan]) -> str:
        """Overlapping secrets become one marker, named after the first."""
        pieces = list[str]()
        done = 0
        for start, end, kind in spans:
            self.candidates += 1
            if self.candidates > MAX_CANDIDATES:
                return "".join((*pieces, text[done:start], UNCHECKED))
            if kind:
                if start >= done:
                    pieces += text[done:start], _marker(kind)
                done = max(done, end)
        return "".join((*pieces, text[done:])) if pieces else text


def _name_in(pair: dict[str, Any]) -> str:
    """The name of a setting or header that is written as `{"name": …, "value": …}`."""
    names = (pair.get(key) for key in ("name", "Name", "key", "Key"))
    return next((name for name in names if type(name) is str), "")


def _user_spans(pattern: re.Pattern[str], text: str) -> Iterator[SecretSpan]:
    group = pattern.groupindex.get("secret", 0)
    for match in pattern.finditer(text):
        start, end = match.span(group if match[group] is not None else 0)
        if start < end:
            yield SecretSpan(start, end, "custom")


def _marker(kind: str) -> str:
    return f"[redacted:{kind}]"


def _without_split_keys(items: list[Any]) -> list[Any]:
    """Mask a private key that spans a list's items, as in Claude Code's line-by-line patches."""
    if len(items) < 2 or not all(isinstance(item, str) and "\n" not in item for item in items):
        return items
    text = "\n".join(items)
    ascii_text = text.encode("ascii", "replace")
    lines = list(items)
    row = counted = 0
    for start, end, kind in PRIVATE_KEY_RULE.find(ascii_text, ascii_text):
        if kind is None:
            continue
        row += text.count("\n", counted, start)
        counted = start
        for covered in range(row, row + text.count("\n", start, end) + 1):
            lines[covered] = _marker(kind)
    return lines
