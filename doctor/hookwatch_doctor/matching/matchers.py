"""Evaluate a group's `matcher` as Claude Code does."""

from __future__ import annotations

import posixpath
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.claude.version import Version
from hookwatch_doctor.matching.tools import names_of

COMMAS_SINCE = Version(2, 1, 191)
HYPHENS_SINCE = Version(2, 1, 195)
_PIPES_ONLY = ("FileChanged", "StopFailure")

_JS_TOKEN = re.compile(
    r"\\k<\w+>|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<(?![=!])|\(\?[a-zA-Z#>(]+\)?:?|\{,|[*+?}]\+", re.DOTALL
)
_SHARED_ESCAPES = "bBdDsSwWfnrtvxu"


@dataclass(frozen=True, slots=True)
class Matcher:
    """Matches everything, exact `names` or a `regex`. `fault` is the regex's syntax error."""

    event: str
    text: str
    names: tuple[str, ...] | None = None
    regex: re.Pattern[str] | None = None
    fault: str | None = None

    @property
    def matches_all(self) -> bool:
        return self.text in ("", "*") or CONTRACTS[self.event].matcher is None

    def matches(self, value: str | None) -> bool:
        if self.matches_all or not value:
            return True
        spellings = names_of(value) if CONTRACTS[self.event].takes_if else [value]
        if self.names is not None:
            return any(name in self.names for name in spellings)
        return self.regex is not None and any(map(self.regex.search, spellings))


def read_matcher(event: str, text: str | None, version: Version | None = None) -> Matcher:
    """Parse a matcher as that version of Claude Code does, by default the newest."""
    if not text or text == "*":
        return Matcher(event, text or "")
    plain = "A-Za-z0-9_|"
    if event not in _PIPES_ONLY:
        plain += ", " if version is None or version >= COMMAS_SINCE else ""
        plain += r"\-" if version is None or version >= HYPHENS_SINCE else ""
    if re.fullmatch(f"[{plain}]+", text):
        names = (name.strip() for name in re.split("[|,]", text))
        return Matcher(event, text, names=tuple(filter(None, names)))
    try:
        return Matcher(event, text, regex=_compile_javascript(text))
    except (re.error, RecursionError, OverflowError) as error:
        return Matcher(event, text, fault=getattr(error, "msg", "too complex"))


def matched_value(event: str, payload: Mapping[str, Any]) -> str | None:
    """The payload value that this event's matchers are tested on, such as the tool's name."""
    value = payload.get(CONTRACTS[event].matcher or "")
    if not isinstance(value, str):
        return None
    return posixpath.basename(value) if event == "FileChanged" else value


def _compile_javascript(pattern: str) -> re.Pattern[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        translated = _JS_TOKEN.sub(_translate, pattern)
        try:
            return re.compile(translated, re.ASCII)
        except re.error as error:
            if "look-behind" not in error.msg:
                raise
            # Python has no variable-width look-behind. Drop it, which can only match more.
            return re.compile(re.sub(r"\(\?<[=!]", "(?:|", translated), re.ASCII)


def _translate(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith("\\k<"):
        return f"(?P={token[3:-1]})"
    if token[0] == "\\":
        return token[1] if token[1].isalpha() and token[1] not in _SHARED_ESCAPES else token
    if token[0] == "[":
        inner = re.sub(r"\\.", _translate, token)
        # JavaScript reads a hyphen beside a class such as \w as itself; Python as a bad range.
        inner = re.sub(r"(?<=\\[wdsWDS])-|-(?=\\[wdsWDS])", r"\\-", inner)
        return {"[]": "(?!)", "[^]": r"[\s\S]"}.get(token, inner)
    if token == "(?<":
        return "(?P<"
    if token == "{,":
        return r"\{,"
    if re.fullmatch(r"\(\?[ims]+:", token) or token == "}+":
        return token
    raise re.error(f"JavaScript has no {token}")
