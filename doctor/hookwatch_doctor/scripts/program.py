"""A command hook, with the analysis of its command line and of each script that it starts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from hookwatch_doctor.scripts.facts import Facts, Unreadable
from hookwatch_doctor.scripts.javascript import javascript_facts
from hookwatch_doctor.scripts.launch import (
    Launch,
    Target,
    is_binary,
    looks_like_script,
    read_launch,
    started_by,
)
from hookwatch_doctor.scripts.python import python_facts
from hookwatch_doctor.scripts.shell import shell_facts
from hookwatch_doctor.settings.documents import Unusable, read_text
from hookwatch_doctor.settings.setup import Hook, Setup
from hookwatch_doctor.shell_parser import COMPUTED, Context

# A larger file is a bundle or a binary.
MAX_SCRIPT_BYTES = 128 << 10
_READERS: tuple[tuple[str, Callable[[str, str], Facts]], ...] = (
    (r"\b(python[\d.]*|py|uv)\b", python_facts),
    (r"\b(node|bun|deno|tsx|[cm]?[jt]s)\b", javascript_facts),
    (r"\b(ba|z|da|k)?sh\b", shell_facts),
)
# A script with no #! line is run by the shell that starts it.
_SH_SCRIPT = re.compile(r"#!.*[/ ]sh\b|(?!#!)")
_PACKAGE_SCRIPT = re.compile(r"(npm|pnpm|yarn) run .*(hook|guard|gate|claude)")
INLINE = "the command"
_OTHER_CALLERS = re.compile(r"hook_event_name|CURSOR_|COPILOT_|GEMINI_|CODEX_")


@dataclass(frozen=True, slots=True)
class Script:
    facts: Facts
    # How the hook starts it: where its streams go, and what becomes of its exit code.
    context: Context = field(default_factory=Context)
    gets_payload: bool = True
    has_arguments: bool = False
    # It is run by /bin/sh, which need not be bash.
    runs_in_sh: bool = False

    @property
    def gives_output(self) -> bool:
        return self.context.stdout == "stdout"

    @property
    def gives_exit_code(self) -> bool:
        return self.context.status.ends_script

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
    inline = None
    if hook.args is None and not launch.shell.broken:
        inline = Script(shell_facts(INLINE, hook.text), runs_in_sh=True)
        program.scripts.append(inline)
    for target in launch.targets:
        script = _add_script(program, target, inline)
        # A shell script often only hands the payload to the script that does the work.
        if script and script.facts.shell and not target.inline:
            for inner in started_by(target, script.facts.shell, launch, setup.project):
                if not inner.inline and _hands_on_payload(script, inner):
                    _add_script(program, inner, script)
                    if inner.path and not inner.optional and not os.path.exists(inner.path):
                        program.unread[str(inner.path)] = "it doesn't exist"
    return program


def _hands_on_payload(caller: Script, target: Target) -> bool:
    given = (command.source for command in caller.facts.given_payload)
    return caller.gets_payload and target.command.source in given


def _add_script(program: Program, target: Target, caller: Script | None) -> Script | None:
    try:
        facts = _read_target(target)
    except (Unreadable, Unusable) as error:
        name = target.word.source if target.path else target.command.source
        program.unread[INLINE if target.inline else name] = str(error)
        return None
    if facts is None:
        return None
    context = target.command.context
    script = Script(
        facts,
        context=context.within(caller.context) if caller else context,
        gets_payload=context.stdin == "inherited"
        or bool(caller and _hands_on_payload(caller, target)),
        has_arguments=bool(target.arguments) or "xargs" in program.hook.text,
        runs_in_sh=target.interpreter in ("sh", "dash")
        or (target.interpreter is None and bool(_SH_SCRIPT.match(facts.text))),
    )
    program.scripts.append(script)
    return script


def _read_target(target: Target) -> Facts | None:
    """None for what is no script of the hook's: a program, a missing file, a sourced library."""
    path = target.path
    if target.inline:
        where, text = INLINE, target.word.template.replace(COMPUTED, "_")
        clues = [target.interpreter or ""]
    elif target.interpreter in ("source", "."):
        return None
    elif path is None or target.is_windows_path:
        if _PACKAGE_SCRIPT.match(target.command.source):
            raise Unreadable("doctor doesn't follow the scripts in package.json")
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
