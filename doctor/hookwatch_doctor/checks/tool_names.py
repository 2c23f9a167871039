"""Scripts that compare `tool_name` with a name that the hook never gets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from hookwatch_doctor.checks.spelling import closest
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.matching.tools import ALIASES, TOOLS
from hookwatch_doctor.scripts.program import Script
from hookwatch_doctor.settings.setup import Hook

# Names from older versions and from other agents.
_OTHER_NAMES = ALIASES | {
    "SlashCommand": "Skill",
    "read_file": "Read",
    **dict.fromkeys(("write_file", "create_file", "WriteFile"), "Write"),
    **dict.fromkeys(("edit_file", "str_replace_editor", "str_replace_based_edit_tool"), "Edit"),
    **dict.fromkeys(("run_shell_command", "execute_command"), "Bash"),
}
# A string literal, a pattern of a shell `case`, a regex or grep, or the right side of a comparison.
_LITERAL = re.compile(r"""["'](\w+)["']|(?<![^\s|])(\w+)(?=[|)])|\((\w+)\||(?:= ?|\^|-qx? )(\w+)""")
# As in `tool != "Bash"` and `data["tool_name"] in ("Edit", "Write")`.
_COMPARISON = re.compile(
    r"""(?i)\btool(?:_?name)?['"\])}]* *(!=+|=+|(?:not )?in) *(["']\w+["']|[(\[{]["'][^)\]}]*)"""
)


def check_tool_names(hook: Hook, script: Script, users: Sequence[Hook]) -> Iterator[Finding]:
    """The matcher `Task` still fires, but the payload's `tool_name` is `Agent`.

    `users` are all the hooks that run this script.
    """
    code, where = script.facts.code, script.facts.where
    if not hook.contract.takes_if or "tool_name" not in code:
        return
    words = {word for groups in _LITERAL.findall(code) for word in groups}
    comparisons = [(op, re.findall(r"\w+", names)) for op, names in _COMPARISON.findall(code)]
    wrong = {name: real for name, real in _OTHER_NAMES.items() if name in words}
    if not re.search(r"(?i)lower|upper|,,\}|nocasematch|downcase", code):
        compared = (name for _, names in comparisons for name in names)
        wrong |= {name: real for name in compared if (real := closest(name, TOOLS, cutoff=1))}
    for name, real in wrong.items():
        if real not in words and hook.matcher.matches(real):
            message = (
                f"Never true: {where} looks for the tool `{name}`, but the payload's `tool_name` "
                f"is `{real}`."
            )
            yield hook.finding("warning", "wrong-tool-name", message, f"Write `{real}`.")
    named = words & {*TOOLS, *_OTHER_NAMES}
    if any(user.matcher.matches(name) for user in users for name in named):
        return
    for operator, names in comparisons:
        if operator.startswith(("!", "not")) and named.issuperset(names):
            tools = "|".join(names)
            message = f"Never true: {where} acts only on {tools}, which the matcher excludes."
            yield hook.finding("warning", "wrong-tool-name", message, f'Match "{tools}" instead.')
