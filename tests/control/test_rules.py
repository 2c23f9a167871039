import json
import math

import pytest

from hookwatch.errors import HookwatchError
from hookwatch.output.suggestions import describe
from hookwatch_daemon.control.lookup import complete_id
from hookwatch_daemon.control.replies import permission_reply, read_decision
from hookwatch_daemon.control.request import BadAsk, PermissionRequest, hold_timeout_s
from tests.support.scripted import HEADLESS, INTERACTIVE


def request(env=INTERACTIVE, agent=None, tool_input=None):
    return PermissionRequest("id", "session", agent, tool_input, [], env)


@pytest.mark.parametrize(
    ("env", "agent", "expected"),
    [
        (INTERACTIVE, None, math.inf),
        ({}, None, math.inf),
        (INTERACTIVE | {"HOOKWATCH_ASK": "5"}, None, math.inf),
        (INTERACTIVE, "a1", 0),
        (HEADLESS, None, 0),
        ({"CLAUDE_CODE_ENTRYPOINT": "sdk-py"}, None, 0),
        ({"CLAUDE_CODE_ENTRYPOINT": "claude-vscode"}, None, 0),
        (INTERACTIVE | {"CLAUDE_CODE_SESSION_ATTENDED": "0"}, None, math.inf),
        (INTERACTIVE | {"HOOKWATCH_ASK": "300"}, "a1", 300),
        (HEADLESS | {"HOOKWATCH_ASK": " 2.5\r"}, None, 2.5),
        (HEADLESS | {"HOOKWATCH_ASK": "5m"}, "a1", 300),
        (HEADLESS | {"HOOKWATCH_ASK": "99999"}, None, 3600),
        (HEADLESS | {"HOOKWATCH_ASK": ""}, None, 0),
    ],
)
def test_who_waits_and_how_long(env, agent, expected):
    assert hold_timeout_s(request(env, agent)) == expected


@pytest.mark.parametrize("value", ["yes", "-1", "nan", "inf", "1,000", "5 days"])
def test_an_ask_that_is_no_duration_is_named(value):
    with pytest.raises(BadAsk, match=value):
        hold_timeout_s(request(HEADLESS | {"HOOKWATCH_ASK": value}))


@pytest.mark.parametrize(
    "body",
    [
        None,
        [],
        {},
        {"behavior": "ask"},
        {"behavior": "deny", "message": 1},
        {"behavior": "deny", "suggestion": 0},
        {"behavior": "allow", "suggestion": True},
        {"behavior": "allow", "answers": {"Which?": ["a"]}},
    ],
)
def test_a_malformed_decision_is_refused(body):
    with pytest.raises(HookwatchError):
        read_decision(body)


def test_a_caller_cannot_add_an_interrupt_or_change_the_input():
    decision = read_decision({"behavior": "deny", "interrupt": True, "updatedInput": {}})
    line = permission_reply(request(), "permission", decision).line
    assert set(json.loads(line)["hookSpecificOutput"]["decision"]) == {"behavior", "message"}


@pytest.mark.parametrize(
    ("kind", "fields", "complaint"),
    [
        ("question", {}, "needs an answer"),
        ("question", {"answers": {"Which?": " "}}, "needs an answer"),
        ("question", {"answers": {"Which?": "a", "Why?": "b"}}, "was not asked"),
        ("permission", {"answers": {"Which?": "a"}}, "not a question"),
        ("permission", {"suggestion": 0}, "no such suggestion"),
        ("permission", {"suggestion": -1}, "no such suggestion"),
    ],
)
def test_a_decision_must_fit_its_prompt(kind, fields, complaint):
    asked = request(tool_input={"questions": [{"question": "Which?"}]})
    with pytest.raises(HookwatchError, match=complaint):
        permission_reply(asked, kind, read_decision({"behavior": "allow", **fields}))


def test_an_id_is_completed_only_when_that_is_unambiguous():
    ids = ["ab", "abc1", "abc2", "ff"]
    typed = ["ab", "ABC1", " f ", "x", ""]
    assert [complete_id(start, ids, "rows") for start in typed] == ["ab", "abc1", "ff", None, None]
    with pytest.raises(HookwatchError, match="2 rows: abc1, abc2"):
        complete_id("abc", ids, "rows")


def test_a_suggestion_is_described_with_its_reach():
    rules = [{"toolName": "Bash", "ruleContent": "ls\x1b[2K"}, {"toolName": "WebFetch"}]
    added = {"type": "addRules", "behavior": "allow", "rules": rules, "destination": "userSettings"}
    assert describe(added) == (
        r"allow Bash(ls\x1b[2K), every use of WebFetch in your user settings, for every project"
    )
    assert describe({"type": "new", "hosts": ["a\x1b", {"port": 1}]}) == (
        r"apply a change that hookwatch doesn't know (type: new; hosts: a\x1b, (port: 1))"
    )
    assert describe(added | {"rules": [{"tool": "X"}]}).startswith("allow (tool: X) in your user")
