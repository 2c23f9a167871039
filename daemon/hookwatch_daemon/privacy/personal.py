"""Mask the fields in which other clients say who the user is, such as Cursor's `user_email`."""

from __future__ import annotations

import re
from typing import Any

_PERSONAL_KEY = re.compile(r"e[-_]?mail|^(user|account)[-_]?(name|id|login|info)?$", re.IGNORECASE)
_MARKER = "[redacted:personal]"


def without_personal_fields(value: Any) -> Any:
    """At any depth, in a tool's input too."""
    if type(value) is list:
        return [without_personal_fields(item) for item in value]
    if type(value) is dict:
        return {
            key: _MARKER if item and _PERSONAL_KEY.search(key) else without_personal_fields(item)
            for key, item in value.items()
        }
    return value
