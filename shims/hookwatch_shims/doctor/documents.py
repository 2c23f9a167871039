"""Read settings, manifests and front matter as the client does."""

from __future__ import annotations

import json
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from hookwatch.claude.outputs import parse_json
from hookwatch.errors import HookwatchError

MAX_BYTES = 16 << 20
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_HOOKS_BLOCK = re.compile(r"^hooks:.*\n(?:[ \t#-].*\n|\n)*", re.MULTILINE)
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)


class Unusable(HookwatchError):
    def __init__(self, problem: str, salvage: dict[str, Any] | None = None) -> None:
        super().__init__(problem)
        # What the file was meant to hold, where that can be made out.
        self.salvage = salvage or {}


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise Unusable("it is not a regular file")
        if found.st_size > limit:
            raise Unusable(f"it is larger than {limit >> 10:,} KiB")
        data = path.read_bytes()
    except OSError as error:
        raise Unusable(f"it can't be read ({error.strerror})") from None
    return data.decode(json.detect_encoding(data), "replace")


def read_object(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        value = parse_json(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        raise Unusable(_syntax_fault(text, error), _salvage(text)) from None
    except (RecursionError, ValueError):
        raise Unusable("its JSON is nested too deeply, or holds too long a number") from None
    if not isinstance(value, dict):
        raise Unusable("its JSON is not an object")
    return value


def read_optional(path: Path) -> dict[str, Any]:
    """For files that only lead to hooks: empty if missing or bad."""
    try:
        return read_object(path)
    except Unusable:
        return {}


def read_front_matter(path: Path) -> dict[str, Any]:
    """Only `name` and `hooks`. The client forgives loose YAML in the other keys, so must we."""
    found = _FRONT_MATTER.match(read_text(path).replace("\r\n", "\n"))
    if not found:
        return {}
    name = re.search(r"""^name:[ \t]*["']?([^"'\n]+)""", found[1], re.MULTILINE)
    values: dict[str, Any] = {"name": name[1].strip()} if name else {}
    if block := _HOOKS_BLOCK.search(found[1]):
        # The whole first, since the block may use an anchor from outside it.
        for text in (found[1], block[0]):
            try:
                return values | {"hooks": yaml.safe_load(text)["hooks"]}
            except (yaml.YAMLError, RecursionError, ValueError, LookupError, TypeError) as error:
                problem = getattr(error, "problem", None) or type(error).__name__
        raise Unusable(f"`hooks` in its front matter is not valid YAML ({problem})")
    return values


def files_under(folder: Path, name: str, depth: int) -> list[Path]:
    """Follows links to folders, as the client does; `depth` ends a cycle."""
    found = []
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if not os.path.isdir(path):
                found += [path] if path.match(name) else []
            elif depth and path.name not in ("node_modules", ".git"):
                found += files_under(path, name, depth - 1)
    return found


def _syntax_fault(text: str, error: json.JSONDecodeError) -> str:
    before, after = text[: error.pos].rstrip(), text[error.pos :]
    cause, line = error.msg, error.lineno
    if after.startswith(("//", "/*", "#")):
        cause = "a comment"
    elif before.endswith(",") and after.startswith(("}", "]")):
        cause, line = "a trailing comma", before.count("\n") + 1
    return f"it is not valid JSON (line {line}: {cause})"


def _salvage(text: str) -> dict[str, Any] | None:
    # Twice, because a comment can hide that a comma is the last.
    for _ in range(2):
        text = _NOT_JSON.sub(lambda match: match[1] or "", text)
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return None
