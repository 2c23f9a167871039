"""Hooks that can't start: missing or non-executable scripts, unquoted or relative paths."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.scripts.launch import Target, looks_like_script
from hookwatch_doctor.scripts.program import Program
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_doctor.shell_parser import Variable

_BUILTINS = (
    *(".", ":", "[", "alias", "break", "case", "command", "continue", "echo", "eval", "exec"),
    *("exit", "export", "false", "getopts", "hash", "kill", "printf", "pwd", "read", "return"),
    *("set", "shift", "source", "test", "time", "trap", "true", "type", "ulimit", "umask", "wait"),
)
# Folders that a fresh checkout lacks until it is built.
_GENERATED = {"node_modules", ".venv", "venv", "dist", "build", "target", "vendor", "_"}
_BASH_ONLY = {"[[": "`[[`", "herestring_redirect": "`<<<`", "process_substitution": "`<(…)`"}


def check_starting(program: Program, setup: Setup) -> Iterator[Finding]:
    hook = program.hook
    if not hook.handler["command"].strip():
        yield hook.finding("warning", "command-empty", "Its command is empty.", "Remove the hook.")
        return
    if "${CLAUDE_PLUGIN_ROOT}" in hook.text and hook.source.root is None:
        yield hook.finding(
            "error",
            "plugin-root-outside-plugin",
            "Can't start: Claude Code refuses ${CLAUDE_PLUGIN_ROOT} in a hook that is no plugin's.",
            'Use "$CLAUDE_PROJECT_DIR" or an absolute path.',
        )
        return
    if "${user_config." in hook.text and hook.args is None:
        yield hook.finding(
            "error",
            "user-config-in-shell",
            "Can't start: Claude Code refuses ${user_config.…} in a command that a shell runs.",
            "Read $CLAUDE_PLUGIN_OPTION_<KEY>, or add `args` to use exec form.",
        )
        return
    yield from _check_syntax(program)
    findings = (_check_target(program, target, setup) for target in program.launch.targets)
    yield from dict.fromkeys(filter(None, findings))


def _check_syntax(program: Program) -> Iterator[Finding]:
    hook, shell = program.hook, program.launch.shell
    if hook.args is not None or hook.handler.get("shell") == "powershell":
        return
    used = [shown for kind, shown in _BASH_ONLY.items() if kind in shell.constructs]
    used += ["`source`" for command in shell.commands if command.name == "source"]
    if used and os.path.basename(os.path.realpath("/bin/sh")) == "dash":
        yield hook.finding(
            "warning",
            "bash-only-syntax",
            f"Can't run: commands go to /bin/sh, which here is dash and has no {used[0]}.",
            "Move the command into a script that starts with #!/bin/bash.",
        )
    elif fault := _syntax_fault(hook.text):
        blocks = f", so each time {hook.contract.on_block}" * (hook.contract.block == "stops")
        yield hook.finding(
            # A command that bash can parse still works on machines where /bin/sh is bash.
            "error" if shell.broken else "warning",
            "shell-syntax",
            f"Can't start: /bin/sh can't parse the command ({fault}). It exits 2{blocks}.",
            "Correct its quotes and brackets, or move it into a script.",
        )


def _syntax_fault(command: str) -> str | None:
    """The shell's syntax error, if any. With -n and an empty environment, `sh` runs nothing."""
    text = command.encode(errors="replace")
    done = subprocess.run(["/bin/sh", "-n"], input=text, env={}, capture_output=True, check=False)
    complaint = done.stderr.decode(errors="replace").partition("\n")[0]
    return re.sub(r"^/bin/sh: (line )?\d+: ", "", complaint) if done.returncode else None


def _check_target(program: Program, target: Target, setup: Setup) -> Finding | None:
    hook = program.hook
    if not target.text or re.match(r"[A-Za-z]:[\\/]|%\w+%", target.word.source.strip("\"'")):
        return None
    if target.path is None:
        return None if "/" in target.text or target.interpreter else _check_name(program, target)
    unquoted = _unquoted(program, target)
    if unquoted and unquoted.severity == "error":
        return unquoted
    if not os.path.exists(target.path):
        return _missing(program, target, setup)
    if target.interpreter is None and (finding := _check_executable(hook, target.path)):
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
            value, fix = program.launch.variables[part.name], f'Write "${part.name}", in quotes.'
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
    head = b"\0"
    with suppress(OSError), path.open("rb") as file:
        head = file.read(256) if path.is_file() else head
    line = head.partition(b"\n")[0]
    interpreter = os.fsdecode(next(iter(line[2:].split()), b""))
    if line.startswith(b"#!") and line.endswith(b"\r") and b"-S" not in line:
        cause, fix = "its #! line ends in a carriage return", "Save it with Unix line ends."
    elif line.startswith(b"#!") and interpreter and not os.path.exists(interpreter):
        cause, fix = f"its interpreter {interpreter} does not exist", "Correct the #! line."
    elif line.startswith(b"#!") or b"\0" in head:
        return None
    elif hook.args is not None or (looks_like_script(path.name) and "sh" not in path.suffix):
        cause, fix = "it doesn't begin with a #! line", "Add one, with nothing before it."
    else:
        return None
    return hook.finding("error", "bad-interpreter", f"Can't start {path}: {cause}.", fix)


def _relative(program: Program, target: Target) -> Finding:
    hook = program.hook
    at_launch = hook.event in ("SessionStart", "Setup")
    path = os.path.normpath(target.text or "")
    fix = f'Write "$CLAUDE_PROJECT_DIR"/{shlex.quote(path)}.'
    return hook.finding(
        "note" if at_launch or target.optional else "warning",
        "path-relative",
        f"`{target.text}` is a relative path: it works from the project's root, but can't start "
        f"once Claude has changed folder. {_consequence(hook, target)}",
        fix if hook.args is None else f"Write ${{CLAUDE_PROJECT_DIR}}/{path}.",
    )


def _consequence(hook: Hook, target: Target) -> str:
    """Say what a missing script causes. Python and dash exit 2, which counts as a block."""
    exits_2 = re.fullmatch(r"python[\d.]*|sh|dash|uv", target.interpreter or "")
    if exits_2 and hook.contract.block == "stops" and not target.command.context.handled:
        return (
            f"Then {target.interpreter} exits 2, which blocks: each time, {hook.contract.on_block}."
        )
    return "Then the hook fails" + ("." if target.interpreter else " with exit 127.")
