"""Which names say that their value is a secret."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

KIND = "secret"
LONGEST_NAME = 64


class Role(Enum):
    PASSWORD = auto()  # people choose these, so any word can be one
    CREDENTIAL = auto()
    AMBIGUOUS = auto()  # a bare `token`, or some `*_KEY`: only a random-looking value counts


@dataclass(frozen=True, slots=True)
class Name:
    role: Role
    in_capitals: bool


# What may follow the keyword without changing its meaning: `API_TOKEN_PROD`, `PASSWORD2`.
QUALIFIER = (
    r"(?:[_-]?(?:v?\d\d?|prod(?:uction)?|dev(?:elopment)?|stag(?:ing|e)|test|live|local|ci|db"
    r"|old|new|value|b(?:ase)?64)|(?<=client.key).data)"
)
# "key" alone never names a secret, so each clue has the character before it: "ikey" for apikey.
KEY_CLUES = " ".join(f"{before}key" for before in "_-.istegnrd")

_ROLES = (
    (Role.PASSWORD, r"(?:password|passwd|passphrase|(?:db|smtp|user|admin|mysql)_(?:pass|pwd))$"),
    (None, r"(?:^|_)(?:page|next|continuation|[be]os|pad|unk|sep|cls|mask|max|per)_token$"),
    (Role.CREDENTIAL, r"(?:secret|\wtoken|secret_key_base)$"),
    (Role.CREDENTIAL, r"(?:api|access|secret|private|signing|encryption|master|account)_?key$"),
    (Role.AMBIGUOUS, r"(?:shared|subscription|license)_?key$"),
    (Role.AMBIGUOUS, r"(?:^token|client_key)$"),
)
_CAPITAL_ROLES = (
    (Role.PASSWORD, r"_(?:pass|pwd?)$"),
    (Role.CREDENTIAL, r"^token$"),
    (None, r"(?:public|pub|cache|primary|foreign|sort|partition|idempotency|storage|gpg)_key$"),
    (Role.AMBIGUOUS, r"_(?:key|pat|credentials?)$"),
)
_BACKWARDS = re.compile(rb"(?:(?![nrt]\\|[mK][\d;]{0,12}\[)[\w-])*")


@lru_cache(maxsize=4096)
def read_name(name: str) -> Name | None:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", name).lower().strip("_")
    words = re.sub(f"{QUALIFIER}$", "", words)
    roles = [*_ROLES[:-1], *(_CAPITAL_ROLES if name.isupper() else ()), _ROLES[-1]]
    role = next((role for role, pattern in roles if re.search(pattern, words)), None)
    return role and Name(role, name.isupper())


def word_before(ascii_text: bytes, end: int) -> bytes:
    """The name that ends at `end`, without any escape sequence or colour code before it."""
    backwards = _BACKWARDS.match(ascii_text[max(0, end - LONGEST_NAME) : end][::-1])
    return backwards[0][::-1] if backwards else b""
