"""Payload fields that the event or the tool never sends."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import islice

from hookwatch.claude.contracts import COMMON_INPUT, CONTRACTS
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.matching.tools import ALIASES, INPUT_FIELDS, RESPONSE_FIELDS
from hookwatch_doctor.scripts.facts import JsonPath
from hookwatch_doctor.scripts.program import Script
from hookwatch_doctor.settings.setup import Hook

# Each real field, with the names that people guess for it.
_GUESSES = {
    "tool_name": "tool",
    "tool_input": "input params parameters arguments args tool_args tool_params",
    "tool_response": "output result response tool_output tool_result",
    "error": "tool_response tool_output tool_result tool_error error_message",
    "hook_event_name": "event event_name hook_event hook_type",
    "prompt": "user_prompt user_message user_input message text input query",
    "transcript_path": "transcript transcript_file conversation messages",
    "last_assistant_message": "response output result last_message assistant_message agent_output",
    "agent_type": "agent agent_name subagent subagent_name subagent_type",
    "agent_id": "subagent_id",
    "cwd": "working_directory working_dir project_dir project_path",
    "notification_type": "type",
    # In `tool_input` or `tool_response`.
    "command": "cmd",
    "file_path": "path file filename",
    "content": "new_string new_content text contents",
    "new_string": "content new_content new_str new_text",
    "stdout": "output result content",
    "skill": "name skill_name",
    "notebook_path": "file_path path",
    "subagent_type": "agent agent_type",
}
_MAX_SHOWN = 4
_TOOL_FIELDS = {"tool_input": INPUT_FIELDS, "tool_response": RESPONSE_FIELDS}
_ANY_EVENTS_FIELDS = {name for contract in CONTRACTS.values() for name in contract.input}
_ANY_TOOLS_INPUT = {name for fields in INPUT_FIELDS.values() for name in fields}
_EXIT_CODE = re.compile(r"(exit|return)_?(code|status)", re.IGNORECASE)
# The text between two alternatives: `a // b`, `a || b`, `a or b`, `.get(a, data.get(b))`.
_OR = r"""(?:\W{0,12}(?://|\|\||\?\?|\bor\b)|['"],\s*[\w.]+\.get\()\s*[^;,\n]{0,100}?"""


def check_fields(hook: Hook, script: Script, users: Sequence[Hook]) -> Finding | None:
    """`users` are all the hooks that run this script. It may read the fields of any of them."""
    parents = {path[:-1] for path in script.facts.paths}
    absent = (
        path
        for path in dict.fromkeys(script.facts.paths)
        if path not in parents and not any(is_sent(user, path) for user in users)
    )
    harmful = ((path, fix) for path in absent if (fix := _fix(hook, script, path)))
    fixes = dict(islice(harmful, _MAX_SHOWN))
    if not fixes:
        return _check_new_text(hook, script)
    tools = " or ".join(_tools(hook))
    message = (
        f"Reads nothing: {script.facts.where} reads {', '.join(map(_dotted, fixes))}, which "
        f"{hook.event}{f' on {tools}' * bool(tools)} never sends, so the value is always empty."
    )
    fix = " ".join(dict.fromkeys(fixes.values()))
    return hook.finding("warning", "wrong-json-path", message, fix)


def _check_new_text(hook: Hook, script: Script) -> Finding | None:
    """A guard for Edit and Write that reads the new text of only one lets the other through."""
    if _mentions(script, "tool_name"):
        return None  # It may tell the two tools apart.
    for tool, key, other_key in (
        ("Edit", "new_string", "content"),
        ("Write", "content", "new_string"),
    ):
        reads_other = ("tool_input", other_key) in script.facts.paths
        if tool in _tools(hook) and reads_other and not _mentions(script, key):
            message = (
                f"Reads nothing on {tool}: {script.facts.where} reads `.tool_input.{other_key}`, "
                f"which {tool} doesn't send."
            )
            fix = f"Read `.tool_input.{other_key} // .tool_input.{key}`."
            return hook.finding("warning", "wrong-json-path", message, fix)
    return None


def is_sent(hook: Hook, path: JsonPath) -> bool:
    """Whether the hook's payload can have this field. True if we don't know the tool's fields."""
    if path[0] not in (*COMMON_INPUT, *hook.contract.input):
        return False
    if path[0] not in _TOOL_FIELDS or len(path) == 1:
        return True
    if known := _fields_of_tools(hook, path[0]):
        return path[1] in known
    is_built_in = not any("mcp" in name for name in hook.matcher.names or [hook.matcher.text])
    if path[0] == "tool_response":
        return not (is_built_in and _EXIT_CODE.fullmatch(path[1]))
    # `filePath` for `file_path` is a mistake, unless it is meant for an MCP tool.
    return not is_built_in or closest(path[1], _ANY_TOOLS_INPUT, cutoff=1) in (None, path[1])


def what_is_sent(hook: Hook) -> str:
    if known := _fields_of_tools(hook, "tool_input"):
        return f"`.tool_input` has {', '.join(known[:6])}."
    return f"{hook.event} sends {', '.join(hook.contract.input or COMMON_INPUT)}."


def _tools(hook: Hook) -> list[str]:
    """The tools that the matcher lists by name, as in `Edit|Write` or `^(Edit|Write)$`."""
    listed = re.fullmatch(r"\^?\((?:\?:)?([\w|]+)\)\$?|\^(\w+)\$", hook.matcher.text)
    names = (listed[1] or listed[2]).split("|") if listed else hook.matcher.names
    names = names if hook.contract.takes_if else None
    return list(dict.fromkeys(ALIASES.get(name, name) for name in names or ()))


def _fields_of_tools(hook: Hook, root: str) -> list[str]:
    """The keys under `root` for the matched tools. Empty unless we know those of every one."""
    by_tool, tools = _TOOL_FIELDS[root], _tools(hook)
    if not set(tools) <= by_tool.keys():
        return []
    return list(dict.fromkeys(name for tool in tools for name in by_tool[tool]))


def _fix(hook: Hook, script: Script, path: JsonPath) -> str | None:
    """None if the absent field does no harm, because the script reads the right one as well."""
    fields, meant = (*COMMON_INPUT, *hook.contract.input), _meant(hook, path)
    is_under_tool = path[0] in fields
    if meant and _is_read(meant, script):
        return None
    # A script that branches on the event or the tool may have code for ones that it doesn't get.
    for_other_tool = path[0] == "tool_input" and (path[-1] in _ANY_TOOLS_INPUT or not meant)
    if for_other_tool and _mentions(script, "tool_name") and _reads_a_real_key(hook, script):
        return None
    if script.serves_other_callers and (not meant or path[0] in _ANY_EVENTS_FIELDS):
        return None
    real_names = [other[-1] for other in script.facts.paths if is_sent(hook, other)]
    if any(_is_fallback(script, name, real_names) for name in path[is_under_tool:]):
        return None
    if meant:
        return f"Read {_dotted(meant)}."
    if hook.event == "PostToolUse" and _EXIT_CODE.fullmatch(path[-1]):
        return "There is no exit code. A failed command fires PostToolUseFailure, with `.error`."
    if is_under_tool:
        return f"`.{path[0]}` has {', '.join(_fields_of_tools(hook, path[0])[:6])}."
    return what_is_sent(hook)


def _meant(hook: Hook, path: JsonPath) -> JsonPath | None:
    """The real field that the script wants: `.tool_response.stdout` for `.tool_output.output`."""
    fields = (*COMMON_INPUT, *hook.contract.input)
    root = _real_name(path[0], fields)
    if root == "tool_name" and path[-1] not in (path[0], "name"):
        root = None  # As in `.tool.input.command`.
    if root is None and "tool_input" in fields:
        leaf = _real_key(hook, "tool_input", path[-1])
        return ("tool_input", leaf) if leaf else None
    if root in _TOOL_FIELDS and len(path) > 1:
        if leaf := _real_key(hook, root, path[1]):
            return (root, leaf)
        if root == path[0] or _EXIT_CODE.fullmatch(path[1]):
            return None
    return (root,) if root else None


def _real_key(hook: Hook, root: str, name: str) -> str | None:
    if known := _fields_of_tools(hook, root):
        return _real_name(name, known)
    return closest(name, (key for keys in _TOOL_FIELDS[root].values() for key in keys), cutoff=1)


def _real_name(name: str, known: Collection[str]) -> str | None:
    guessed = (real for real in known if closest(name, _GUESSES.get(real, "").split(), cutoff=1))
    return closest(name, known, cutoff=1) or next(guessed, None)


def _is_read(meant: JsonPath, script: Script) -> bool:
    paths = [path for path in script.facts.paths if path[0] == meant[0]]
    if len(meant) == 1:
        # The `error` in `.tool_response.error` is no sign that it reads `.error`.
        is_nested = any(meant[0] in path[1:] for path in script.facts.paths)
        return bool(paths) or (_mentions(script, meant[0]) and not is_nested)
    if any(path[:2] == meant for path in paths):
        return True
    # It may take the whole object, and read the key in a way that we can't follow.
    takes_whole = meant[:1] in paths or (not paths and _mentions(script, meant[0]))
    return takes_whole and _mentions(script, meant[1])


def _reads_a_real_key(hook: Hook, script: Script) -> bool:
    return any(_mentions(script, name) for name in _fields_of_tools(hook, "tool_input"))


def _mentions(script: Script, name: str) -> bool:
    return bool(re.search(rf"""(?<!\$)[.'"{{,] ?{name}\b""", script.facts.code))


def _is_fallback(script: Script, name: str, real_names: Collection[str]) -> bool:
    """Whether it is an alternative to a real field, as `.text` is in `.prompt // .text`."""
    real = "|".join(map(re.escape, real_names)) or "(?!)"
    wrong = re.escape(name)
    pattern = rf"""[.'"]{wrong}{_OR}[.'"](?:{real})\b|[.'"](?:{real}){_OR}[.'"]{wrong}\b"""
    return bool(re.search(pattern, script.facts.code))


def _dotted(path: JsonPath) -> str:
    return f"`.{'.'.join(path)}`"
