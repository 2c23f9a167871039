"""Hooks that read input that is never there: unset variables and absent payload fields."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping

from hookwatch.claude.contracts import COMMON_INPUT, CONTRACTS
from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.matching.tools import INPUT_FIELDS
from hookwatch_doctor.scripts.facts import JsonPath
from hookwatch_doctor.scripts.program import INLINE, Program, Script
from hookwatch_doctor.settings.setup import Hook

# Variable names that people expect Claude Code to set, each with the payload field to use.
_INVENTED = (
    (
        r"((EDITED|MODIFIED|CHANGED|CURRENT|TARGET)_)?FILE(S|_?PATHS?|_?NAME)?|TOOL_\w*(PATH|FILE)S?",
        ".tool_input.file_path",
    ),
    (r"(BASH_|TOOL_\w*)?(COMMAND|CMD)", ".tool_input.command"),
    (r"TOOL(_NAME)?", ".tool_name"),
    (r"TOOL_(OUTPUT|RESULT|RESPONSE|EXIT_CODE)\w*", ".tool_response"),
    (r"TOOL_\w+", ".tool_input"),
    (r"(USER_)?PROMPT|USER_(MESSAGE|INPUT)", ".prompt"),
    (r"SESSION_ID", ".session_id"),
    (r"TRANSCRIPT(_PATH)?", ".transcript_path"),
    (r"NOTIFICATION(_MESSAGE)?|MESSAGE", ".message"),
    (r"EVENT(_NAME|_TYPE)?", ".hook_event_name"),
    (r"(SUB)?AGENT_(TYPE|NAME)", ".agent_type"),
    (r"CWD|WORKING_DIR(ECTORY)?", ".cwd"),
    (r"(LAST_)?RESPONSE", ".last_assistant_message"),
    (r"INPUT|ARGUMENTS|ARGS|EVENT_DATA|PAYLOAD|STDIN(_JSON)?|HOOK_INPUT|STOP_REASON", "."),
)
# Without the CLAUDE_ prefix, most names could be the user's own variables. These are unlikely to
# be.
_UNPREFIXED = re.compile(r"ARGUMENTS|TOOL_(NAME|INPUT|OUTPUT|RESULT|RESPONSE|ARGS)\w*|USER_PROMPT")
_UNPREFIXED_INLINE = re.compile(r"FILE_?PATH|FILE|PROMPT|COMMAND|SESSION_ID|STDIN\w*|HOOK_INPUT")
# Placeholders from other tools, such as {{file_path}}. Only an mcp_tool hook's `input` has any.
_PLACEHOLDER = re.compile(
    r"\{\{ *(tool_?(input|name)|file(_?path)?)[\w.]* *\}\}|\$\{tool_input\.[\w.]+\}", re.IGNORECASE
)
_OTHER_DIRECTORY = re.compile(r"CLAUDE_(PROJECT_(ROOT|PATH)|WORKSPACE(_DIR|_ROOT)?|SKILL_DIR)")
_WRONG_FIELD_NAMES = {
    **dict.fromkeys(
        ("input", "params", "parameters", "arguments", "args", "tool_args"), "tool_input"
    ),
    **dict.fromkeys(
        ("output", "result", "response", "tool_output", "tool_result"), "tool_response"
    ),
    **dict.fromkeys(("event", "event_name", "hook_event", "hook_type"), "hook_event_name"),
    **dict.fromkeys(("user_prompt", "user_message", "user_input"), "prompt"),
    "tool": "tool_name",
}
_TOOL_FIELDS = {name for fields in INPUT_FIELDS.values() for name in fields}
_ALL_FIELDS = {name for contract in CONTRACTS.values() for name in contract.input}


def check_input(program: Program, events_of: Mapping[str, set[str]]) -> Iterator[Finding]:
    """Report the first fault. `events_of` maps a script's text to all the events that run it."""
    hook = program.hook
    has_code = any(target.inline for target in program.launch.targets)
    # A command that reads the payload may fill in the placeholder itself, as `xargs -I` does.
    reads = any(s.facts.reads_stdin for s in program.scripts if s.facts.where == INLINE)
    if not (has_code or reads) and (placeholder := _PLACEHOLDER.search(hook.text)):
        message = f"Reads nothing: Claude Code doesn't fill in `{placeholder[0]}` in a command."
        yield hook.finding("warning", "variable-never-set", message, _from_stdin(".tool_input"))
        return
    for script in program.scripts:
        where, events = script.facts.where, events_of[script.facts.text]
        unset = {
            name: fix
            for name, optional in script.facts.variables.items()
            if not optional and (fix := _instead_of_variable(program, script, name))
        }
        if unset:
            names = ", ".join(f"${name}" for name in unset)
            message = (
                f"Reads nothing: {where} uses {names}, which Claude Code never sets for this "
                "hook, so the value is always empty."
            )
            yield hook.finding("warning", "variable-never-set", message, next(iter(unset.values())))
            return
        if script.gets_payload and (wrong := next(_wrong_paths(hook, script, events), None)):
            message = (
                f"Reads nothing: {where} reads `{_dotted(wrong[0])}`, which {hook.event}'s input "
                "doesn't have, so the value is always empty."
            )
            yield hook.finding("warning", "wrong-json-path", message, wrong[1])
            return


