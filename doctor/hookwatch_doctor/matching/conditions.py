"""Evaluate a handler's `if` as Claude Code does: one permission rule, tested on a tool call."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hookwatch_doctor.matching.tools import ALIASES, PATH_FIELDS
from hookwatch_doctor.shell_parser import COMPUTED, Command, Text, Variable, parse_shell

# Commands that run their arguments, so that a rule is tested on those too.
_WRAPPERS = (
    *("timeout", "time", "nice", "nohup", "stdbuf", "command", "builtin", "noglob"),
    *("xargs", "sudo", "env"),
)
# Claude Code can't analyse a command with one of these, and then runs the hook regardless of `if`.
_BEYOND_ANALYSIS = {"for_statement", "case_statement", "function_definition"}


@dataclass(frozen=True, slots=True)
class PermissionRule:
    tool: str
    # None: every call of the tool.
    pattern: str | None


def read_rule(text: str) -> PermissionRule:
    """Parse `Tool(pattern)`. Any other text is taken as a tool's name."""
    tool, bracket, rest = text.partition("(")
    if not (tool and bracket and rest.endswith(")")):
        tool, rest = text, ""
    pattern = rest[:-1].replace("\\(", "(").replace("\\)", ")")
    return PermissionRule(ALIASES.get(tool, tool), None if pattern in ("", "*") else pattern)


def rule_matches(text: str, payload: Mapping[str, Any], project: Path) -> bool | None:
    """Whether the hook runs for this call. None where hookwatch can't tell."""
    rule = read_rule(text)
    tool, given = payload.get("tool_name"), payload.get("tool_input")
    if rule.tool != ALIASES.get(str(tool), tool):
        return False
    if rule.pattern is None:
        return True
    field = {"Bash": "command", "WebFetch": "url", **PATH_FIELDS}.get(rule.tool)
    value = given.get(field) if isinstance(given, dict) else None
    if not isinstance(value, str):
        return False if rule.tool == "Agent" or rule.tool.startswith("mcp__") else None
    if rule.tool == "Bash":
        return _command_matches(rule.pattern, value)
    if rule.tool == "WebFetch":
        return _url_matches(rule.pattern, value)
    return _path_matches(rule.pattern, value, str(payload.get("cwd") or project), project)


def _command_matches(pattern: str, line: str) -> bool:
    if pattern.endswith(":*"):
        pattern = pattern[:-2] + " *"
    shell = parse_shell(line)
    if shell.constructs & _BEYOND_ANALYSIS or re.search(r"(?<!<)<<-?\s*\w", line):
        return True
    names_only_a_command = re.fullmatch(r"[^\s*]+ ?\*", pattern)
    if not names_only_a_command and _has_unknown_arguments(shell.commands):
        return True
    globs = [pattern]
    if pattern.endswith(" *") and pattern.count("*") == 1:
        globs.append(pattern[:-2])
    globs = [re.sub(r"[?\[]", r"[\g<0>]", glob) for glob in globs]
    spellings = (text for command in shell.commands for text in _spellings(command))
    return any(fnmatch.fnmatchcase(text, glob) for text in spellings for glob in globs)


def _has_unknown_arguments(commands: list[Command]) -> bool:
    return any(
        not isinstance(part, Text) and not (isinstance(part, Variable) and part.name == "HOME")
        for command in commands
        for word in command.words
        for part in word.parts
    )


def _spellings(command: Command) -> Iterator[str]:
    yield command.source
    argv = [word.source if COMPUTED in word.template else word.template for word in command.words]
    while argv:
        yield " ".join(argv)
        if argv.pop(0) not in _WRAPPERS:
            return
        while argv and re.match(r"[-\d]|\w+=", argv[0]):
            argv.pop(0)


def _url_matches(pattern: str, url: str) -> bool | None:
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return None
    return fnmatch.fnmatchcase(f"domain:{host}", pattern.lower())


def _path_matches(pattern: str, path: str, cwd: str, project: Path) -> bool:
    """Match as .gitignore does. The prefix (`//`, `~/`, `/` or none) selects the base folder."""
    path = posixpath.normpath(posixpath.join(cwd, path))
    roots = (("//", "/"), ("~/", str(Path.home())), ("/", str(project)), ("./", cwd), ("", cwd))
    prefix, root = next(pair for pair in roots if pattern.startswith(pair[0]))
    names = posixpath.relpath(path, root).split("/")
    if names[0] == "..":
        # Outside the base folder, only a wildcard match on the whole path applies.
        return fnmatch.fnmatchcase(path, pattern)
    globs = pattern.removeprefix(prefix).rstrip("/").lower().split("/")
    if len(globs) == 1 and prefix in ("", "./"):
        globs.insert(0, "**")
    # The numbers of path components that the globs so far can match. A folder matches its files
    # too.
    used = {0}
    for index, glob in enumerate(globs):
        if glob == "**" and index < len(globs) - 1:
            used = set(range(min(used, default=len(names)), len(names)))
        else:
            used = {
                n + 1
                for n in used
                if n < len(names) and fnmatch.fnmatchcase(names[n].lower(), glob)
            }
    return bool(used)
