"""PEM and PGP private keys: whole, truncated at either end, numbered by line or inside a diff."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch_daemon.privacy.rule import MaskRule, SecretSpan

_MARK = re.compile(rb"-----(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
_BASE64 = rb"[A-Za-z0-9+/=]"
_MATERIAL = re.compile(_BASE64 + rb"{16}")
# Between two lines of a key: line ends, escaped or not, quotes, line numbers and diff signs.
_GAP = rb"(?:[^A-Za-z\\]|\\{1,4}[nrt\"]){0,24}?"
_HEADER = rb"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}"
_NEXT_LINE = re.compile(rb"%s(?:%s|%s{16,})" % (_GAP, _HEADER, _BASE64))
# These two read backwards from an END mark.
_BACK_GAP = rb"(?:[^A-Za-z\\]|[nrt\"]\\{1,4}){0,24}?"
_LAST_LINES = re.compile(rb"%s(?:%s{1,39}%s)?%s{40,}" % (_BACK_GAP, _BASE64, _BACK_GAP, _BASE64))
_EARLIER_LINE = re.compile(rb"%s%s{40,}" % (_BACK_GAP, _BASE64))
# Far above a 16,384-bit RSA key.
_LONGEST_KEY = 65_536


def _find(ascii_text: bytes, lowered: bytes) -> Iterator[SecretSpan]:
    done = 0
    for mark in _MARK.finditer(ascii_text):
        if mark.start() < done:
            continue
        start, end = mark.span()
        if mark[1] == b"BEGIN":
            end = _end_of_key(ascii_text, end)
        else:
            start -= _length_of_tail(ascii_text[max(done, start - _LONGEST_KEY) : start][::-1])
        # A BEGIN or END line with no key material is just code that mentions it.
        yield SecretSpan(start, end, None if (start, end) == mark.span() else "private-key")
        done = end


def _end_of_key(ascii_text: bytes, body: int) -> int:
    closing = _MARK.search(ascii_text, body, body + _LONGEST_KEY)
    end = body
    while line := _NEXT_LINE.match(
        ascii_text, end, closing.start() if closing else len(ascii_text)
    ):
        end = line.end()
    if closing and closing[1] == b"END":
        between = ascii_text[body : closing.start()]
        if end > body or (_MATERIAL.search(between) and b"(" not in between):
            return closing.end()
    return end


def _length_of_tail(backwards: bytes) -> int:
    length = 0
    line = _LAST_LINES.match(backwards)
    while line:
        length = line.end()
        line = _EARLIER_LINE.match(backwards, length)
    return length


PRIVATE_KEY_RULE = MaskRule(
    ("e key-----", "key block-"),
    _find,
    f"-----BEGIN RSA PRIV|ATE KEY-----\n{'MIIa1B2c' * 8}\nc3D4==\n-----END RSA PRIV|ATE KEY-----",
)
