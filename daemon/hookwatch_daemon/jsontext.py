"""Parse JSON as JavaScript writes it, into text that orjson and DuckDB accept."""

from __future__ import annotations

import re
from typing import Any

import orjson

# Group 1 is a lone surrogate. The other branches skip escaped backslashes and valid pairs.
_ESCAPES = re.compile(
    rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)


def parse(data: bytes) -> tuple[Any, bytes]:
    """Return the value and its valid text. Raises `orjson.JSONDecodeError`.

    JavaScript leaves a lone surrogate where it cuts a string inside an emoji. It becomes U+FFFD.
    """
    try:
        return orjson.loads(data), data
    except orjson.JSONDecodeError:
        repaired = _ESCAPES.sub(lambda match: b"\\ufffd" if match[1] else match[0], data)
        repaired = repaired.decode("utf-8-sig", "replace").encode()
        return orjson.loads(repaired), repaired
