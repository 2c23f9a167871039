"""Hooks that never fire: a matcher that can't match, a misused `if`, an unsupported type."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from hookwatch_doctor.checks.spelling import closest, letters
from hookwatch_doctor.findings import Finding, Severity
from hookwatch_doctor.matching.conditions import read_rule
from hookwatch_doctor.matching.matchers import COMMAS_SINCE, read_matcher
from hookwatch_doctor.matching.tools import ALIASES, PATH_FIELDS, RETIRED, TOOLS
from hookwatch_doctor.settings.setup import Hook, Setup

_RULE = re.compile(r"(\w+) ?\((.+)\)")
_GROUP = re.compile(r"\[(?:\\.|[^\]\\])*\]|(?<!\\)\((?:\\.|[^()\\])*\)")
_EMPTY_ALTERNATIVE = re.compile(r"(^|[|(])\||\|($|\))")
# A tool's name has only ASCII letters, digits, `_` and `-`.
_NOT_IN_A_NAME = re.compile(r"""(?:\\[.(]|[ /:="']|[^\x00-\x7f])(?![*?{])""")


@dataclass(frozen=True, slots=True)
class _Mismatch:
    """Why one alternative of a matcher matches nothing."""

    severity: Severity
    rule: str
    cause: str
    fix: str


def check_firing(setup: Setup, seen_tools: Collection[str] = ()) -> Iterator[Finding]:
    """`seen_tools` are the recorded tool names, which may include tools newer than our list."""
    tools = [*TOOLS, *ALIASES, *seen_tools]
    groups = set()
    for hook in setup.hooks:
        if hook.is_hookwatch:
            continue
        group = (hook.source.path, hook.label.partition(".")[0])
        finding = (
            None if _is_copy_for_retired_tool(hook, setup) else _check_matcher(hook, setup, tools)
        )
        if finding and group not in groups:
            groups.add(group)
            yield replace(finding, entry=group[1])
        if not finding or finding.severity != "error":
            yield from _check_if(hook, tools)
        yield from _check_handler(hook, setup)


def _is_copy_for_retired_tool(hook: Hook, setup: Setup) -> bool:
    """Whether the same handler is listed for both a retired tool and a current one."""
    twins = (h for h in setup.hooks if (h.event, h.handler) == (hook.event, hook.handler))
    return hook.matcher.text in RETIRED and any(h.matcher.text not in RETIRED for h in twins)


def _check_matcher(hook: Hook, setup: Setup, tools: list[str]) -> Finding | None:
    matcher, contract = hook.matcher, hook.contract
    if contract.matcher is None and matcher.text not in ("", "*", ".*"):
        return hook.finding(
            "note",
            "matcher-ignored",
            f"{hook.event} has no matcher, so the hook runs whatever `{matcher.text}` says.",
            "Remove the matcher, and filter in the hook itself.",
        )
    if matcher.matches_all:
        return None
    if matcher.regex and matcher.regex.search("") and _EMPTY_ALTERNATIVE.search(matcher.text):
        names = [
            word for word in re.findall(r"\w+", matcher.text) if word in (*tools, *contract.values)
        ]
        return hook.finding(
            "warning",
            "matcher-matches-all",
            f"Fires on every {'tool' if contract.takes_if else hook.event}: `{matcher.text}` is a "
            "regular expression with an empty alternative, which matches anything.",
            f"Write `{'|'.join(names)}`." if names else "Separate names with a single `|`.",
        )
    if matcher.fault:
        alternatives = [matcher.text]
    else:
        alternatives = list(matcher.names or _split_regex(matcher.text))
    judge = _tool_mismatch if contract.takes_if else _value_mismatch
    known = tools if contract.takes_if else [*contract.values, *setup.agent_names]
    misses = {text: judge(hook, text, known) for text in alternatives}
    found = [miss for miss in misses.values() if miss]
    if len(found) == len(misses):
        miss = min(found, key=lambda miss: ("error", "warning", "note").index(miss.severity))
        certain = all(other.severity == "error" for other in found)
        severity = "warning" if miss.severity == "error" and not certain else miss.severity
        lead = "May never fire" if severity == "note" else "Never fires"
        return hook.finding(severity, miss.rule, f"{lead}: {miss.cause}.", miss.fix)
    # A matcher often also lists tools of older versions or other editors, which does no harm.
    for text, slip in misses.items():
        meant = closest(text, known, cutoff=1)
        if slip and slip.severity == "error" and not (meant and matcher.matches(meant)):
            harmless = slip.rule == "matcher-unknown-value" and not closest(text, known, 0.7)
            message = f"Part of the matcher never fires: {slip.cause}."
            return hook.finding("note" if harmless else "warning", slip.rule, message, slip.fix)
    return None


def _tool_mismatch(hook: Hook, text: str, tools: list[str]) -> _Mismatch | None:
    regex = hook.matcher.regex and read_matcher(hook.event, f"(?:{text})").regex
    if text in tools or (regex and any(map(regex.search, tools))):
        return None
    if (rule := _RULE.fullmatch(text)) and rule[1] in (*tools, *RETIRED):
        if (
            regex
            and re.fullmatch(r"[\w|?:]+", rule[2])
            and not re.search(r"^\w+:$|^[a-z]", rule[2])
        ):
            return None
        # `if` has one wildcard and no alternatives: `Bash(git.*|npm.*)` becomes `Bash(git*)`.
        first, *others = re.sub(r"(?<![*/])\.\*", "*", rule[2]).split("|")
        more = " Repeat the handler for each alternative." * bool(others)
        return _Mismatch(
            "error",
            "matcher-is-rule",
            f"`{text}` is a permission rule, but a matcher sees only the tool's name",
            f'Use "matcher": "{rule[1]}", and move the rule to the handler: '
            f'"if": "{rule[1]}({first})".{more}',
        )
    if hook.matcher.fault or (regex and _NOT_IN_A_NAME.search(_without_groups(text))):
        return _pattern_mismatch(hook, text)
    if regex:
        return _regex_mismatch(hook, text, regex, tools)
    if text.startswith("mcp__") or text == "mcp":
        return None if "__" in text.removeprefix("mcp__").rstrip("_") else _mcp_prefix(text)
    if meant := closest(text, tools, cutoff=1):
        return _wrong_case(text, meant)
    if text in RETIRED:
        cause = f"Claude Code no longer has a {text} tool"
        return _Mismatch("warning", "matcher-unknown-tool", cause, "Name a tool that exists.")
    meant = closest(text, tools, cutoff=0.7)
    fix = f"Write `{meant}`." if meant else "Name a tool, such as Bash, Edit or mcp__SERVER__TOOL."
    if " " in text:
        return _Mismatch(
            "error", "matcher-unknown-tool", f"no tool is named `{text}`", _separate(text)
        )
    return _Mismatch("warning", "matcher-unknown-tool", f"no known tool is named `{text}`", fix)


def _regex_mismatch(
    hook: Hook, text: str, regex: re.Pattern[str], tools: list[str]
) -> _Mismatch | None:
    """Check a regex that matches no built-in tool. It may still be meant for MCP tools."""
    if server := re.fullmatch(r"\^?(mcp__[a-z0-9-]+)\$", text):
        return _mcp_prefix(server[1])
    if re.match(r"\^?(?:MCP_|mcp_[a-z]|mcp__\*__)", text):
        cause = f"`{text}` doesn't fit the names of MCP tools, which are mcp__SERVER__TOOL"
        return _Mismatch("warning", "matcher-mcp-prefix", cause, "Write `mcp__SERVER__.*`.")
    if meant := next((tool for tool in tools if re.search(regex.pattern, tool, re.I)), None):
        if hook.matcher.text.startswith("^"):
            return _wrong_case(text, meant)
        # `write.*` is a reasonable way to match the write tools of any MCP server.
        return replace(_wrong_case(text, meant), severity="note" if "*" in text else "warning")
    if (start := re.match(r"\^?(\w+)[^\w(?*{$]", text)) and start[1] in tools:
        return replace(_pattern_mismatch(hook, text), severity="warning")
    return None


def _mcp_prefix(text: str) -> _Mismatch:
    cause = f"`{text}` is compared with whole tool names, and it lacks the tool's part"
    return _Mismatch("error", "matcher-mcp-prefix", cause, f"Write `{text.rstrip('_')}__.*`.")


def _pattern_mismatch(hook: Hook, text: str) -> _Mismatch:
    fault = hook.matcher.fault
    cause = f"`{text}` can't match a tool's name, which is all that a matcher sees"
    fix = 'Match the tool, as in "Edit|Write", and test its input with "if" or in the hook.'
    if fault:
        cause = f"`{text}` is not a valid regular expression ({fault})"
    if re.fullmatch(r"[\w*/{},]*\*[\w*/]*\.[\w{},]+", text):
        cause = f"`{text}` is a file glob, but a matcher is a regular expression on the tool's name"
        fix = f'Match "Edit|Write", with one handler "if": "Edit({text})" and one for Write.'
    elif read_matcher(hook.event, text).names:
        cause = f"`{text}` is read as one pattern by Claude Code before {COMMAS_SINCE}"
        fix = _separate(text)
    elif fault:
        fix = "Correct it: `.*` stands for any text, and `*` alone for every tool."
    return _Mismatch("error", "matcher-invalid" if fault else "matcher-not-a-tool", cause, fix)


def _value_mismatch(hook: Hook, text: str, values: list[str]) -> _Mismatch | None:
    contract, matcher = hook.contract, hook.matcher
    if matcher.fault:
        cause = f"`{text}` is not a valid regular expression ({matcher.fault})"
        fix = "Use exact names, separated by `|`."
        return _Mismatch("error", "matcher-invalid", cause, fix)
    values = values if contract.matcher == "agent_type" else list(contract.values)
    regex = matcher.regex and read_matcher(hook.event, f"(?:{text})").regex
    if not values or text in values or (regex and any(map(regex.search, values))):
        return None
    meant = closest(text, values, cutoff=0.7 if contract.closed else 0.9)
    cause = f"{hook.event} matches on `{contract.matcher}`, which is never `{text}`"
    fix = f"Write `{meant}`." if meant else f"Use one of: {', '.join(values)}."
    if contract.closed:
        return _Mismatch("error", "matcher-unknown-value", cause, fix)
    if (meant and letters(meant) == letters(text)) or text in TOOLS or text in ALIASES:
        return _Mismatch("warning", "matcher-unknown-value", cause, fix)
    if regex:
        return None
    cause = f"`{text}` is not a known `{contract.matcher}`"
    likely = contract.matcher == "notification_type" and closest(text, values, cutoff=0.5)
    return _Mismatch("warning" if likely else "note", "matcher-unknown-value", cause, fix)


def _wrong_case(text: str, meant: str) -> _Mismatch:
    cause = f"matchers are case-sensitive, and `{text}` does not match {meant}"
    return _Mismatch("error", "matcher-case", cause, f"Write `{meant}`.")


def _separate(text: str) -> str:
    return f"Separate names with `|`: `{'|'.join(re.findall(r'[A-Za-z0-9_-]+', text))}`."


def _without_groups(pattern: str) -> str:
    """Replace each `(…)` and `[…]` with underscores of the same length."""
    while (blanked := _GROUP.sub(lambda group: "_" * len(group[0]), pattern)) != pattern:
        pattern = blanked
    return pattern


def _split_regex(pattern: str) -> list[str]:
    bars = [bar.start() for bar in re.finditer(r"(?<!\\)\|", _without_groups(pattern))]
    return [pattern[a + 1 : b] for a, b in zip([-1, *bars], [*bars, len(pattern)], strict=True)]


def _check_if(hook: Hook, tools: list[str]) -> Iterator[Finding]:
    text = hook.handler.get("if")
    if not text:
        return
    rule = read_rule(text)
    one_each = 'Give each handler one rule, such as "Bash(git *)", and repeat the handler for more.'
    severity: Severity = "error"
    if not hook.contract.takes_if:
        cause = (
            f"`if` is only tested on tool calls, and on {hook.event} it keeps the hook from running"
        )
        fix = "Remove `if`, and test the condition in the hook itself."
    elif re.search(r"\)\s*(\|\|?|&&|,|or|and)?\s*[A-Z]\w+\(", text):
        cause, fix = f"`if` takes one permission rule, and `{text}` is several", one_each
    elif not re.fullmatch(r"[\w-]+|mcp__[\w*-]+", rule.tool):
        cause, fix = f"`{text}` is not a permission rule", one_each
    elif rule.tool not in tools and not rule.tool.startswith("mcp__"):
        meant = closest(rule.tool, tools)
        severity = "error" if meant and letters(meant) == letters(rule.tool) else "warning"
        # A rule for MultiEdit next to one for Edit only supports older versions, and is harmless.
        severity = "note" if rule.tool in RETIRED else severity
        cause = f"`if` names `{rule.tool}`, which is not a known tool"
        fix = f"Write `{meant}`." if meant else one_each
    elif not hook.matcher.matches(rule.tool) and not rule.tool.startswith("mcp__"):
        cause = f"`if` is for {rule.tool}, which the matcher `{hook.matcher.text}` excludes"
        fix = "Name the same tool in both. A rule for Edit doesn't cover Write."
    elif rule.tool in PATH_FIELDS and re.search(r"\{.*,.*\}|\|", rule.pattern or ""):
        cause, fix = f"a path in `if` has no alternatives, so `{rule.pattern}` is literal", one_each
    elif rule.tool == "Bash" and re.search(r"\S\|\S|\*\s*\|\|? ", rule.pattern or ""):
        severity = "warning"
        cause, fix = (
            f"`{rule.pattern}` is tested on each command alone, and `|` is literal",
            one_each,
        )
    elif re.search(r"^\^|\\\.\w+\$$", rule.pattern or ""):
        severity = "warning"
        cause = f"`{rule.pattern}` is a regular expression, but `if` knows only the wildcard `*`"
        fix = 'Write it as in "Bash(git *)" or "Edit(*.ts)".'
    else:
        return
    yield hook.finding(severity, "if-misused", f"Never fires: {cause}.", fix)


def _check_handler(hook: Hook, setup: Setup) -> Iterator[Finding]:
    if hook.type not in hook.contract.types:
        yield hook.finding(
            "error",
            "type-unsupported",
            f"Never fires: {hook.event} doesn't run {hook.type} hooks.",
            f"Use one of these types: {', '.join(hook.contract.types)}.",
        )
    elif hook.type == "mcp_tool" and hook.event in ("SessionStart", "Setup"):
        yield hook.finding(
            "note",
            "mcp-not-connected",
            f"{hook.event} usually fires before MCP servers have connected, and then this fails.",
            "Use a command hook for what must happen at launch.",
        )
    elif hook.type == "http" and not setup.allows_url(hook):
        yield hook.finding(
            "error",
            "url-not-allowed",
            "Never fires: its URL matches no pattern in `allowedHttpHookUrls`.",
            "Add the URL to that list.",
        )
    if hook.event == "FileChanged" and re.search(r"[\\^$*]", hook.matcher.text.strip("*")):
        others = [
            h for h in setup.hooks if h.event in ("FileChanged", "SessionStart", "CwdChanged")
        ]
        yield hook.finding(
            "note" if len(others) > 1 else "warning",
            "watch-not-literal",
            "Watches nothing: FileChanged takes the matcher's parts as literal file names.",
            "List the names, as in `.env|.envrc`, or return `watchPaths` from a SessionStart hook.",
        )
