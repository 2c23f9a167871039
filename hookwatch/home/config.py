"""`config.toml`: a class per section, and a strict reader.

An unknown key is an error: ignoring a misspelt `exclude` would record an excluded project.
"""

from __future__ import annotations

import math
import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from difflib import get_close_matches
from typing import Any, TypeAlias, TypeVar

from hookwatch.errors import HookwatchError
from hookwatch.home.paths import Home

T = TypeVar("T")
# Takes a key's full name and its TOML value; returns the setting or raises ConfigError.
Reader: TypeAlias = Callable[[str, Any], Any]

ALERT_KINDS = ("prompt", "loop", "api_error", "denied", "long_turn")
MAX_CONFIG_BYTES = 1 << 20
# Characters that come with text pasted from a web page, and the advice for each.
_PASTED = {
    "“”‘’": "use straight quotes, not curly ones",
    "\xa0\u202f\u200b": "there is a no-break or zero-width space there",
    "`": "remove the Markdown fence",
}


class ConfigError(HookwatchError):
    """Names the key or line. It never repeats a URL or a pattern, which may hold a secret."""


def _wrong(key: str, wanted: str, value: object) -> ConfigError:
    kinds: dict[type, str] = {str: "text in quotes", list: "a list", dict: "a table"}
    return ConfigError(f"{key} must be {wanted}, not {kinds.get(type(value), str(value).lower())}")


