"""A command hook, with the analysis of its command line and of each script that it starts."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from hookwatch_doctor.scripts.facts import Facts
from hookwatch_doctor.scripts.javascript import javascript_facts
from hookwatch_doctor.scripts.launch import Launch, Target, read_launch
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
INLINE = "the command"
_OTHER_CALLERS = re.compile(r"hook_event_name|CURSOR_|COPILOT_|GEMINI_|CODEX_")


@dataclass(frozen=True, slots=True)
class Script:
    facts: Facts
    # Its stdin is the payload.
    gets_payload: bool = True
    # Its stdout and exit code are what Claude Code gets from the hook.
    is_hook_result: bool = True
    has_arguments: bool = False
    # The end of the command that replaces the script's exit code, such as `|| true`.
    overridden_by: str | None = None

    @property
    def serves_other_callers(self) -> bool:
        """Whether parts of the script may be for another event, another editor or manual use."""
        return self.facts.reads_arguments or bool(_OTHER_CALLERS.search(self.facts.text))


@dataclass(frozen=True, slots=True)
class Program:
    hook: Hook
    launch: Launch
    scripts: list[Script]


def read_program(hook: Hook, setup: Setup) -> Program:
    launch = read_launch(hook, setup)
    scripts = []
    if hook.args is None and not launch.shell.broken:
        scripts.append(Script(shell_facts(INLINE, hook.text)))
    for target in launch.targets:
        if facts := _read_target(target):
            context = target.command.context
            piped = isinstance(context.stdin, Command) and context.stdin.argv == ["cat"]
            is_last = target.command is launch.shell.commands[-1]
            after = hook.text.partition(target.command.source)[2].partition("\n")[0]
            overridden = _OVERRIDE.fullmatch(after) if hook.args is None else None
            scripts.append(
                Script(
                    facts,
                    gets_payload=piped or context.stdin == "inherited",
                    is_hook_result=is_last and context.stdout == "stdout" and not context.handled,
                    has_arguments=bool(target.arguments) or "xargs" in hook.text,
                    overridden_by=overridden[1] if overridden else None,
                )
            )
    return Program(hook, launch, scripts)


def _read_target(target: Target) -> Facts | None:
    if target.inline:
        where, text = INLINE, target.word.template.replace(COMPUTED, "_")
        clues = [target.interpreter or ""]
    elif target.path is not None and target.interpreter not in ("source", "."):
        try:
            where, text = target.path.name, read_text(target.path, MAX_SCRIPT_BYTES)
        except Unusable:
            return None
        first_line = text.partition("\n")[0] if text.startswith("#!") else ""
        clues = [target.interpreter or first_line, target.path.suffix]
    else:
        return None
    readers = (read for clue in clues for language, read in _READERS if re.search(language, clue))
    reader = next(readers, None)
    return reader(where, text) if reader else None
