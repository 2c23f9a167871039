"""Shell code that /bin/sh can't parse, or reads differently from bash."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator

from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.program import INLINE, Program
from hookwatch_doctor.shell_parser import Shell

# By tree-sitter's name for it: bash's syntax, and what dash does with it.
_BASH_ONLY = {
    "[[": "`[[` is an unknown command, so the test is always false",
    "&>": "`&>` runs the command in the background, so it always seems to succeed",
    "&>>": "`&>>` runs the command in the background, so it always seems to succeed",
    "herestring_redirect": "`<<<` is a syntax error, so it exits 2",
    "process_substitution": "`<(…)` is a syntax error, so it exits 2",
    "array": "an array is a syntax error, so it exits 2",
    "ansi_c_string": "`$'…'` is a `$` and ordinary text",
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
    effects = [effect for kind, effect in _BASH_ONLY.items() if kind in shell.constructs]
    if re.search(r"(?m)^[^#'\n]*(?<!\[)\[ [^]\n]* == ", shell.text):
        effects.append("`==` in `[ … ]` is an error, so the test is always false")
    for variable, _ in shell.variables:
        if re.match(r"[/,^]|: ?-?\d+:|:\d", variable.suffix):
            effects.append(f"`${{{variable.name}{variable.suffix}}}` is an error, so it exits 2")
    for command in shell.commands:
        if command.name == "source":
            effects.append("`source` is an unknown command")
        elif command.argv[:2] == ["echo", "-e"] and command.argv[-1].startswith("{"):
            effects.append("`echo -e` prints the `-e` too, so the output is not JSON")
        elif command.name == "set" and "pipefail" in command.argv and not _sh_has_pipefail():
            effects.insert(0, "`pipefail` is an illegal option, so it exits 2")
    return next(iter(effects), None)


def _sh_has_pipefail() -> bool:
    probe = ["/bin/sh", "-c", "set -o pipefail"]
    return subprocess.run(probe, env={}, capture_output=True, check=False).returncode == 0


def _syntax_error(command: str) -> str | None:
    """The shell's syntax error, if any. With -n and an empty environment, `sh` runs nothing."""
    text = command.encode(errors="replace")
    done = subprocess.run(["/bin/sh", "-n"], input=text, env={}, capture_output=True, check=False)
    complaint = done.stderr.decode(errors="replace").partition("\n")[0]
    return re.sub(r"^/bin/sh: (line )?\d+: ", "", complaint) if done.returncode else None
