"""Mask the fields in which other clients say who the user is, such as Cursor's `user_email`."""

from __future__ import annotations

import re
from typing import Any

_PERSONAL_KEY = re.compile(r"e[-_]?mail|^(user|account)[-_]?(name|id|login|info)?$", re.IGNORECASE)
_MARKER = "[redacted:personal]"


def without_personal_fields(payload: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _MARKER if value and _PERSONAL_KEY.search(key) else value
        for key, value in payload.items()
    }
