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
    r"|(?:process\.|(?<![\w.])(?<!function ))exit(?:\(|Code *= *)(?P<exit>[^);\n]*)"
    r"|(?P<print>console\.(?:log|info|error|warn)|\bstd(?:out|err)\.write)\(\s*"
    r"(?P<json>JSON\.stringify\()?"
)
# A function that only prints its argument as JSON, as `reply` does in `reply({decision})`.
_PRINTS_ARGUMENT = re.compile(
    r"(\w+)(?: *= *)?\((\w+)(?:: *\w+)?\)[^(){};]*\{?\s*"
    r"(?:console\.log|process\.stdout\.write)\(JSON\.stringify\(\2\b"
)
# What an object is assigned to: a name, or a pattern such as `{tool_input: {command}}`.
_TARGET = r"\b\w+|\{(?:[^;(){}]|\{[^;(){}]*\}){1,300}\}"
_PARSED = re.compile(
    rf"({_TARGET})(?:: *\w+)? *= *"
    r"(?:JSON\.parse\((?![\w.()'\"]*readFile\w*\((?!0|.*stdin))|await Bun\.stdin\.json\()"
)
_PAYLOAD_USE = re.compile(
    r"(?<![\w.])(\w+)\??\."
    r"(?:tool_?[iI]nput|tool_name|transcript_path|stop_hook_active|session_id)\b"
)
_MATCH = re.compile(r"\bif \((?!!).*\.(?:test|includes|match|startsWith|endsWith)\(")
# We don't track values here, so a variable's name is the only sign that it holds payload data.
_INPUT_NAME = re.compile(r"command|cmd|file|path|prompt|input|content", re.IGNORECASE)
_FUNCTION = re.compile(r"\bfunction +\w+ *\([^()]*\)[^(){};]*\Z")
_SEARCH_CHARS = 4000
_TOP: tuple[int, ...] = (-1,)


def javascript_facts(where: str, source: str) -> Facts:
    text = _COMMENT.sub(lambda match: match[1] or "", source)
    for helper, _ in _PRINTS_ARGUMENT.findall(text):
        text = re.sub(rf"\b{helper}\((?=\s*\{{)", "console.log(JSON.stringify(", text)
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
            tests = _MATCH.search(guard) and "process." not in guard and _tests_input(guard, text)
            on_input = facts.reads_stdin and tests
            facts.steps.append(replace(step, on_input=bool(on_input)))
    return facts


def _tests_input(guard: str, text: str) -> bool:
    taken_from_payload = re.findall(r"(\w+) = [^;\n]*\btool_input\b", text)
    return bool(
        _INPUT_NAME.search(guard) or set(taken_from_payload) & set(re.findall(r"\w+", guard))
    )


def _payload_holder(text: str) -> str | None:
    """The variable that the payload is parsed into, or a `{a, b}` pattern."""
    holders: list[str] = _PARSED.findall(text)
    if text.count("JSON.parse") > 1 or not holders:
        holders = _PAYLOAD_USE.findall(text)
    return holders[0] if holders else None


def _paths(holder: str, text: str) -> list[JsonPath]:
    code = re.sub(_STRING, '""', re.sub(r"""\[['"](\w+)['"]\]""", r".\1", text))
    code = re.sub(r"\(([\w.?]+) *(?:\|\||\?\?) *\{\}\)(?=\.)", r"\1", code)
    if holder.startswith("{"):
        return _destructured(holder, code)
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
    # As in `const given = data.tool_input || {}` and `const {command} = data.tool_input`.
    alias = rf"const ({_TARGET}) = {name}(?:\??\.(tool_input|tool_response))?\b(?![?.\[])"
    for target, field in dict(re.findall(alias, code)).items():
        inner = _paths(target, re.sub(rf"{name}\b", "_", code))
        paths += [(field, *path) if field else path for path in inner]
    return paths


def _destructured(pattern: str, code: str) -> list[JsonPath]:
    """The paths of `{a, b: c, d = 1}`, with what is then read from `tool_input`."""
    flat = re.sub(r"\{[^{}]*\}", "", pattern[1:-1])
    keys = re.findall(r"(?:^|,)\s*(\w+)", flat)
    rest = code.replace(pattern, "", 1)
    inner = _paths("tool_input", rest) if "tool_input" in keys else []
    return [*((key,) for key in keys), *(("tool_input", *path) for path in inner)]


def _step(found: re.Match[str], text: str, block: tuple[int, ...]) -> ScriptStep:
    if found["exit"] is not None:
        code = found["exit"].strip() or "0"
        constant = re.search(rf"\bconst {re.escape(code)} = (\d+)\b", text)
        code = constant[1] if constant else code
        return ScriptStep(block, exit=int(code) if re.fullmatch("[0-9]{1,3}", code) else UNKNOWN)
    to_stderr = bool(re.search("err|warn", found["print"]))
    rest, added = text[found.end() : found.end() + _SEARCH_CHARS], []
    # A variable stands for its definition, if nothing but `name.key = …` has changed it since.
    if name := re.match(r"(\w+)(?:[,)]|\.join\()", rest):
        mention = re.compile(rf"(const )?\b{name[1]}\b(?:\.(\w+))?( *= *(?!=))?")
        mentions = list(mention.finditer(text, found.start() - _SEARCH_CHARS, found.start()))
        while mentions and mentions[-1][2] and mentions[-1][3]:
            added.append(mentions.pop()[2])
        if mentions and mentions[-1][1] and mentions[-1][3]:
            rest = text[mentions[-1].end() :][:_SEARCH_CHARS]
    if found["json"] or rest.startswith("{"):
        output = object_literal(rest, whole=False)
        output = None if output is None else output | dict.fromkeys(added, UNKNOWN)
        return ScriptStep(block, COMPUTED, to_stderr, output, not_json=not found["json"])
    literals = re.match(rf"\[?(?:\s*(?:{_STRING})\s*[+,]?)+", rest, re.DOTALL)
    lines = [
        literal[1:-1] for literal in re.findall(_STRING, literals[0] if literals else "", re.S)
    ]
    shown = re.sub(r"\$\{[^}]*\}", COMPUTED, "\n".join(lines)) if lines else COMPUTED
    return printed(block, shown.replace("\\n", "\n"), to_stderr=to_stderr)
