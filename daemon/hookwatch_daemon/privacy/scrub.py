"""Replace secrets with markers, in text and in JSON values."""

from __future__ import annotations

import heapq
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import orjson

from hookwatch_daemon.privacy.assignments import ASSIGNMENT_RULES, KIND, is_secret_field
from hookwatch_daemon.privacy.private_keys import PRIVATE_KEY_RULE
from hookwatch_daemon.privacy.rule import Rule, Sieve, Span
from hookwatch_daemon.privacy.tokens import TOKEN_RULES

# Where two rules find the same text, the earlier one names the marker.
RULES = (PRIVATE_KEY_RULE, *TOKEN_RULES, *ASSIGNMENT_RULES)
_RANK = {rule: rank for rank, rule in enumerate(RULES)}
_SIEVE = Sieve(RULES)

# The fields of a payload that tie it to its session, call and files. They are never masked.
IDENTIFIERS = frozenset(
    {
        *("hook_event_name", "session_id", "prompt_id", "agent_id", "tool_name", "tool_use_id"),
        *("task_id", "elicitation_id", "cwd", "transcript_path", "agent_transcript_path"),
    }
)
_ESCAPED_ASCII = re.compile(rb"\\u00[2-7]")


class Scrub:
    """Each method hands back the very objects it was given, if they hold no secret."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]
        # Keys repeat from one event to the next.
        self._short_key = lru_cache(maxsize=4096)(self._text)

    def text(self, text: str) -> str | None:
        return self._text(text)

    def data(self, value: Any) -> Any:
        return self._json(value, orjson.dumps(value), ())

    def payload(self, value: Any, raw: bytes) -> tuple[Any, bytes]:
        plain = orjson.dumps(value) if _ESCAPED_ASCII.search(raw) else raw
        masked = self._json(value, plain, IDENTIFIERS)
        return (value, raw) if masked is value else (masked, orjson.dumps(masked))

    def _json(self, value: Any, json: bytes, spared: Collection[str]) -> Any:
        rules = _rules_for(json.lower())
        return self._walk(value, rules, spared) if rules or self._patterns else value

    def _walk(self, value: Any, rules: list[Rule], spared: Collection[str] = ()) -> Any:
        if isinstance(value, str):
            return self._text(value, rules)
        if isinstance(value, list):
            items = _without_split_keys(value) if PRIVATE_KEY_RULE in rules else value
            items = [self._walk(item, rules) for item in items]
            return (
                value if all(new is old for new, old in zip(items, value, strict=True)) else items
            )
        if not isinstance(value, dict):
            return value
        fields, changed = {}, False
        for key, item in value.items():
            if key in spared:
                fields[key] = item
                continue
            new_key = self._short_key(key) if len(key) < 80 else self._text(key)
            new = self._field(key, item, rules) if type(item) is str else self._walk(item, rules)
            fields[new_key] = new
            changed = changed or new is not item or new_key != key
        return fields if changed else value

    def _field(self, key: str, text: str, rules: list[Rule]) -> str:
        if key.endswith(("uthorization", "AUTHORIZATION")):
            header = self._text(f"authorization: {text}", rules)
            if not header.endswith(text):
                return header.removeprefix("authorization: ")
        masked = self._text(text, rules)
        whole_marker = masked.startswith("[redacted:") and masked.endswith("]")
        return _marker(KIND) if not whole_marker and is_secret_field(key, text) else masked

    def _text(self, text: str, rules: list[Rule] | None = None) -> str:
        shadow = text.encode("ascii", "replace")
        folded = shadow.lower()
        if rules is None or len(rules) > 8:
            rules = _rules_for(folded)
        if not (rules or self._patterns):
            return text
        found = [rule.find(shadow, folded) for rule in rules]
        found += [_user_spans(pattern, text) for pattern in self._patterns]
        started = [chain([first], rest) for rest in found if (first := next(rest, None))]
        if not started:
            return text
        return _replace(text, heapq.merge(*started, key=lambda span: span.start))


def mask(text: str) -> str:
    """Mask the well-known secrets, for the log."""
    return _BUILT_IN._text(text)


def _rules_for(folded: bytes) -> list[Rule]:
    return sorted(_SIEVE.rules_for(folded), key=_RANK.__getitem__)


def _user_spans(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    group = pattern.groupindex.get("secret", 0)
    for match in pattern.finditer(text):
        start, end = match.span(group if match[group] is not None else 0)
        if start < end:
            yield Span(start, end, "custom")


def _marker(kind: str) -> str:
    return f"[redacted:{kind}]"


def _replace(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap share the first one's marker."""
    masked = io.StringIO()
    done = 0
    for start, end, kind in spans:
        if start >= done:
            masked.write(text[done:start] + _marker(kind))
        done = max(done, end)
    masked.write(text[done:])
    return masked.getvalue()


def _without_split_keys(items: list[Any]) -> list[Any]:
    """The client gives a patch as a list of lines, none of which looks like a key by itself."""
    if len(items) < 2 or not all(isinstance(item, str) and "\n" not in item for item in items):
        return items
    text = "\n".join(items)
    shadow = text.encode("ascii", "replace")
    lines = list(items)
    row = counted = 0
    for start, end, kind in PRIVATE_KEY_RULE.find(shadow, shadow):
        row += text.count("\n", counted, start)
        counted = start
        for covered in range(row, row + text.count("\n", start, end) + 1):
            lines[covered] = _marker(kind)
    return lines


_BUILT_IN = Scrub()
