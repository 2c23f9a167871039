"""Hooks that can't start: missing or non-executable scripts, unquoted or relative paths."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hookwatch_doctor.checks.shell_syntax import check_syntax
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.scripts.launch import Target, first_bytes, looks_like_script
from hookwatch_doctor.scripts.program import Program
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_doctor.shell_parser import Variable

_UNIX_LINE_ENDS = "Save it with Unix line ends."
_BUILTINS = (
    *(".", ":", "[", "alias", "break", "case", "command", "continue", "echo", "eval", "exec"),
    *("exit", "export", "false", "getopts", "hash", "kill", "printf", "pwd", "read", "return"),
    *("set", "shift", "source", "test", "time", "trap", "true", "type", "ulimit", "umask", "wait"),
)
# Folders that a fresh checkout lacks until it is built.
_GENERATED = {"node_modules", ".venv", "venv", "dist", "build", "target", "vendor", "_"}


def check_starting(programs: Sequence[Program], setup: Setup) -> Iterator[Finding]:
    """What this machine lacks, such as `uv`, gives one finding however many hooks need it."""
    by_cause: dict[str, dict[Hook, Finding]] = defaultdict(dict)
    for program in programs:
        if refusal := _check_command(program.hook):
            yield refusal
            continue
        yield from check_syntax(program)
        for target in program.launch.targets:
            if finding := _check_target(program, target, setup):
                if cause := _missing_on_this_machine(program.hook, target, finding, setup):
                    by_cause[cause][program.hook] = finding
                else:
                    yield finding
    for cause, findings in by_cause.items():
        first, *others = findings.values()
        if others:
            message = f"{first.message} In all, {len(findings)} hooks need {cause}."
            first = replace(first, event=None, entry=None, hook=None, message=message)
        yield first


def _missing_on_this_machine(
    hook: Hook, target: Target, finding: Finding, setup: Setup
) -> str | None:
    """The program, or the folder outside the project and the plugin, whose absence is the cause."""
    if finding.rule == "program-not-found":
        return f"`{target.text}`"
    if target.path is None or target.path.is_relative_to(hook.source.root or setup.project):
        return None
    absent = [folder for folder in target.path.parents if not os.path.exists(folder)]
    return f"the folder {absent[-1]}" if absent and finding.rule == "script-missing" else None


def _check_command(hook: Hook) -> Finding | None:
    if not hook.handler["command"].strip():
        return hook.finding("warning", "command-empty", "Its command is empty.", "Remove the hook.")
    if "${CLAUDE_PLUGIN_ROOT}" in hook.text and hook.source.root is None:
        return hook.finding(
            "error",
            "plugin-root-outside-plugin",
            "Can't start: Claude Code refuses ${CLAUDE_PLUGIN_ROOT} in a hook that is no plugin's.",
            'Use "$CLAUDE_PROJECT_DIR" or an absolute path.',
        )
    if "${user_config." in hook.text and hook.args is None:
        return hook.finding(
            "error",
            "user-config-in-shell",
            "Can't start: Claude Code refuses ${user_config.…} in a command that a shell runs.",
            "Read $CLAUDE_PLUGIN_OPTION_<KEY>, or add `args` to use exec form.",
        )
    return None


def _check_target(program: Program, target: Target, setup: Setup) -> Finding | None:
    hook = program.hook
    if not target.text or target.is_windows_path:
        return None
    if target.path is None:
        return None if "/" in target.text or target.interpreter else _check_name(program, target)
    unquoted = _unquoted(program, target)
    if unquoted and unquoted.severity == "error":
        return unquoted
    if not os.path.exists(target.path):
        return _missing(program, target, setup)
    if finding := (
        _check_line_ends(hook, target.path, target.interpreter)
        if target.interpreter
        else _check_executable(hook, target.path)
    ):
        return replace(finding, severity="note") if target.optional else finding
    return _relative(program, target) if target.relative else unquoted


def _check_name(program: Program, target: Target) -> Finding | None:
    hook, name = program.hook, target.text or ""
    functions = {command.context.function for command in program.launch.shell.commands}
    if name in (*_BUILTINS, *functions) or shutil.which(
        name, path=program.launch.variables.get("PATH")
    ):
        return None
    if hook.args is not None and " " in name:
        message = f"Can't start: with `args` there is no shell, and no program is named `{name}`."
        return hook.finding("error", "exec-form", message, "Move the arguments into `args`.")
    if target.optional:
        return None
    # Claude Code's PATH may differ from ours, for example when doctor runs in CI.
    return hook.finding(
        "warning" if looks_like_script(name) else "note",
        "program-not-found",
        f"`{name}` is not on this PATH. If Claude Code's lacks it too, the hook can't start.",
        "Install it, or give its full path.",
    )


def _unquoted(program: Program, target: Target) -> Finding | None:
    for part in target.word.parts:
        if isinstance(part, Variable) and not part.quoted:
            value = program.launch.variables.get(part.name, "")
            fix = f'Write "${part.name}", in quotes.'
            if re.search(r"\s", value):
                message = (
                    f"Can't start: ${part.name} is unquoted, and the shell splits `{value}` at "
                    f"its space. {_consequence(program.hook, target)}"
                )
                return program.hook.finding("error", "path-unquoted", message, fix)
            if part.name == "CLAUDE_PROJECT_DIR" and program.hook.source.kind != "plugin":
                message = (
                    f"${part.name} is unquoted: it breaks in a folder with a space in its path."
                )
                return program.hook.finding("note", "path-unquoted", message, fix)
    return None


def _missing(program: Program, target: Target, setup: Setup) -> Finding:
    hook, path, text = program.hook, target.path or Path(), target.text or ""
    spaced = str(path)
    for word in target.arguments:
        spaced += f" {word.template}"
        if os.path.isfile(spaced):
            message = f"Can't start: the shell splits `{spaced}` at its space."
            return hook.finding("error", "path-unquoted", message, "Put the path in quotes.")
    severity: Severity = "error"
    message = f"Can't start: {path} does not exist. {_consequence(hook, target)}"
    fix = "Correct the path, restore the script, or remove the hook."
    in_project = hook.source.kind in ("project", "local") or path.is_relative_to(
        hook.source.root or "\0"
    )
    if re.search(r"\$|^~", text) and hook.args is not None:
        message = f"Can't start: with `args` there is no shell to expand `{text}`."
        fix = "Write ${CLAUDE_PROJECT_DIR}, with braces, or an absolute path."
    elif re.search(r"\$|^~", text):
        message = f"Can't start: the quotes keep the shell from expanding `{text}`."
        fix = 'Put variables in double quotes, and write "$HOME" for `~`.'
    elif target.optional:
        severity, message = "note", f"{path} does not exist, which the command allows for."
    elif target.relative and hook.source.root and os.path.exists(hook.source.root / text):
        message = (
            f"Can't start: `{text}` is looked for in the session's folder, not beside this file."
        )
        fix = f'Write "${{CLAUDE_PLUGIN_ROOT}}"/{os.path.normpath(text)}.'
    elif (tail := text.partition("/.claude/")[2]) and os.path.isfile(
        setup.project / ".claude" / tail
    ):
        # Typically a path on the machine of whoever wrote the hook.
        fix = (
            f'The project has that script: write "$CLAUDE_PROJECT_DIR"/.claude/{shlex.quote(tail)}.'
        )
    elif "CLAUDE_PLUGIN_DATA" in target.word.source or (
        path.is_relative_to(setup.project)
        and _GENERATED & set(path.relative_to(setup.project).parts)
    ):
        severity, fix = "note", "Build or install it first."
        message = f"{path} does not exist yet, and until it does the hook can't start."
    elif path.is_relative_to(setup.project) and not in_project and _follows_project(target):
        # A user-level hook names a script in the project. Other projects may have that script.
        severity = "warning"
    return hook.finding(severity, "script-missing", message, fix)


def _follows_project(target: Target) -> bool:
    return target.relative or "CLAUDE_PROJECT_DIR" in target.word.source


def _check_executable(hook: Hook, path: Path) -> Finding | None:
    quoted = shlex.quote(str(path))
    if os.path.isdir(path):
        message = f"Can't start: {path} is a folder, so it exits 126."
        return hook.finding("error", "script-not-executable", message, "Name the script in it.")
    if not os.access(path, os.X_OK):
        mode = path.stat().st_mode & 0o777
        message = f"Can't start: {path} is not executable (mode {mode:04o}), so it exits 126."
        return hook.finding("error", "script-not-executable", message, f"chmod +x {quoted}")
    head = first_bytes(path, 256) or b"\0"
    line = head.partition(b"\n")[0]
    interpreter = os.fsdecode(next(iter(line[2:].split()), b""))
    if line.startswith(b"#!") and line.endswith(b"\r") and b"-S" not in line:
        cause, fix = "its #! line ends in a carriage return", _UNIX_LINE_ENDS
    elif line.startswith(b"#!") and interpreter and not os.path.exists(interpreter):
        cause, fix = f"its interpreter {interpreter} does not exist", "Correct the #! line."
    elif b"\0" in head:
        return None
    elif line.startswith(b"#!"):
        return _check_line_ends(hook, path, os.path.basename(os.fsdecode(line.split()[-1])))
    elif hook.args is not None or (looks_like_script(path.name) and "sh" not in path.suffix):
        cause, fix = "it doesn't begin with a #! line", "Add one, with nothing before it."
    else:
        return None
    return hook.finding("error", "bad-interpreter", f"Can't start {path}: {cause}.", fix)


def _check_line_ends(hook: Hook, path: Path, interpreter: str) -> Finding | None:
    """Python and Node accept Windows line ends, but to a shell `then\\r` is not `then`."""
    is_shell = re.fullmatch(r"(ba|z|da|k)?sh|source|\.", interpreter)
    if not (is_shell and b"\r\n" in first_bytes(path, 4096)):
        return None
    message = (
        f"Can't run: {path} has Windows line ends (CRLF), and the shell takes each carriage return "
        "for part of a word. A syntax error exits 2"
    )
    message += (
        f", so each time {hook.contract.on_block}." if hook.contract.block == "stops" else "."
    )
    return hook.finding("error", "bad-interpreter", message, _UNIX_LINE_ENDS)


def _relative(program: Program, target: Target) -> Finding:
    hook = program.hook
    at_launch = hook.event in ("SessionStart", "Setup")
    # After `cd hooks` or `--directory hooks`, it is that folder which needs the full path.
    written = str(target.folder or target.text)
    path = os.path.normpath(written)
    fix = f'Write "$CLAUDE_PROJECT_DIR"/{shlex.quote(path)}.'
    return hook.finding(
        "note" if at_launch or target.optional else "warning",
        "path-relative",
        f"`{written}` is a relative path: it works from the project's root, but can't start "
        f"once Claude has changed folder. {_consequence(hook, target)}",
        fix if hook.args is None else f"Write ${{CLAUDE_PROJECT_DIR}}/{path}.",
    )


def _consequence(hook: Hook, target: Target) -> str:
    """Say what a missing script causes. Python and dash exit 2, which counts as a block."""
    exits_2 = re.fullmatch(r"python[\d.]*|sh|dash|uv", target.interpreter or "")
    if exits_2 and hook.contract.block == "stops" and target.command.context.status.ends_script:
        return (
            f"Then {target.interpreter} exits 2, which blocks: each time, {hook.contract.on_block}."
        )
    return "Then the hook fails" + ("." if target.interpreter else " with exit 127.")
