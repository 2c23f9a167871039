"""Facts from JavaScript or TypeScript, by patterns. Each pair of braces counts as a branch."""

from __future__ import annotations

import re

from hookwatch.claude.outputs import UNKNOWN
from hookwatch.claude.shell import HOLE
from hookwatch_shims.doctor.scripts.facts import Facts, Step, object_literal, printed

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
_COMMENT = re.compile(rf"({_STRING})|(?<![\\:])//[^\n]*|/\*.*?\*/", re.DOTALL)
_EVENTS = re.compile(
    rf"{_STRING}|(?P<brace>[{{}}])|process\.exit\((?P<exit>[^)]*)\)"
    r"|(?P<print>console\.(?:log|error)|process\.std(?:out|err)\.write)\(\s*(?P<json>JSON\.stringify\()?"
)
_PARSED = re.compile(r"(\w+)(?:: *\w+)? *= *(?:JSON\.parse\(|await Bun\.stdin\.json\()")


def javascript_facts(where: str, source: str) -> Facts:
    text = _COMMENT.sub(lambda match: match[1] or "", source)
    facts = Facts(where, text, reads_arguments="argv" in text, includes="dotenv" in text)
    facts.reads_stdin = bool(re.search(r"stdin|readFileSync\(0", text))
    for name, fallback in re.findall(
        r"process\.env\.(\w+)\s*(=[^=]|(?:\|\||\?\?) *['\"]?[^'\" ])?", text
    ):
        facts.note_variable(name, optional=facts.reads_stdin or bool(fallback))
    # With a second JSON.parse, there is no telling which one is the payload.
    if facts.reads_stdin and text.count("JSON.parse") <= 1 and (parsed := _PARSED.search(text)):
        chains = re.findall(
            rf"(?<![\w.]){parsed[1]}((?:\??\.\w+\b(?!\())+)", _without_strings(text)
        )
        facts.paths = [tuple(chain.replace("?", "").split(".")[1:]) for chain in chains]
    block: tuple[int, ...] = ()
    for found in _EVENTS.finditer(text):
        if found["brace"]:
            block = (*block, found.start()) if found["brace"] == "{" else block[:-1]
        elif found["exit"] is not None or found["print"]:
            line = text[
                max(text.rfind(mark, 0, found.start()) for mark in "\n;{}") + 1 : found.start()
            ]
            # Anything before it on its line, such as `if (x)`, makes it a branch of its own.
            own = (*block, found.start()) if line.strip() else block
            facts.steps.append(_step(found, text[found.end() : found.end() + 4000], own))
    return facts


def _step(found: re.Match[str], rest: str, block: tuple[int, ...]) -> Step:
    if found["exit"] is not None:
        code = found["exit"].strip() or "0"
        return Step(block, exit=int(code) if re.fullmatch("[0-9]{1,3}", code) else UNKNOWN)
    to_stderr = "err" in found["print"]
    if found["json"]:
        return Step(block, HOLE, to_stderr, object_literal(rest, whole=False))
    literal = re.match(_STRING, rest, re.DOTALL)
    text = re.sub(r"\$\{[^}]*\}", HOLE, literal[0][1:-1]) if literal else HOLE
    return printed(block, text.replace("\\n", "\n"), to_stderr=to_stderr)


def _without_strings(text: str) -> str:
    return re.sub(_STRING, '""', text)
