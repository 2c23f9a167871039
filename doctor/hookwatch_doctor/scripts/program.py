"""A command hook, with the analysis of its command line and of each script that it starts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from hookwatch_doctor.scripts.facts import Facts, Unreadable
from hookwatch_doctor.scripts.javascript import javascript_facts
from hookwatch_doctor.scripts.launch import (
    Launch,
    Target,
    is_binary,
    looks_like_script,
    read_launch,
)
from hookwatch_doctor.scripts.python import python_facts
from hookwatch_doctor.scripts.shell import shell_facts
from hookwatch_doctor.settings.documents import Unusable, read_text
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_doctor.shell_parser import COMPUTED, Command

# A larger file is a bundle or a binary.
MAX_SCRIPT_BYTES = 128 << 10
_READERS: tuple[tuple[str, Callable[[str, str], Facts]], ...] = (
    (r"\b(python[\d.]*|py|uv)\b", python_facts),
    (r"\b(node|bun|deno|tsx|[cm]?[jt]s)\b", javascript_facts),
    (r"\b(ba|z|da|k)?sh\b", shell_facts),
)
_OVERRIDE = re.compile(r"(?: +[\d&]?>+ ?\S+)* *((?:\|\||;) *(?:true|exit 0)|\| *tee\b[^;&|]*)")
_STDERR_REDIRECT = re.compile(r"2>(?:&1| ?/dev/null)")
# A script with no #! line is run by the shell that starts it.
_SH_SCRIPT = re.compile(r"#!.*[/ ]sh\b|(?!#!)")
INLINE = "the command"
_OTHER_CALLERS = re.compile(r"hook_event_name|CURSOR_|COPILOT_|GEMINI_|CODEX_")


@dataclass(frozen=True, slots=True)
class Script:
    facts: Facts
    # Its stdin is the payload.
    gets_payload: bool = True
    # Its stdout goes to Claude Code.
    gives_output: bool = True
    # Its exit code is the hook's.
    gives_exit_code: bool = True
    has_arguments: bool = False
    # The end of the command that replaces the script's exit code, such as `|| true`.
    overridden_by: str | None = None
    # The redirect in the command that takes its stderr away, such as `2>&1`.
    stderr_redirect: str | None = None
    # It is run by /bin/sh, which need not be bash.
    runs_in_sh: bool = False

    @property
    def serves_other_callers(self) -> bool:
        """Whether parts of the script may be for another event, another editor or manual use."""
        return self.facts.reads_arguments or bool(_OTHER_CALLERS.search(self.facts.text))


@dataclass(frozen=True, slots=True)
class Program:
    hook: Hook
    launch: Launch
    scripts: list[Script]
    # For each script that could not be analysed, its name and the reason.
    unread: dict[str, str]


def read_program(hook: Hook, setup: Setup) -> Program:
    launch = read_launch(hook, setup)
    program = Program(hook, launch, [], {})
    if hook.args is None and not launch.shell.broken:
        program.scripts.append(Script(shell_facts(INLINE, hook.text), runs_in_sh=True))
    for target in launch.targets:
        try:
            if facts := _read_target(target):
                program.scripts.append(_script(program, target, facts))
        except (Unreadable, Unusable) as error:
            program.unread[INLINE if target.inline else target.word.source] = str(error)
    return program


def _script(program: Program, target: Target, facts: Facts) -> Script:
    hook, context = program.hook, target.command.context
    piped = isinstance(context.stdin, Command) and context.stdin.argv == ["cat"]
    is_last = target.command is program.launch.shell.commands[-1]
    after = hook.text.partition(target.command.source)[2].partition("\n")[0]
    overridden = _OVERRIDE.fullmatch(after) if hook.args is None else None
    redirect = _STDERR_REDIRECT.search(after)
    return Script(
        facts,
        gets_payload=piped or context.stdin == "inherited",
        gives_output=context.stdout == "stdout",
        gives_exit_code=is_last and not context.handled,
        has_arguments=bool(target.arguments) or "xargs" in hook.text,
        overridden_by=overridden[1] if overridden else None,
        stderr_redirect=redirect[0] if redirect else None,
        runs_in_sh=target.interpreter in ("sh", "dash")
        or (target.interpreter is None and bool(_SH_SCRIPT.match(facts.text))),
    )


def _read_target(target: Target) -> Facts | None:
    """None for what is no script of the hook's: a program, a missing file, a sourced library."""
    path = target.path
    if target.inline:
        where, text = INLINE, target.word.template.replace(COMPUTED, "_")
        clues = [target.interpreter or ""]
    elif target.interpreter in ("source", "."):
        return None
    elif path is None or target.is_windows_path:
        if looks_like_script(target.word.template):
            raise Unreadable("doctor can't work out where it is")
        return None
    elif not os.path.isfile(path) or is_binary(path):
        return None
    else:
        where, text = path.name, read_text(path, MAX_SCRIPT_BYTES)
        first_line = text.partition("\n")[0] if text.startswith("#!") else ""
        clues = [target.interpreter or first_line, path.suffix]
    for clue in clues:
        for language, read in _READERS:
            if re.search(language, clue):
                return read(where, text)
    raise Unreadable("doctor reads only shell, Python and JavaScript")
