"""Find text in prompts, replies and tool inputs."""

from __future__ import annotations

from datetime import datetime

import orjson

from hookwatch.errors import HookwatchError
from hookwatch.reports import fill, filters, literal


def search_sql(
    text: str, since: datetime | None = None, project: str | None = None, limit: int | None = 50
) -> str:
    """`text` is matched as it is: no character in it is a wildcard."""
    try:
        escaped = orjson.dumps(text).decode()[1:-1]
    except orjson.JSONEncodeError:
        raise HookwatchError("the text to find is not UTF-8") from None
    values = {"text": literal(text), "escaped": literal(escaped)}
    most = None if limit is None else str(limit)
    return fill("search", {**filters(since, project), **values, "limit": most})
