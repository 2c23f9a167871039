"""Secrets recognised by their name: `API_TOKEN=…`, `"password": "…"`, `--secret …`.

Ordinary code uses the same names (`token = read_token()`), so the value must look secret too.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from hookwatch_daemon.privacy.names import (
    KEY_CLUES,
    KIND,
    LONGEST_NAME,
    QUALIFIER,
    Name,
    Role,
    read_name,
    word_before,
)
from hookwatch_daemon.privacy.rule import MaskRule, SecretSpan, is_placeholder
from hookwatch_daemon.privacy.tokens import pattern_rule

_KEYWORD = rb"(?:token|secret|key|pass(?:word|wd|phrase)?|pwd)"
_NOT_A_VALUE = re.compile(
    rb"(?i)(?:true|false|none|null|nil|undefined|yes|no|on|off|str|string|bytes|any|int|bool"
    rb"|required|optional|write|read|inherit|%s)$" % _KEYWORD
)
# A path, an address, a regular expression or a key's type.
_NOT_A_SECRET = re.compile(
    rb"(?:~|\.{0,2})(?:/[a-z_.-][a-z0-9_.-]*)+$|https?://[^@?]*$"
    rb"|.*(?:\(\?:|\[\^|a-zA-Z|a-z0-9)|[\w.\[]*PrivateKey[A-Za-z\]]*$"
)
# An identifier or a type. Digits suggest a secret, except in words like int32 and sha256.
_CODE = re.compile(
    rb"[&*!@:-]{0,2}(?:[A-Za-z_.$?!]|::|->"
    rb"|(?i:(?<=int)\d\d?|(?<=base)\d\d|(?<=bytes)\d\d?|(?<=sha)\d{1,3}|(?<=oauth)\d|(?<=utf)\d\d?)"
    rb"|(?<=[bui])(?:32|64)|25519|509|(?<=token|ecret|sword)\d|(?<=key)\d|(?<=[sv])\d(?=[_.A-Z]))+$"
)
_NAMES_A_SECRET = re.compile(rb"(?i)(?:^|[\W_])%s(?:$|[\W_])" % _KEYWORD)


def _looks_random(value: bytes, shortest: int) -> bool:
    if len(value) < shortest or b" " in value:
        return False
    sample = value[:80]
    if not _CODE.match(sample):
        return re.search(rb"\d", sample) is not None
    capitals = len(re.findall(rb"[A-Z]", sample))
    return len(sample) >= 20 and sample.isalpha() and 0.3 < capitals / len(sample) < 0.8


def _is_harmless(value: bytes) -> bool:
    return is_placeholder(value) or bool(
        _NOT_A_VALUE.match(value) or _NOT_A_SECRET.match(value[:200])
    )


def _is_secret_literal(name: Name, value: bytes) -> bool:
    if len(value) < 4 or _is_harmless(value):
        return False
    if name.role is Role.AMBIGUOUS:
        return _looks_random(value, 12)
    # A label or a field's name: "Enter your password", "access_token".
    if _NAMES_A_SECRET.search(value) and not re.search(rb"\d", value):
        return name.in_capitals and b" " not in value and b"_" not in value
    if name.role is Role.PASSWORD:
        return True
    if b" " in value:
        return name.in_capitals
    return len(value) >= 6


def _is_secret_word(name: Name, value: bytes, separator: bytes, following: bytes) -> bool:
    """For a value without quotes, which may well be code."""
    if following in (b"(", b"[") or _is_harmless(value):
        return False
    if name.role is Role.AMBIGUOUS:
        return _looks_random(value, 12)
    if _looks_random(value, 6) and not (value.isdigit() and name.role is Role.CREDENTIAL):
        return True
    if separator == b"=" and name.in_capitals:
        if following in (b",", b")") or re.match(rb"(?:os|self|settings|process|config)\.", value):
            return False
        return name.role is Role.PASSWORD or len(value) >= (8 if value.isdigit() else 3)
    if following in (b",", b")") or not re.fullmatch(rb"[a-z][a-z-]{5,}", value):
        return False
    # A plain word: a setting in YAML, a URL or a connection string, or else a variable or prose.
    if separator == b"=":
        return not re.search(_KEYWORD + b"$", value)
    return (
        b":" in separator
        and following in (b"", b"\n", b"\r")
        and (name.in_capitals or len(value) >= 14)
    )


def is_secret_field(key: str, value: str) -> bool:
    """Whether a JSON object's string is a secret, going by its key."""
    name = read_name(key[-LONGEST_NAME:])
    return name is not None and _is_secret_literal(name, value.encode("ascii", "replace"))


_REST_OF_WORD = re.compile(rb"""[^\s"'`\\|]{0,128}""")
_ASSIGNED = rb"""
    (?P<name_end>)
    (?: (?:\\{0,7}["'])?\]?
        (?P<separator>[ \t]{0,24}(?::[ ]&?str(?:ing)?[ ]=|:=|=>|\?=|=(?![=~])|:(?!:))[ \t]{0,24})
      | (?P<space>[ ]) )
    (?: [bru]?(?P<quote>\\{0,7}["']) (?![\s,;).]|\+\s|\+\w+\+)
        (?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){0,8192})
      | (?P<word>[^\s"'`\\&;,()<>\[\]{}|]++) )
"""


