"""Find text in prompts, replies and tool inputs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime

import orjson

from hookwatch.errors import HookwatchError
from hookwatch.reports.templates import fill, filters, literal

_TERM = re.compile(r'["“]([^"“”]+)["”](?!\S)|(\S+)')
_CONTEXT_CHARS = 9


def search_terms(text: str) -> list[str]:
    """Split `stripe "webhook retries"` into `stripe` and `webhook retries`."""
    return [phrase or word for phrase, word in _TERM.findall(text)]


def near_match(snippet: str, terms: Sequence[str]) -> str:
    """Start a snippet just before its first match, which a narrow column would otherwise cut."""
    found = re.search("|".join(map(re.escape, terms)), snippet, re.IGNORECASE)
    start = found.start() - _CONTEXT_CHARS if found else 0
    return f"…{snippet[start:]}" if start > 1 else snippet


def search_sql(
    terms: Sequence[str],
    since: datetime | None = None,
    project: str | None = None,
    limit: int | None = 50,
    client: str | None = None,
) -> str:
    """A match has every term, in any order. No character in a term is a wildcard."""
    try:
        escaped = [orjson.dumps(term).decode()[1:-1] for term in terms]
    except orjson.JSONEncodeError:
        raise HookwatchError("the text to find is not UTF-8") from None
    values = {
        "terms": f"[{', '.join(map(_lower, terms))}]",
        "text_has_terms": _contains_all("text", terms),
        "prompt_has_terms": _contains_all("prompt", terms),
        "input_has_terms": _contains_all("input", escaped),
        "snippet_length": str(160 + sum(map(len, terms))),
        "limit": None if limit is None else str(limit),
    }
    return fill("search", filters(since, project, client) | values)


def _contains_all(column: str, terms: Sequence[str]) -> str:
    return " AND ".join(f"contains(lower({column}), {_lower(term)})" for term in terms) or "false"


def _lower(term: str) -> str:
    return f"lower({literal(term)})"
