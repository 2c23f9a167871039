"""Read settings, manifests and front matter as Claude Code does."""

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
from hookwatch_shims.json_syntax import syntax_fault

MAX_BYTES = 16 << 20
# Claude Code ends the front matter at the next `---`, even in the middle of a line.
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)---", re.DOTALL)
# Text that was meant as front matter with hooks, even if its `---` lines are misplaced.
_MEANT_HOOKS = re.compile(r"\s*---\s*\n(?:(?!---).*\n)*?hooks:")
_HOOKS_BLOCK = re.compile(r"^hooks:.*\n(?:[ \t#-].*\n|\n)*", re.MULTILINE)
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
# The encodings that Claude Code accepts in each kind of file.
SETTINGS_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16")
MANIFEST_ENCODINGS = ("utf-8", "utf-8-sig")
PLUGIN_HOOKS_ENCODINGS = ("utf-8",)


class _Yaml12(yaml.SafeLoader):
    """YAML 1.2, as in Claude Code: `yes`, `off` and dates are strings."""


_Yaml12.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Yaml12.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


class Unusable(HookwatchError):
    def __init__(
        self,
        problem: str,
        recovered: dict[str, Any] | None = None,
        fix: str = "Make it one object of strict JSON, with no comments or trailing commas.",
    ) -> None:
        super().__init__(problem)
        self.fix = fix
        # The file's content, if a lenient parse could recover it.
        self.recovered = recovered or {}


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return _read_bytes(path, limit).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def read_object(path: Path, encodings: tuple[str, ...] = SETTINGS_ENCODINGS) -> dict[str, Any]:
    data = _read_bytes(path, MAX_BYTES)
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "replace")
    try:
        value = parse_json(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        cause, line = syntax_fault(error)
        raise Unusable(
            f"it is not valid JSON (line {line}: {cause})", _parse_leniently(text)
        ) from None
    except (RecursionError, ValueError):
        raise Unusable("its JSON is nested too deeply, or holds too long a number") from None
    if not isinstance(value, dict):
        raise Unusable("its JSON is not an object")
    if encoding not in encodings:
        what = "has a byte-order mark" if encoding == "utf-8-sig" else f"is {encoding.upper()}"
        raise Unusable(f"it {what}", value, "Save it as UTF-8, without a byte-order mark.")
    return value


def read_optional(path: Path) -> dict[str, Any]:
    """Read a JSON object, or return {} if the file is missing or invalid."""
    try:
        return read_object(path)
    except Unusable:
        return {}


def read_front_matter(path: Path) -> dict[str, Any]:
    """Read only `name` and `hooks`: Claude Code tolerates invalid YAML in the other keys."""
    text = read_text(path)
    found = _FRONT_MATTER.match(text)
    if _MEANT_HOOKS.match(text) and not (found and _HOOKS_BLOCK.search(found[1])):
        fix = "Put `---` on the first line and after the last key, and nowhere between."
        raise Unusable("`hooks` lies outside its front matter", fix=fix)
    if not found:
        return {}
    name = re.search(r"""^name:[ \t]*["']?([^"'\n]+)""", found[1], re.MULTILINE)
    values: dict[str, Any] = {"name": name[1].strip()} if name else {}
    if block := _HOOKS_BLOCK.search(found[1]):
        # Try the whole front matter first, since `hooks` may use an anchor defined elsewhere in it.
        for part in (found[1], re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), block[0])):
            try:
                return values | {"hooks": yaml.load(part, _Yaml12)["hooks"]}
            except (yaml.YAMLError, RecursionError, ValueError, LookupError, TypeError) as error:
                problem = getattr(error, "problem", None) or type(error).__name__
        fix = "Correct it. Quote a whole value if it holds `: ` or begins with a quote."
        raise Unusable(f"`hooks` in its front matter is not valid YAML ({problem})", fix=fix)
    return values


def files_under(folder: Path, name: str, depth: int) -> list[Path]:
    """Find files by name, following symlinks as Claude Code does. `depth` stops link cycles."""
    found = []
    with suppress(OSError, ValueError):
        for path in sorted(folder.iterdir()):
            if not os.path.isdir(path):
                found += [path] if path.match(name) else []
            elif depth and path.name not in ("node_modules", ".git"):
                found += files_under(path, name, depth - 1)
    return found


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise Unusable("it is not a regular file", fix="Put a file in its place.")
        if found.st_size > limit:
            raise Unusable(f"it is larger than {limit >> 10:,} KiB", fix="Make it smaller.")
        return path.read_bytes()
    except ValueError:
        raise Unusable("no file can have that name", fix="Correct the path.") from None
    except OSError as error:
        fix = "Check its owner, its mode and where any link leads."
        raise Unusable(f"it can't be read ({error.strerror})", fix=fix) from None


def may_exist(path: Path) -> bool:
    """Also true if permission is denied, so that the attempt to read it reports that error."""
    try:
        path.lstat()
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return True


def _parse_leniently(text: str) -> dict[str, Any] | None:
    # Two passes: a trailing comma followed by a comment is only found once the comment is gone.
    for _ in range(2):
        text = _NOT_JSON.sub(lambda match: match[1] or "", text)
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return None
