"""The format of a case file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from hookwatch.claude.contracts import CONTRACTS
from hookwatch_doctor.matching.tools import ALIASES
from hookwatch_doctor.running.verdict import (
    DECISION_NAMES,
    DENYING_EVENTS,
    FAILURE_KINDS,
    DecisionName,
    FailureKind,
)
from hookwatch_doctor.testing.payloads import (
    Json,
    default_payload,
    example_values,
    known_fields,
    known_tool_fields,
    overlay,
)
from hookwatch_doctor.testing.yaml_values import Value, read_documents

_REQUIRED_KEYS = ("name", "event", "expect")
_CASE_KEYS = (*_REQUIRED_KEYS, "input", "extra_input", "env", "files", "skills")
_EXPECT_KEYS = (
    *("decision", "reason_contains", "claude_sees", "claude_does_not_see", "updated_input"),
    *("hooks", "hook_error", "max_seconds", "files", "env_file_contains"),
)
_EXTRA_HINT = " A field that hookwatch doesn't know goes under `extra_input`."


@dataclass(slots=True)
class Expectation:
    """A field at its default isn't checked, except `hooks` and `hook_error`."""

    decision: DecisionName | None = None
    reason_contains: list[str] = field(default_factory=list)
    # An empty list expects that Claude is told nothing.
    claude_sees: list[str] | None = None
    claude_does_not_see: list[str] = field(default_factory=list)
    # An empty mapping expects that no hook rewrites the input.
    updated_input: Json | None = None
    # Part of the command or URL of each hook that runs. An empty list expects that none does.
    hooks: list[str] | None = None
    hook_error: FailureKind | None = None
    max_seconds: float | None = None
    files: dict[str, str] = field(default_factory=dict)
    env_file_contains: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    path: Path
    line: int
    name: str
    event: str
    # The case's input laid over the defaults, with variables such as `$CASE_DIR` not yet replaced.
    payload: Json
    env: Mapping[str, str]
    # Each file's text, or the file to copy.
    files: Mapping[str, str | Path]
    skills: list[str]
    expect: Expectation

    def is_selected_by(self, keywords: str) -> bool:
        """Like pytest's -k, without brackets: `force push`, `rm or push`, `Stop and not slow`."""
        text = f"{self.name}\n{self.event}\n{self.path.name}".lower()

        def matches(term: str) -> bool:
            return term[4:].strip() not in text if term.startswith("not ") else term in text

        return keywords.lower() in text or any(
            all(matches(term.strip()) for term in option.split(" and "))
            for option in keywords.lower().split(" or ")
        )


def read_cases(path: Path) -> list[Case]:
    """Raises `CaseFileError` at the first mistake."""
    return [
        _case(Value(path, item.node, "a case"))
        for document in read_documents(path)
        for item in document.items()
    ]


def _case(value: Value) -> Case:
    given = value.mapping(_CASE_KEYS)
    for key in _REQUIRED_KEYS:
        if key not in given:
            value.fail(f"this case has no `{key}`")
    # `env:` with nothing under it means the same as no `env`.
    given = {key: item for key, item in given.items() if key in _REQUIRED_KEYS or not item.is_null}
    event = given["event"].one_of(CONTRACTS)
    payload = _payload(event, given.get("input"))
    if "extra_input" in given:
        for key, item in given["extra_input"].mapping().items():
            if key in ("cwd", "tool_name", "hook_event_name"):
                item.fail(f"`{key}` belongs under `input`")
        payload = overlay(payload, given["extra_input"].json({}))
    return Case(
        path=value.path,
        line=value.line,
        name=given["name"].text(),
        event=event,
        payload=payload,
        env=_variables(given["env"]) if "env" in given else {},
        files={name: _content(item) for name, item in _files(given.get("files")).items()},
        skills=given["skills"].texts() if "skills" in given else [],
        expect=_expectation(given["expect"], event, payload),
    )


def _payload(event: str, value: Value | None) -> Json:
    if value is None:
        return default_payload(event)
    takes_tool = "tool_input" in known_fields(event)
    hint = " A tool's arguments go under `tool_input`." if takes_tool else ""
    given = value.mapping(known_fields(event), hint + _EXTRA_HINT)
    tool = given["tool_name"].text() if "tool_name" in given else "Bash"
    # A hook that looks for `Task` must fail here, as it does when Claude Code sends `Agent`.
    tool = ALIASES.get(tool, tool)
    if "tool_input" in given:
        hint = f" The tool is {tool}; for another tool, set `tool_name`."
        given["tool_input"].mapping(known_tool_fields(tool), hint + _EXTRA_HINT)
    if "hook_event_name" in given:
        given["hook_event_name"].one_of([event])
    defaults = default_payload(event, tool)
    examples = example_values(defaults)
    if "tool_response" in given and not given["tool_response"].is_mapping:
        del examples["tool_response"]
    fields = value.json(examples)
    fields.pop("tool_name", None)
    payload: Json = overlay(defaults, fields)
    return payload


def _variables(value: Value) -> dict[str, str]:
    variables = value.mapping()
    for name, item in variables.items():
        if not re.fullmatch(r"[^=\0]+", name) or "\0" in item.text():
            item.fail(f"{name!r} can't be set as a variable; write `NAME: value`")
    return {name: item.text() for name, item in variables.items()}


def _files(value: Value | None) -> dict[str, Value]:
    files = value.mapping() if value else {}
    for name, item in files.items():
        path = PurePosixPath(name)
        if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
            item.fail(f"{name!r} must be a path inside the case's temporary folder")
    return files


def _content(value: Value) -> str | Path:
    if not value.is_mapping:
        return value.text()
    source = value.mapping(["from"], " To write JSON to the file, put it in quotes.").get("from")
    if source is None:
        value.fail(f"{value.name} must be text, or `from: FILE`")
    path = value.path.parent / source.text()
    if not path.is_file():
        source.fail(f"there is no file {path}")
    return path


def _expectation(value: Value, event: str, payload: Json) -> Expectation:
    expect = Expectation()
    for key, item in value.mapping(_EXPECT_KEYS).items():
        match key:
            case "decision":
                expect.decision = _decision(item, event)
            case "hook_error":
                expect.hook_error = item.one_of(FAILURE_KINDS)
            case "max_seconds":
                expect.max_seconds = item.number()
            case "updated_input":
                example: Any = payload.get("tool_input", {})
                expect.updated_input = item.json(example)
            case "files":
                expect.files = {name: text.text() for name, text in _files(item).items()}
            case _:
                if "" in (texts := item.texts()):
                    item.fail(f"{item.name} has an empty text, which would match anything")
                setattr(expect, key, texts)
    # Otherwise `expect: {}` would pass whatever the hooks decide.
    return Expectation(decision="none") if expect == Expectation() else expect


def _decision(value: Value, event: str) -> DecisionName:
    decision = value.one_of(DECISION_NAMES)
    refusal = "deny" if event in DENYING_EVENTS else "block"
    if decision in ("deny", "block") and decision != refusal:
        value.fail(f"a refusal on {event} is `{refusal}`, not `{decision}`")
    return decision
