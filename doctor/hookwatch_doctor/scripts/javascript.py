"""Analyse JavaScript or TypeScript with regexes. Each pair of braces counts as a branch."""

from __future__ import annotations

import re
from dataclasses import replace

from hookwatch.claude.outputs import UNKNOWN
from hookwatch_doctor.scripts.facts import Facts, JsonPath, ScriptStep, object_literal, printed
from hookwatch_doctor.shell_parser import COMPUTED

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
_COMMENT = re.compile(rf"({_STRING})|(?<![\\:])//[^\n]*|/\*.*?\*/", re.DOTALL)
_EVENTS = re.compile(
    rf"{_STRING}|(?P<brace>[{{}}])|(?P<label>\bcase\b|\bdefault:)"
    r"|process\.exit(?:\(|Code *= *)(?P<exit>[^);\n]*)"
    r"|(?P<print>console\.(?:log|error)|process\.std(?:out|err)\.write)\(\s*"
    r"(?P<json>JSON\.stringify\()?"
)
_PARSED = re.compile(
    r"(\b\w+|\{[\w\s,]+\})(?:: *\w+)? *= *"
    r"(?:JSON\.parse\((?![\w.()'\"]*readFile\w*\((?!0|.*stdin))|await Bun\.stdin\.json\()"
)
_PAYLOAD_USE = re.compile(
    r"(?<![\w.])(\w+)\??\.(?:tool_input|tool_name|transcript_path|stop_hook_active|session_id)\b"
)
_MATCH = re.compile(r"\bif \((?!!).*\.(?:test|includes|match|startsWith|endsWith)\(")
# We don't track values here, so a variable's name is the only sign that it holds payload data.
_INPUT_NAME = re.compile(r"command|cmd|file|path|prompt|input|content", re.IGNORECASE)
_FUNCTION = re.compile(r"\bfunction +\w+ *\([^()]*\)[^(){};]*\Z")
_SEARCH_CHARS = 4000
_TOP: tuple[int, ...] = (-1,)


def javascript_facts(where: str, source: str) -> Facts:
    text = _COMMENT.sub(lambda match: match[1] or "", source)
    facts = Facts(where, text, reads_arguments="argv" in text, includes="dotenv" in text)
    facts.reads_stdin = bool(re.search(r"stdin|readFileSync\(0", text))
    for name, fallback in re.findall(
        r"process\.env\.(\w+)\s*(=[^=]|(?:\|\||\?\?) *['\"]?[^'\" ])?", text
    ):
        facts.note_variable(name, optional=facts.reads_stdin or bool(fallback))
    if facts.reads_stdin and (holder := _payload_holder(text)):
        facts.paths = _paths(holder, text)
    block = _TOP
    outer: list[tuple[int, ...]] = []
    for found in _EVENTS.finditer(text):
        at = found.start()
        if found["brace"] == "{":
            outer.append(block)
            # A function can be called from anywhere, so the code above it need not have run.
            block = (at,) if _FUNCTION.search(text[max(0, at - 200) : at]) else (*block, at)
        elif found["brace"]:
            block = outer.pop() if outer else _TOP
        elif found["label"]:
            block = (*block[:-1], at)
        elif found["exit"] is not None or found["print"]:
            lead = text[max(0, at - _SEARCH_CHARS) : at]
            # After `if (x)`, `else` or `=>` with no brace, it is a branch of its own.
            alone = re.search(r"(\belse|=>|\bif *\(.*\))\s*\Z|[^\s;{}] *\Z", lead[-200:])
            step = _step(found, text, (*block, at) if alone else block)
            opened = at if alone or block == _TOP else block[-1]
            guard = text[text.rfind("\n", 0, opened) + 1 : opened]
            tests = _MATCH.search(guard) and _INPUT_NAME.search(guard) and "process." not in guard
            on_input = facts.reads_stdin and tests
            facts.steps.append(replace(step, on_input=bool(on_input)))
    return facts


def _payload_holder(text: str) -> str | None:
    """The variable that the payload is parsed into, or a `{a, b}` pattern."""
    holders: list[str] = _PARSED.findall(text)
    if text.count("JSON.parse") > 1 or not holders:
        holders = _PAYLOAD_USE.findall(text)
    return holders[0] if holders else None


def _paths(holder: str, text: str) -> list[JsonPath]:
    if holder.startswith("{"):
        return [(name,) for name in re.findall(r"\w+", holder)]
    code = re.sub(_STRING, '""', re.sub(r"""\[['"](\w+)['"]\]""", r".\1", text))
    name = rf"(?<![\w.]){holder}"
    rebound = (
        rf"{name}(?:\.\w+)? *=(?!=| *(?:\{{\}}|null))|{name} +(?:of|in)\b|{name}\b[\w\s,]*\) *=>"
        rf"|(?:catch|function *\w*) *\([\w\s,]*{name}\b"
    )
    # In `main(input)` and `function main(input)`, the parameter is still the payload.
    for function in re.findall(rf"(?<!function )\b(\w+)\({holder}\)", code):
        code = code.replace(f"function {function}({holder})", "")
    if len(re.findall(rebound, code)) > 1:
        return []
    chains = re.findall(rf"{name}((?:\??\.\w+\b(?!\())+)", code)
    paths = [tuple(chain.replace("?", "").split(".")[1:]) for chain in chains]
    # As in `const given = data.tool_input || {}`.
    aliases = re.findall(rf"const (\w+) = {name}\??\.(tool_input|tool_response)\b(?![?.])", code)
    for alias, field in dict(aliases).items():
        paths += [(field, *path) for path in _paths(alias, text.replace(f"{holder}.", ""))]
    return paths


def _step(found: re.Match[str], text: str, block: tuple[int, ...]) -> ScriptStep:
    if found["exit"] is not None:
        code = found["exit"].strip() or "0"
        return ScriptStep(block, exit=int(code) if re.fullmatch("[0-9]{1,3}", code) else UNKNOWN)
    to_stderr = "err" in found["print"]
    rest = text[found.end() : found.end() + _SEARCH_CHARS]
    # If the variable's previous mention is its definition, nothing can have changed it since.
    if name := re.match(r"(\w+)[,)]", rest):
        mention = re.compile(rf"(const )?\b{name[1]}\b( *= *)?")
        mentions = list(mention.finditer(text, found.start() - _SEARCH_CHARS, found.start()))
        if mentions and all(mentions[-1].groups()):
            rest = text[mentions[-1].end() :][:_SEARCH_CHARS]
    if found["json"] or rest.startswith("{"):
        output = object_literal(rest, whole=False)
        return ScriptStep(block, COMPUTED, to_stderr, output, not_json=not found["json"])
    literal = re.match(_STRING, rest, re.DOTALL)
    shown = re.sub(r"\$\{[^}]*\}", COMPUTED, literal[0][1:-1]) if literal else COMPUTED
    return printed(block, shown.replace("\\n", "\n"), to_stderr=to_stderr)
