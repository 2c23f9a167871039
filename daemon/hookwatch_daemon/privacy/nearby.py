"""A random value right after a secret's name, in any syntax.

`<password>…`, `getenv("API_TOKEN", "…")`, a `name:` and `value:` pair, a value on the next line.
The syntax is weak evidence here, so the value itself must look machine-generated.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch_daemon.privacy.names import (
    KEY_CLUES,
    KIND,
    QUALIFIER,
    Name,
    Role,
    read_name,
    word_before,
)
from hookwatch_daemon.privacy.rule import MaskRule, SecretSpan

_COLOUR = rb"(?:\x1b|\\u001b|\\x1b)\[[\d;]{0,12}[mk]"
_GAP_AND_VALUE = rb"""
    (?P<gap>(?: %s | (?:\s|\\[nrt]){1,80}+ | &quot; | %%3[ad] | %%22 | ["'`*:=,(>|?&$\\\[\]-]
              | (?<![a-z0-9_])(?:value|default|string|str|or|body|none)(?![\w+/-]) ){1,20}+)
    (?P<value>(?:\d{1,9}\|)?[\w+/~.-]{16,}+={0,2})
""" % (_COLOUR,)
_ASSIGNS = re.compile(rb"[=:>]|%3[ad]|value|default")
# A call, a comparison, the next item after an empty value, or a line that has merely ended.
_UNRELATED = re.compile(
    rb"""[(\[] | .*== | .*[=:].*,(?!.*(?:value|default))
    | [^=:,\\>]*(?:\n|\\n)(?!.*value)""",
    re.VERBOSE | re.DOTALL,
)
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RUN = re.compile(rb"[A-Za-z0-9+]{12,}")
_PIECE = re.compile(rb"[A-Z]?[a-z]+|[A-Z]{1,4}(?![a-z])|\d{1,3}")
_LONGEST_MEAN_PIECE = 3
# A path, one of Claude Code's ids, or an identifier full of acronyms.
_NOT_A_SECRET = re.compile(rb"[./~]*/[a-z._-]+/|(?:toolu|msg|req)_|.{0,64}(?:Key|Token|Secret)")
_HEADER = Name(Role.AMBIGUOUS, in_capitals=False)


def _is_random(value: bytes, *, may_be_hex: bool) -> bool:
    """Split at changes of case, `getUserName` gives long pieces and `a1B2cD` short ones."""
    if _NOT_A_SECRET.match(value):
        return False
    if _UUID.fullmatch(value):
        return may_be_hex
    return any(
        len(run) <= _LONGEST_MEAN_PIECE * len(_PIECE.findall(run))
        and (may_be_hex or not (run.islower() or run.isupper()))
        for run in _RUN.findall(value[:200])
    )


def _name_before(ascii_text: bytes, end: int) -> tuple[bytes, Name | None]:
    written = word_before(ascii_text, end)
    if written.lower().endswith((b"auth", b"authorization")):
        return written, _HEADER
    if written.lower() == b"key":
        written = word_before(ascii_text, max(0, end - 4)) + b" " + written
    return written, read_name(written.decode())


def _is_secret(match: re.Match[bytes], ascii_text: bytes) -> bool:
    written, name = _name_before(ascii_text, match.start("gap"))
    gap = re.sub(_COLOUR, b"", match["gap"])
    if not name or not gap or _UNRELATED.match(gap) or ascii_text.startswith(b"(", match.end()):
        return False
    given = bool(_ASSIGNS.search(gap)) or written.startswith(b"--")
    if name.role is Role.AMBIGUOUS and not given:
        return False
    # In prose, the word after "password" or "secret" may well be a commit or an id.
    return _is_random(ascii_text[slice(*match.span("value"))], may_be_hex=given or name.in_capitals)


def _rule(keyword: str, clues: tuple[str, ...], example: str) -> MaskRule:
    pattern = re.compile(f"{keyword}{QUALIFIER}?".encode() + _GAP_AND_VALUE, re.VERBOSE)

    def find(ascii_text: bytes, lowered: bytes) -> Iterator[SecretSpan]:
        position = 0
        while match := pattern.search(lowered, position):
            secret = _is_secret(match, ascii_text)
            yield SecretSpan(*match.span("value"), KIND if secret else None)
            # A long word may end in the next name. Only its end is read again, to stay linear.
            position = match.end() if secret else max(match.start("value"), match.end() - 32)

    return MaskRule(clues, find, example)


_VALUE = "a1B2c3D4e5F6|g7H8i9J0"

NEARBY_RULES = (
    _rule("token", ("token",), f'os.getenv("API_TOKEN", "{_VALUE}")'),
    _rule("secret", ("secret",), f"- name: CLIENT_SECRET\n  value: {_VALUE}"),
    _rule("key", (*KEY_CLUES.split(), "i key", "s key", "t key", "e key"), f"API key: {_VALUE}"),
    _rule("pass(?:word|wd|phrase)?", ("passw", "passp", "_pass"), f"<password>{_VALUE}</password>"),
    _rule("auth(?:orization)?", ("auth",), f"_auth={_VALUE}"),
)
