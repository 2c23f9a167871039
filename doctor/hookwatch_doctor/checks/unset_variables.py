"""Variables, arguments and placeholders that Claude Code never fills in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from hookwatch_doctor.checks.absent_fields import is_sent, what_is_sent
from hookwatch_doctor.findings import Finding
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
# Variables that people wrongly expect Claude Code to set. Any other name without the CLAUDE_ prefix
# could be the user's own.
_UNPREFIXED = re.compile(
    r"ARGUMENTS|TOOL_(NAME|INPUT|OUTPUT|RESULT|RESPONSE|ARGS)\w*|USER_PROMPT|HOOK_INPUT"
)
_UNPREFIXED_INLINE = re.compile(r"FILE_?PATH|FILE|PROMPT|COMMAND|SESSION_ID|STDIN\w*")
# Placeholders from other tools, such as {{file_path}}. Only an mcp_tool hook's `input` has any.
_PLACEHOLDER = re.compile(
    r"\{\{ *(tool_?(input|name)|file(_?path)?)[\w.]* *\}\}|\$\{tool_input\.[\w.]+\}", re.IGNORECASE
)
_OTHER_DIRECTORY = re.compile(r"CLAUDE_(PROJECT_(ROOT|PATH)|WORKSPACE(_DIR|_ROOT)?|SKILL_DIR)")


def check_variables(program: Program) -> Iterator[Finding]:
    hook = program.hook
    has_code = any(target.inline for target in program.launch.targets)
    # A command that reads the payload may fill in the placeholder itself, as `xargs -I` does.
    reads = any(s.facts.reads_stdin for s in program.scripts if s.facts.where == INLINE)
    if not (has_code or reads) and (placeholder := _PLACEHOLDER.search(hook.text)):
        message = f"Reads nothing: Claude Code doesn't fill in `{placeholder[0]}` in a command."
        field = ".tool_input.file_path" if "file" in placeholder[0].lower() else ".tool_input"
        yield hook.finding("warning", "variable-never-set", message, _from_stdin(hook, field))
    for script in program.scripts:
        where = script.facts.where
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
            return _from_stdin(hook, path)
    return None


def _from_stdin(hook: Hook, path: str) -> str:
    if path != "." and not is_sent(hook, tuple(path.split(".")[1:])):
        return f"Read the event's JSON from stdin. It has no `{path}`: {what_is_sent(hook)}"
    return f"Read the event's JSON from stdin, as in: value=$(jq -r {path})"