def check_headers(hook: Hook) -> Iterator[Finding]:
    values = " ".join(hook.handler.get("headers", {}).values())
    for name in dict.fromkeys(re.findall(r"\$\{?([A-Z_][A-Z0-9_]*)", values)):
        if name not in hook.handler.get("allowedEnvVars", ()):
            message = f"Reads nothing: ${name} in a header is always empty, as it isn't allowed."
            fix = f'Add "allowedEnvVars": ["{name}"] to the handler.'
            yield hook.finding("warning", "header-variable", message, fix)


def _instead_of_variable(program: Program, script: Script, name: str) -> str | None:
    hook, facts = program.hook, script.facts
    if name in (*program.launch.variables, *program.launch.shell.assignments, *os.environ):
        return None
    if f"{name}=" in hook.text:
        return None
    if name == "CLAUDE_ENV_FILE":
        unset = not hook.contract.has_env_file and not script.serves_other_callers
        return "Move this to SessionStart, which has that file." if unset else None
    if _OTHER_DIRECTORY.fullmatch(name) or name == "workspaceFolder":
        return "Use $CLAUDE_PLUGIN_ROOT." if "SKILL" in name else "Use $CLAUDE_PROJECT_DIR."
    if name == "1":
        unset = not script.has_arguments and not facts.reads_stdin and "$#" not in facts.text
        return "Hooks get no arguments. Read the event's JSON from stdin." if unset else None
    bare = re.sub(r"^CLAUDE_(HOOK_)?", "", name.upper())
    inline = facts.where == INLINE
    if bare == name.upper() and (
        facts.includes
        or not (_UNPREFIXED.fullmatch(bare) or (inline and _UNPREFIXED_INLINE.fullmatch(bare)))
    ):
        return None
    for pattern, path in _INVENTED:
        if re.fullmatch(pattern, bare) and not re.search("^CODE_|LOG|CONFIG|^PLUGIN_", bare):
            return _from_stdin(path)
    return None


def _from_stdin(path: str) -> str:
    return f"Read the event's JSON from stdin, as in: value=$(jq -r {path})"


def _wrong_paths(
    hook: Hook, script: Script, events: Collection[str]
) -> Iterator[tuple[JsonPath, str]]:
    """Yield each absent field with a fix. It is harmless if the right field is read as well."""
    paths = sorted(script.facts.paths, key=len, reverse=True)
    fields = {*COMMON_INPUT, *(name for event in events for name in CONTRACTS[event].input)}
    reads_own = any(path[0] in hook.contract.input for path in paths)
    for path in paths:
        if path[0] in fields:
            continue
        meant = _meant(path, fields)
        if meant and not _is_read(meant, script):
            yield path, f"Read `{_dotted(meant)}`."
        elif (
            not meant and path[0] in _ALL_FIELDS and not (script.serves_other_callers or reads_own)
        ):
            yield path, f"{hook.event} sends {', '.join(hook.contract.input) or 'no more'}."
    tools = hook.matcher.names or ()
    if hook.contract.takes_if and tools and set(tools) <= INPUT_FIELDS.keys():
        known = dict.fromkeys(name for tool in tools for name in INPUT_FIELDS[tool])
        read = [path for path in paths if path[:1] == ("tool_input",) and path[1:]]
        read += [path for path in paths if path in (("path",), ("file",), ("cmd",))]
        if read and not any(_names_field(script, name) for name in known):
            fields_there = ", ".join(f"`.tool_input.{name}`" for name in list(known)[:3])
            yield read[0], f"Read a field that {' or '.join(tools)} has, such as {fields_there}."


def _meant(path: JsonPath, fields: Collection[str]) -> JsonPath | None:
    root = closest(path[0], fields, cutoff=1) or _WRONG_FIELD_NAMES.get(path[0])
    if "tool_input" in fields and (leaf := closest(path[-1], _TOOL_FIELDS, cutoff=1)):
        return (root if root == "tool_response" else "tool_input", leaf)
    return (root, *path[1:]) if root and root in fields else None


def _is_read(meant: JsonPath, script: Script) -> bool:
    paths = [path for path in script.facts.paths if path[0] == meant[0]]
    if not paths:
        return _names_field(script, meant[0])
    return len(meant) == 1 or any(path[1:2] in ((), meant[1:2]) for path in paths)


def _names_field(script: Script, name: str) -> bool:
    """Whether the script mentions the field, and so may read it in a way that we can't follow."""
    code = re.sub(r"(?m)^\s*#.*", "", script.facts.text)
    return bool(re.search(rf"""(?<!\$)[.'"{{,] ?{name}\b""", code))


def _dotted(path: JsonPath) -> str:
    return "." + ".".join(path)