def _flag(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(key, "true or false", value)
    return value


def _number(least: float, most: float = 1e9, *, whole: bool = False) -> Reader:
    def read(key: str, value: Any) -> float:
        wanted = "a whole number" if whole else "a number"
        if type(value) not in (int, float):
            raise _wrong(key, wanted, value)
        if not least <= value <= most or (whole and value != math.floor(value)):
            raise _wrong(key, f"{wanted} from {least:g} to {most:,.0f}", value)
        return int(value) if whole else value

    return read


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(key, "text in quotes", value)
    if not value.strip():
        raise ConfigError(f"{key} is empty")
    return value


def _list_of(read_item: Reader) -> Reader:
    def read(key: str, value: object) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise _wrong(key, 'a list, such as ["…"]', value)
        return tuple(read_item(f"{key}, item {n},", item) for n, item in enumerate(value, 1))

    return read


def _folder(key: str, value: object) -> str:
    folder = _text(key, value).strip()
    if not folder.isprintable():
        raise ConfigError(f"{key} holds a control character: {folder!r}")
    if not os.path.expanduser(folder).startswith(("/", "*")):
        raise ConfigError(
            f'{key} must start with "/" or "~/", or with "**/" for a folder of that name '
            f'anywhere; it is "{folder}"'
        )
    if re.search(r"\$\{?[A-Z_]{2}|[,;]\s*~?/", folder):
        raise ConfigError(f'{key} must be one folder, with no variable in it; it is "{folder}"')
    if re.search(r"\{[^{}]*,[^{}]*\}", folder):
        raise ConfigError(f'{key} must be one folder, since {{a,b}} is no glob; it is "{folder}"')
    return folder


def _flag_or_folders(key: str, value: object) -> bool | tuple[str, ...]:
    if isinstance(value, bool):
        return value
    if not isinstance(value, list):
        raise _wrong(key, "true, false or a list of folders", value)
    return tuple(_list_of(_folder)(key, value))


def _pattern(key: str, value: object) -> str:
    pattern = _text(key, value)
    # In double quotes, TOML reads \b as a backspace, and the pattern would never match.
    if "\b" in pattern:
        raise ConfigError(rf"{key} has \b inside double quotes; use single quotes")
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ConfigError(f"{key} is not a regular expression: {error}") from None
    if compiled.search(""):
        raise ConfigError(f"{key} matches empty text")
    return pattern


def _url(key: str, value: object) -> str:
    url = _text(key, value).strip()
    if not re.match(r"[A-Za-z][\w+.-]*://", url):
        raise ConfigError(f'{key} must be an apprise URL, such as "ntfy://host/topic"')
    return url


def _alert_kind(key: str, value: object) -> str:
    if (kind := _text(key, value)) not in ALERT_KINDS:
        raise ConfigError(f'{key} "{kind}", is no kind of alert; {_hint(kind, ALERT_KINDS)}')
    return kind


def _read_by(reader: Reader) -> dict[str, Reader]:
    return {"read": reader}


@dataclass(frozen=True, slots=True)
class Privacy:
    exclude: tuple[str, ...] = field(default=(), metadata=_read_by(_list_of(_folder)))
    # True for every project, or the folders that it applies to.
    metadata_only: bool | tuple[str, ...] = field(
        default=False, metadata=_read_by(_flag_or_folders)
    )
    patterns: tuple[str, ...] = field(default=(), metadata=_read_by(_list_of(_pattern)))


@dataclass(frozen=True, slots=True)
class Retention:
    days: int | None = field(default=None, metadata=_read_by(_number(1, 36500, whole=True)))


@dataclass(frozen=True, slots=True)
class Price:
    """USD per million tokens."""

    input: float = field(metadata=_read_by(_number(0)))
    output: float = field(metadata=_read_by(_number(0)))
    cache_write_5m: float = field(metadata=_read_by(_number(0)))
    cache_write_1h: float = field(metadata=_read_by(_number(0)))
    cache_read: float = field(metadata=_read_by(_number(0)))


# The default cache prices, as multiples of the input price.
CACHE_PRICE_FACTORS = {"cache_write_5m": 1.25, "cache_write_1h": 2, "cache_read": 0.1}


@dataclass(frozen=True, slots=True)
class Loops:
    max_blocks: int | None = field(default=None, metadata=_read_by(_number(1, whole=True)))
    max_cost_usd: float | None = field(default=None, metadata=_read_by(_number(0.0001)))


@dataclass(frozen=True, slots=True)
class Alerts:
    desktop: bool = field(default=True, metadata=_read_by(_flag))
    bell: bool = field(default=False, metadata=_read_by(_flag))
    # A shell command.
    command: str | None = field(default=None, metadata=_read_by(_text))
    urls: tuple[str, ...] = field(default=(), metadata=_read_by(_list_of(_url)))
    prompt_after_s: float = field(default=30, metadata=_read_by(_number(0)))
    long_turn_s: float = field(default=300, metadata=_read_by(_number(0)))
    kinds: tuple[str, ...] = field(default=ALERT_KINDS, metadata=_read_by(_list_of(_alert_kind)))


@dataclass(frozen=True, slots=True)
class Sql:
    timeout_s: float = field(default=60, metadata=_read_by(_number(0.01, 86400)))
    max_rows: int = field(default=50_000_000, metadata=_read_by(_number(1, 1e12, whole=True)))
    max_result_mb: int = field(default=16_384, metadata=_read_by(_number(1, whole=True)))
    memory_mb: int = field(default=1024, metadata=_read_by(_number(256, whole=True)))


SECTIONS: dict[str, type] = {
    "privacy": Privacy,
    "retention": Retention,
    "loops": Loops,
    "alerts": Alerts,
    "sql": Sql,
}


@dataclass(frozen=True, slots=True)
class Config:
    privacy: Privacy = Privacy()
    retention: Retention = Retention()
    prices: Mapping[str, Price] = field(default_factory=dict)
    loops: Loops = Loops()
    alerts: Alerts = Alerts()
    sql: Sql = Sql()
    # The keys that the file sets, as ("sql", "max_rows") or ("prices", model, "input").
    given: frozenset[tuple[str, ...]] = field(default=frozenset(), compare=False)


def load_config(home: Home) -> Config:
    """The defaults if there is no file. A file that can't be read is an error."""
    # A broken symlink, as to an unmounted drive, must be an error and not mean "no config".
    if not os.path.lexists(home.config):
        return Config()
    try:
        with home.config.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise ConfigError("the file is larger than 1 MiB")
        return parse_config(content.decode("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{home.config}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{home.config}: line {line} is not UTF-8; save it as UTF-8") from None
    except ConfigError as error:
        raise ConfigError(f"{home.config}: {error}") from None


def parse_config(text: str) -> Config:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid TOML: {_explain_syntax(str(error), text)}") from None
    _refuse_unknown("", document, [*SECTIONS, "prices"])
    tables = {name: _table(name, table) for name, table in document.items()}
    prices = tables.pop("prices", {})
    return Config(
        **{name: _section(SECTIONS[name], name, table) for name, table in tables.items()},
        prices={model: _price(model, table) for model, table in prices.items()},
        given=frozenset(
            [(name, key) for name, table in tables.items() for key in table]
            + [("prices", model, key) for model, table in prices.items() for key in table]
        ),
    )


def _explain_syntax(message: str, text: str) -> str:
    last_line = text.rstrip().count("\n") + 1
    message = message.replace("at end of document", f"at line {last_line}, where the file ends")
    if "Unescaped '\\'" in message:
        return f"{message}; put text that has a backslash in single quotes"
    place = re.search(r"line (\d+), column (\d+)", message)
    found = place and text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    for characters, advice in _PASTED.items():
        if found and found in characters:
            return f"{message}; {advice}"
    return message


def _table(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong(name, f"a section, written [{name}]", value)
    return value


def _section(kind: type[T], name: str, table: dict[str, Any]) -> T:
    known = {setting.name: setting for setting in fields(kind)}  # type: ignore[arg-type]
    _refuse_unknown(f"{name}.", table, known)
    values = {key: known[key].metadata["read"](f"{name}.{key}", table[key]) for key in table}
    for key, setting in known.items():
        if setting.default is MISSING and key not in values:
            raise ConfigError(f"{name}.{key} is missing")
    return kind(**values)


def _price(model: str, value: object) -> Price:
    name = f'prices."{model}"'
    table = _table(name, value)
    for key, inner in table.items():
        if isinstance(inner, dict):
            raise ConfigError(f'a model\'s name with a dot needs quotes: [prices."{model}.{key}"]')
    base = _number(0)(f"{name}.input", table.get("input", 0))
    implied = {key: round(base * factor, 9) for key, factor in CACHE_PRICE_FACTORS.items()}
    return _section(Price, name, implied | table)


def _refuse_unknown(prefix: str, table: dict[str, Any], known: Collection[str]) -> None:
    for key, value in table.items():
        if key in known:
            continue
        what = f"section [{prefix}{key}]" if isinstance(value, dict) else f"key {prefix}{key}"
        for name, kind in SECTIONS.items():
            if key in (setting.name for setting in fields(kind)):
                raise ConfigError(f"unknown {what}; {key} belongs under [{name}]")
        raise ConfigError(f"unknown {what}; {_hint(key, known)}")


def _hint(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name.lower(), known, n=1):
        return f"did you mean {close[0]}?"
    return f"the choices are {', '.join(known)}"
