"""Secrets in env files that contain punctuation, such as `SECRET_KEY=k3j(9z&q)`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch_daemon.privacy.names import KIND, Role, read_name, word_before
from hookwatch_daemon.privacy.rule import MaskRule, SecretSpan, is_placeholder

_LINE = re.compile(
    rb"""=(?<=[A-Z\d]=)(?P<quote>["']?)(?P<value>[^\s"'`\\]{8,256}+)(?P=quote)(?=[\r\n]|\\[rn]|$)"""
)
# Another command or setting, a variable, or the end of a tag.
_SYNTAX = re.compile(rb"&&|\|\||\$\(|\$\{\w+[}:]|[;&,]\w+=|</|[;|>&][a-z./]*$")
_CODE = re.compile(rb"[\w.()\[\],=:]*[,()\[\]]$")


def _is_generated(value: bytes) -> bool:
    return (
        re.search(rb"[&,;()<>\[\]{}|]|^\.[^./]", value) is not None
        and re.search(rb"\d", value) is not None
        and not (_SYNTAX.search(value) or _CODE.match(value))
        and not is_placeholder(value.replace(b"${", b""))
    )


def _find(ascii_text: bytes, lowered: bytes) -> Iterator[SecretSpan]:
    for match in _LINE.finditer(ascii_text):
        name = read_name(word_before(ascii_text, match.start()).decode())
        named = name is not None and name.in_capitals and name.role is not Role.AMBIGUOUS
        yield SecretSpan(
            *match.span("value"), KIND if named and _is_generated(match["value"]) else None
        )


ENV_LINE_RULE = MaskRule(
    ("token", "secret", "_key", "ikey", "passw", "passp", "_pass", "pwd"),
    _find,
    "SECRET_KEY=|k3j(9z&q)p0w8",
)
