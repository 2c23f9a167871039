"""Rewrite the text inside a payload, such as to move its paths to another checkout."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with `change` applied to each string that isn't a key."""
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def replace_folders(text: str, folders: Mapping[str, str]) -> str:
    """Replace whole folder names only: `/a/shop` in `/a/shop/x`, but not in `/a/shop-old`."""
    longest_first = sorted((path for path in folders if path != "/"), key=len, reverse=True)
    if not longest_first:
        return text
    pattern = rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w-]|\.\w)"
    return re.sub(pattern, lambda match: folders[match[0]], text)
