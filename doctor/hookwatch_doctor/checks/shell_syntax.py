"""Shell code that /bin/sh can't parse, or reads differently from bash."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator

from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts
from hookwatch_doctor.scripts.program import INLINE, Program
from hookwatch_doctor.shell_parser import Command, Shell

# Bash syntax that dash can parse, by tree-sitter's name for it, and what dash does with it.
_READ_DIFFERENTLY = {
    "[[": "`[[` is an unknown command, so the test is always false",
    "((": "`(( … ))` runs its text as a command, so the test is always false",
    "&>": "`&>` runs the command in the background, so it always seems to succeed",
    "&>>": "`&>>` runs the command in the background, so it always seems to succeed",
    "ansi_c_string": "`$'…'` is a `$` and ordinary text",
    "brace_expression": "`{1..3}` is ordinary text",
    "declare": "`declare` is an unknown command",
}
_BASH_COMMANDS = ("source", "pushd", "popd", "shopt", "let", "mapfile", "readarray", "disown")
# The same for what tree-sitter has no name for, as patterns for a statement's text.
_BASH_STATEMENTS = {
    r"(\[|test) .* == ": "`==` in a test is an error, so the test is always false",
    r"""echo -e ["']?\{""": "`echo -e` prints the `-e` too, so the output is not JSON",
    r"(\w+=\S* )?read( -r)? -r?[adnNt]": "`read` has no such option, so it reads nothing",
    r"trap .* ERR$": "`trap` has no ERR, so the handler never runs",
    r"""[^"'\n]*(?<!\$)\{[a-z.]+,[a-z.,]+\}""": "`{a,b}` is ordinary text",
}


def check_syntax(program: Program) -> Iterator[Finding]:
    hook, shell = program.hook, program.launch.shell
    if hook.handler.get("shell") == "powershell":
        return
    is_dash = os.path.basename(os.path.realpath("/bin/sh")) == "dash"
    for script in program.scripts if is_dash else ():
        facts = script.facts
        if script.runs_in_sh and facts.shell and (effect := _bash_only(facts.shell)):
            fix = "Start it with #!/bin/bash, and don't run it with `sh`."
            if facts.where == INLINE:
                fix = "Move the command into a script that starts with #!/bin/bash."
            message = f"/bin/sh runs {facts.where}. Here that is dash, where {effect}."
            yield hook.finding("warning", "bash-only-syntax", message, fix)
            return
        if script.runs_in_sh and _echoes_payload(facts):
            message = (
                f"/bin/sh runs {facts.where}. Here that is dash, whose `echo` expands `\\n`, so jq "
                "can't parse a payload with a line break in it."
            )
            yield hook.finding("note", "bash-only-syntax", message, "Write `printf %s` for `echo`.")
    if hook.args is None and (fault := _syntax_error(hook.text)):
        blocks = f", so each time {hook.contract.on_block}" * (hook.contract.block == "stops")
        yield hook.finding(
            # A command that bash can parse still works on machines where /bin/sh is bash.
            "error" if shell.broken else "warning",
            "shell-syntax",
            f"Can't start: /bin/sh can't parse the command ({fault}). It exits 2{blocks}.",
            "Correct its quotes and brackets, or move it into a script.",
        )


def _bash_only(shell: Shell) -> str | None:
    if fault := _syntax_error(shell.text):
        return f"it can't be parsed ({fault}), so it exits 2"
    effects = [effect for kind, effect in _READ_DIFFERENTLY.items() if kind in shell.constructs]
    for variable, _ in shell.variables:
        if re.match(r"[/,^[]|: ?-?\d+:|:\d", variable.suffix):
            effects.append(f"`${{{variable.name}{variable.suffix}}}` is an error, so it exits 2")
    for command in shell.statements:
        effects += [
            e for pattern, e in _BASH_STATEMENTS.items() if re.match(pattern, command.source)
        ]
        if command.name in _BASH_COMMANDS:
            effects.append(f"`{command.name}` is an unknown command")
        elif command.name == "set" and "pipefail" in command.argv and not _sh_has_pipefail():
            effects.insert(0, "`pipefail` is an illegal option, so it exits 2")
    if re.search(r"(?m)^\s*\w+\+=|\$\(<", shell.text):
        effects.append("`name+=…` and `$(<file)` do nothing")
    return next(iter(effects), None)


def _echoes_payload(facts: Facts) -> bool:
    fed = (command.context.stdin for command in facts.given_payload if command.name == "jq")
    return any(isinstance(source, Command) and source.name == "echo" for source in fed)


def _sh_has_pipefail() -> bool:
    probe = ["/bin/sh", "-c", "set -o pipefail"]
    return subprocess.run(probe, env={}, capture_output=True, check=False).returncode == 0


def _syntax_error(command: str) -> str | None:
    """The shell's syntax error, if any. With -n and an empty environment, `sh` runs nothing."""
    text = command.encode(errors="replace")
    done = subprocess.run(["/bin/sh", "-n"], input=text, env={}, capture_output=True, check=False)
    complaint = done.stderr.decode(errors="replace").partition("\n")[0]
    return re.sub(r"^/bin/sh: (line )?\d+: ", "", complaint) if done.returncode else None