def _rule(keyword: str, clues: str, example: str) -> MaskRule:
    pattern = re.compile(f"{keyword}{QUALIFIER}?".encode() + _ASSIGNED, re.VERBOSE)

    def find(ascii_text: bytes, lowered: bytes) -> Iterator[SecretSpan]:
        position = 0
        while match := pattern.search(lowered, position):
            span = _secret_in(match, ascii_text)
            yield span or SecretSpan(*match.span(), None)
            # After a mere space, the next word may be the name of another assignment.
            position = span.end if span else match.end("space" if match["space"] else 0)

    return MaskRule(tuple(clues.split()), find, example)


def _secret_in(match: re.Match[bytes], ascii_text: bytes) -> SecretSpan | None:
    name_end = match.end("name_end")
    before = ascii_text[max(0, name_end - LONGEST_NAME) : name_end]
    written = word_before(ascii_text, name_end)
    # Only an option, `aws configure set` and a Dockerfile's ENV put a space before the value.
    if match["space"] and not (
        written.startswith((b"--", b"aws_")) or before.endswith(b"ENV " + written)
    ):
        return None
    if not (name := read_name(written.decode())):
        return None
    if match["quote"]:
        start, end = match.span("quoted")
        return (
            SecretSpan(start, end, KIND)
            if _is_secret_literal(name, ascii_text[start:end])
            else None
        )
    start, end = match.span("word")
    separator = match["separator"] or b" "
    if not _is_secret_word(name, ascii_text[start:end], separator, ascii_text[end : end + 1]):
        return None
    in_url = before[: -len(written)].endswith((b"?", b"&", b";"))
    if name.role is Role.PASSWORD and not in_url and (rest := _REST_OF_WORD.match(ascii_text, end)):
        # A password may contain punctuation, so mask up to the next command or setting.
        end += len(re.split(rb"&&|\$\(|[;&,]\w+=|</", rest[0], maxsplit=1)[0].rstrip(b";,)]}&>"))
    return SecretSpan(start, end, KIND)


# In `Server=db;Password=(k3j&9z;`, the password is everything up to the next semicolon.
_CONNECTION_STRING = re.compile(
    rb"""(?:(?:;[ ]?(?i:password|pwd)|\bP(?:assword|wd)) = (?P<middle>[^\s;]{4,128}) (?=;)
    | \b(?i:password|pwd) = (?P<first>[^\s;]{4,128}) (?=;[ ]?[A-Za-z][\w ]{1,30}=)
    | ;[ ]?(?i:password|pwd) = (?P<last>[^\s;"'`\\]{4,128}))""",
    re.VERBOSE,
)
# A quoted value, which the rules for assignments judge, or code: `"Password="+value+";"`.
_QUOTED = re.compile(rb"""(\\?["']).*\1$""")
_ONE_NAME = re.compile(rb"""[$#%{(<\[]*[\w.:*'"\[-]+[})>\]%]*""")


def _find_in_connection_strings(ascii_text: bytes, lowered: bytes) -> Iterator[SecretSpan]:
    for match in _CONNECTION_STRING.finditer(ascii_text):
        group = match.lastindex or 0
        value = match[group]
        # `${DB_PASSWORD}` is a placeholder, but a random password can contain `${` too.
        harmless = _QUOTED.match(value) or (_is_harmless(value) and _ONE_NAME.fullmatch(value))
        is_path = value.startswith(b"/") and _NOT_A_SECRET.match(value)
        yield SecretSpan(*match.span(group), None if harmless or is_path else KIND)


ASSIGNMENT_RULES = (
    MaskRule(("password=", "pwd="), _find_in_connection_strings, "Server=db;Pwd=|(k3j&9z;"),
    _rule("token", "token", "export DEPLOY_TOKEN=|a1b2c3d4e5f6"),
    _rule("secret(?:_key_base)?", "secret", '{"client_secret": "|a1b2c3d4e5f6"}'),
    _rule(
        r"key(?<=[\w.-]key)",
        KEY_CLUES,
        "aws_secret_access_key = |a1B2c3D4e5/F6g7H8i9J0a1B2c3D4e5F6g7H8i9J",
    ),
    _rule(
        "pass(?:word|wd|phrase)?",
        "passw passp _pass -pass bpass ppass rpass npass",
        "psql --password |hunter2",
    ),
    _rule("pwd?", "pwd _pw=", "MYSQL_PWD=|hunter2"),
    _rule("_(?:pat|credentials?)", "_pat= _credential", "GH_PAT=|a1b2c3d4e5f6"),
    pattern_rule(
        KIND,
        "password",
        # XML, and PHP's `define`. Unlike those in `nearby.py`, these values needn't look random.
        r"""(?:<password>(?=[^<\s]{4,128}</)|password["'] value=["']"""
        r"""|_password', '(?=[^']{4,128}'\);))"""
        r"""(?P<secret>[^\s<"']{4,128})""",
        "<password>|hunter2</password>",
        any_case=True,
    ),
)
