"""Ways to use stdin and stderr that work in a terminal, but not under Claude Code."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from itertools import pairwise

from hookwatch_doctor.checks.intent import quoted
from hookwatch_doctor.findings import Finding
from hookwatch_doctor.scripts.facts import Facts
from hookwatch_doctor.scripts.program import Program
from hookwatch_doctor.scripts.shell_input import reads_stdin
from hookwatch_doctor.settings.setup import Hook
from hookwatch_doctor.shell_parser import COMPUTED

_OPENS_STDIN = re.compile(
    r"""(?:readFile\w*|ReadStream|open)\(["']/dev/stdin"""
    r"""|(?:<|^[^|\n]*\b(?:cat|jq .*)) ?/dev/stdin""",
    re.MULTILINE,
)
_OPENS_OUTPUT = re.compile(r"(?:>|\btee(?: -a)?) ?(/dev/std(?:err|out))")


def check_streams(program: Program) -> Iterator[Finding]:
    for script in program.scripts:
        # A script that the hook pipes into has a pipe, which can be opened.
        if script.context.stdin == "inherited":
            yield from _check_second_read(program.hook, script.facts)
            if sys.platform == "linux":
                yield from _check_paths(program.hook, script.facts)


def _check_second_read(hook: Hook, facts: Facts) -> Iterator[Finding]:
    readers = [
        command
        for command in facts.commands
        if command.name in ("cat", "jq") and reads_stdin(command) and command.argv[-1] != COMPUTED
    ]
    for first, second in pairwise(readers):
        block, later = first.context.block, second.context
        is_fallback = any(first.source in test for test in later.conditions)
        if later.block[: len(block)] == block and not is_fallback:
            message = (
                f"Reads nothing: in {facts.where}, {quoted(first.source)} has used up stdin before "
                f"{quoted(second.source)} runs."
            )
            fix = 'Save it once, with `input=$(cat)`, then use `printf %s "$input" | jq …`.'
            yield hook.finding("warning", "stdin-read-twice", message, fix)


def _check_paths(hook: Hook, facts: Facts) -> Iterator[Finding]:
    cause = "On Linux a hook's streams are sockets, which can't be opened by path"
    has_fallback = re.search(r"readFileSync\(0|process\.stdin|sys\.stdin|\|\| *cat\b", facts.code)
    if _OPENS_STDIN.search(facts.code) and not has_fallback:
        message = f"Reads nothing: {facts.where} opens /dev/stdin. {cause}."
        fix = "Read stdin itself: `$(cat)`, `sys.stdin` or `readFileSync(0)`."
        yield hook.finding("warning", "stream-opened-by-path", message, fix)
    elif facts.shell and (found := _OPENS_OUTPUT.search(facts.code)):
        message = f"Prints nothing: {facts.where} opens {found[1]}. {cause}."
        fix = "Write `>&2` for stderr, and no redirect for stdout."
        yield hook.finding("warning", "stream-opened-by-path", message, fix)
