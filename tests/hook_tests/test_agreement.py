"""`hookwatch test`, `--save`, `replay` and `explain` against the real Claude Code.

Every text that a hook prints has a mark such as MARK1. A case agrees with Claude Code if the
decision is the same, and the marks that it says Claude sees are those in the API's requests.
"""

import copy
import json
import re
from dataclasses import dataclass
from itertools import count

import pytest

from hookwatch_doctor.explain import explain
from hookwatch_doctor.testing.payloads import default_payload, finish_payload
from tests.doctor.project import write
from tests.hook_tests.support import hook_server, permission, prints, specific, write_cases
from tests.support.mock_api import bash
from tests.support.real_client import CLIENT_VERSION, RealClient
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.real_client

PRE, ASKED, POST = "PreToolUse", "PermissionRequest", "PostToolUse"
DENY, ALLOW = permission("deny", "MARK"), permission("allow", "MARK")
BLOCK = '{"decision": "block", "reason": "MARK"}'
HALT = '{"continue": false, "stopReason": "MARK"}'
LONG = "MARK\n" + "x" * 79 * 30 + "\nMARK\n" + "y" * 8000
LATER = "sleep 1.5; "


def context(event, text="MARK"):
    return prints(specific(event, additionalContext=text))


def answer(behavior, **fields):
    return prints(specific(ASKED, decision={"behavior": behavior, **fields}))


def rewrite(suffix):
    return {"command": f"touch CALL{suffix}"}


def http(path, **handler):
    return {"type": "http", "url": path, **handler}


HTTP_ANSWERS = {
    "/deny": (200, permission("deny", "MARK9001")),
    "/500": (500, permission("deny", "MARK9002")),
    "/text": (200, "MARK9003"),
    "/empty": (200, ""),
    "/redirect": (307, ""),
    "/hang": None,
}
# A hook is its script, or a handler with the script under "run". These share one session.
ON_CALLS = {
    "deny": (PRE, prints(DENY)),
    "exit 2": (PRE, prints("MARK", 2, "MARK")),
    "exit 2 beats its own allow": (PRE, prints(ALLOW, 2, "MARK")),
    "the JSON reason beats stderr": (PRE, prints(DENY, 2, "MARK")),
    "exit 2 with no reason": (PRE, prints("MARK", 2)),
    "a reason at the top level": (PRE, prints('{"reason": "MARK", ' + permission("deny")[1:])),
    "exit 1": (PRE, prints("MARK", 1, "MARK")),
    "allow": (PRE, prints(ALLOW)),
    "ask": (PRE, prints(permission("ask"))),
    "the old block": (PRE, prints(BLOCK)),
    "plain text": (PRE, prints("MARK")),
    "text before JSON": (PRE, prints(f"hello\n{DENY}")),
    "a wrong value": (PRE, prints(permission("block", "MARK"))),
    "context": (PRE, context(PRE)),
    "deny with context": (PRE, prints(permission("deny", "MARK", additionalContext="MARK"))),
    "deny beats allow": (PRE, prints(DENY), prints(ALLOW)),
    "the last denial is passed on": (PRE, LATER + prints("", 2, "MARK"), prints(DENY)),
    "a rewrite": (PRE, prints(permission("allow", updatedInput=rewrite("a")))),
    "a long rewrite": (
        PRE,
        prints(permission("allow", updatedInput=rewrite("a") | {"description": "x" * 3000})),
    ),
    "the last rewrite wins": (
        PRE,
        LATER + prints(specific(PRE, updatedInput=rewrite("a"))),
        prints(permission("allow", updatedInput=rewrite("b"))),
    ),
    "a rewrite with no command": (PRE, prints(permission("allow", updatedInput={"cmd": "ls"}))),
    "a timeout": (PRE, {"run": f"{prints(DENY)[:-6]} sleep 30", "timeout": 0.3}),
    "a crash that fails closed": (PRE, {"run": "exit 1", "onFailure": "block"}),
    "an async denial": (PRE, {"run": prints(DENY), "async": True}),
    "a slow background child": (PRE, f"(sleep 5; {prints(DENY)}) &"),
    "opening /dev/stderr": (PRE, "echo MARK >/dev/stderr; exit 2"),
    "opening /dev/stdin": (PRE, "cat /dev/stdin >/dev/null && exit 2; exit 0"),
    **{f"http {path}": (PRE, http(path)) for path in HTTP_ANSWERS if path != "/hang"},
    "http /hang": (PRE, http("/hang", timeout=0.3)),
    "a denied request": (ASKED, answer("deny", message="MARK")),
    "an allowed request": (ASKED, answer("allow")),
    "a rewritten request": (ASKED, answer("allow", updatedInput=rewrite("a"))),
    "exit 2 on a request": (ASKED, prints("", 2, "MARK")),
    "the first answer wins": (ASKED, LATER + answer("deny", message="MARK"), answer("allow")),
    "async context": (POST, {"run": context(POST), "async": True}, "sleep 1"),
    "an async system message": (
        POST,
        *({"run": prints('{"systemMessage": "MARK"}'), "async": True}, "sleep 1"),
    ),
    "feedback": (POST, prints(BLOCK), prints("MARK", 2, "MARK")),
    "plain text after a tool": (POST, prints("MARK")),
    "context after a tool": (POST, context(POST)),
    "long context": (POST, context(POST, LONG)),
    "a timeout after a tool": (POST, {"run": "sleep 30", "timeout": 0.3}),
    "a system message": (POST, prints('{"systemMessage": "MARK"}')),
}
# Each of these needs a session of its own.
ON_TURNS = {
    "start: text and JSON": ("SessionStart", prints("MARK"), context("SessionStart")),
    "start: exit 2": ("SessionStart", prints("MARK", 2, "MARK")),
    "prompt: text, JSON and long text": (
        "UserPromptSubmit",
        *(prints("MARK"), context("UserPromptSubmit"), prints(LONG)),
    ),
    "prompt: blocked": ("UserPromptSubmit", prints(BLOCK), prints("MARK")),
    "prompt: halted": ("UserPromptSubmit", prints(HALT)),
    "stop: two blocks": ("Stop", prints(BLOCK), prints("MARK", 2, "MARK")),
    "stop: context": ("Stop", context("Stop")),
    "stop: halt beats block": ("Stop", prints(BLOCK), prints(HALT)),
    "tool: halted": (POST, prints(HALT)),
    "tool: deferred": (PRE, prints(permission("defer"))),
    "batch: blocked": ("PostToolBatch", prints("", 2, "MARK")),
}
CASES = ON_CALLS | ON_TURNS


@dataclass
class Observed:
    decision: str
    marks: set
    rewritten: str | None
    session: str
    call: str | None


class Project:
    def __init__(self, folder, url, numbers):
        self.folder, self._url, self._numbers = folder, url, numbers
        self._hooks, self._cases, self.marks = {}, [], {}

    def add(self, name, call):
        event, *hooks = CASES[name]
        on_tool = event in (PRE, ASKED, POST)
        condition = {"if": f"Bash(touch {call})"} if on_tool else {}
        self.marks[name] = set()
        if event == POST:
            self._add_hook(PRE, {"command": prints(permission("allow")), **condition})
        for hook in hooks:
            handler = {"run": hook} if isinstance(hook, str) else dict(hook)
            if "url" in handler:
                text = json.dumps(HTTP_ANSWERS[handler["url"]])
                handler["url"] = self._url + handler["url"]
            else:
                # In a file, because Claude Code quotes a blocking hook's command to the model.
                text = re.sub("MARK", lambda _: f"MARK{next(self._numbers)}", handler.pop("run"))
                once = "grep -q 'active\":true' && exit 0\n" if event == "Stop" else ""
                script = self.folder / f"hook{next(self._numbers)}.sh"
                handler["command"] = f"sh {write(script, once + text.replace('CALL', call))}"
            self.marks[name] |= marks(text)
            self._add_hook(event, handler | condition)
        given = {"tool_input": {"command": f"touch {call}"}} if on_tool else {}
        self._cases.append({"name": name, "event": event, "input": given, "expect": {}})

    def _add_hook(self, event, handler):
        self._hooks.setdefault(event, []).append({"hooks": [{"type": "command"} | handler]})

    def save(self):
        write(self.folder / ".claude/settings.json", {"hooks": self._hooks})
        write_cases(self.folder, self._cases)


def marks(value):
    return set(re.findall(r"MARK\d+", json.dumps(value)))


def observe_calls(sandbox, project):
    with RealClient(sandbox, *(bash(f"touch {n}") for n in range(len(ON_CALLS)))) as claude:
        session = claude.run("Go", cwd=project.folder)["session_id"]
    attached = [line.get("attachment", {}) for line in claude.transcript(session)]
    sent, told = marks(claude.api.bodies()), claude.api.tool_results()
    ids = [id for request in claude.api.requests for id in request.tool_use_ids]
    for number, (name, id) in enumerate(zip(ON_CALLS, ids, strict=True)):
        made = [
            n for n in (f"{number}", f"{number}a", f"{number}b") if (project.folder / n).exists()
        ]
        result = str(told[id]["content"])
        if ON_CALLS[name][0] == POST:
            types = {a["type"] for a in attached if a.get("toolUseID") == id}
            decision = "block" if "hook_blocking_error" in types else "none"
        elif made or "needs approval" in result:
            decision = "allow" if made else "none"
        else:
            decision = "ask" if "asked for confirmation" in result else "deny"
        rewritten = f"touch {made[0]}" if made and not made[0].isdigit() else None
        yield name, Observed(decision, sent & project.marks[name], rewritten, session, id)


def observe_turn(sandbox, project, event):
    with RealClient(sandbox, bash("touch 0")) as claude:
        result = claude.run("Go", cwd=project.folder, check=False)
    transcript = json.dumps(claude.transcript(result["session_id"]))
    # Left alone, Claude Code makes two requests: one for the call, and one for the reply.
    decision = "none" if len(claude.api.bodies()) == 2 else "block"
    if result.get("terminal_reason") == "tool_deferred":
        decision = "defer"
    elif event != "PostToolBatch" and re.search("stopped.continuation|stopped by hook", transcript):
        decision = "stop"
    return Observed(decision, marks(claude.api.bodies()), None, result["session_id"], None)


@dataclass
class World:
    sandbox: Sandbox
    observed: dict
    predicted: dict
    has_mod: bool

    def event_id(self, name):
        event, seen = CASES[name][0], self.observed[name]
        if event == ASKED:
            query = f"select id from permissions where tool_use_id = '{seen.call}'"
        else:
            query = f"select id from events where event = '{event}'"
            query += f" and tool_use_id = '{seen.call}'" if seen.call else ""
        query += f" and session_id = '{seen.session}' order by id"
        return self.sandbox.client().sql(query).fetchall()[0].id


@pytest.fixture(scope="module", params=["--no-mod", "--mod"])
def world(request):
    with Sandbox() as sandbox, hook_server(HTTP_ANSWERS) as server:
        sandbox.run("install", "--client-version", CLIENT_VERSION, request.param)
        numbers = count()
        shared = Project(sandbox.project, server.url, numbers)
        for number, name in enumerate(ON_CALLS):
            shared.add(name, str(number))
        shared.save()
        observed, folders = dict(observe_calls(sandbox, shared)), [shared.folder]
        for number, (name, (event, *_)) in enumerate(ON_TURNS.items()):
            project = Project(sandbox.user_home / f"turn{number}", server.url, numbers)
            project.add(name, "0")
            project.save()
            observed[name] = observe_turn(sandbox, project, event)
            folders.append(project.folder)
        done = sandbox.run("test", "--json", *folders, check=False)
        predicted = {case["name"]: case for case in json.loads(done.stdout)["cases"]}
        yield World(sandbox, observed, predicted, has_mod=request.param == "--mod")


@pytest.mark.parametrize("name", CASES)
def test_a_case_agrees_with_claude_code(world, name):
    real, predicted = world.observed[name], world.predicted[name]
    assert predicted["decision"] == real.decision
    assert marks(predicted["claude_sees"]) == real.marks
    assert (predicted["updated_input"] or {}).get("command") == real.rewritten


def test_default_payloads_have_the_fields_that_claude_code_sends(world):
    query = "select event, arg_min(payload, id) from events group by event"
    real = dict(world.sandbox.client().sql(query).fetchall())
    assert len(real) >= 8
    for event, payload in real.items():
        ours = copy.deepcopy(default_payload(event))
        finish_payload(ours)
        assert ours.keys() == payload.keys(), event
        assert ours.get("tool_response", {}).keys() == payload.get("tool_response", {}).keys()


def test_every_decision_is_covered(world):
    decisions = {seen.decision for seen in world.observed.values()}
    assert decisions == {"none", "allow", "ask", "deny", "defer", "block", "stop"}


def test_saved_events_pass_with_the_real_decision(world):
    sandbox, ids = world.sandbox, {name: world.event_id(name) for name in CASES}
    sandbox.run("test", "--save", *ids.values())
    saved = {}
    for name, id in ids.items():
        [saved[name]] = sandbox.user_home.glob(f"*/.claude/hook-tests/*-{id[-8:]}.yaml")
    expected = {name: re.findall(r"decision: (\w+)", f.read_text()) for name, f in saved.items()}
    assert expected == {name: [world.observed[name].decision] for name in CASES}
    done = sandbox.run("test", *saved.values(), check=False)
    assert done.returncode == 0, done.stdout


def test_replay_finds_no_difference_with_the_same_hooks(world):
    for event in (PRE, "UserPromptSubmit", "Stop"):
        done = world.sandbox.run("replay", "--last", 99, "--event", event, "--yes", "--json")
        replays = list(map(json.loads, done.stdout.splitlines()))
        assert [(r["summary"], r["verdict"]) for r in replays if r["differs"]] == []
        assert sum(r["differs"] is False for r in replays) > len(replays) * 0.8


def test_explain_names_only_what_the_model_was_sent(world):
    client = world.sandbox.client()
    for name, real in world.observed.items():
        sentences = explain(client, client.event(world.event_id(name))).claude_saw
        seen = marks([text for text in sentences if "never reached Claude" not in text])
        if "async" in name and not world.has_mod:
            # The transcript doesn't tie an async result to its event.
            assert sentences == ["Unknown: the record doesn't say."]
        else:
            assert seen == real.marks, name


@pytest.mark.parametrize(
    ("name", "did", "saw"),
    [
        ("plain text after a tool", "it printed", "PostToolUse drops plain text"),
        ("long context", "Claude is told", "Only a preview .* about 10,3\\d\\d characters"),
        ("context after a tool", "Claude is told", "^\\d characters of context"),
        ("prompt: text, JSON and long text", "Claude is told", "Only a preview"),
        ("a rewrite", "replaced", r'rewritten to: \{"command": "touch \d+a"\}'),
        ("a rewritten request", "allowed", "rewritten to"),
        ("exit 2 beats its own allow", r"^[^;]*blocked[^;]*$", "The reason"),
        ("http /500", "HTTP 500", "Nothing"),
        ("a timeout after a tool", "timed out", "Nothing"),
        ("async context", "Claude is told|no trace|exit 0", "Unknown|characters of context"),
        ("the last denial is passed on", "blocked|unknown", "The reason"),
        ("prompt: halted", "the turn ends", "Nothing"),
        ("tool: halted", "the turn ends", "Nothing"),
    ],
)
def test_explain_says_what_each_hook_did(world, name, did, saw):
    client = world.sandbox.client()
    explanation = explain(client, client.event(world.event_id(name)))
    accounts = [hook.did for hook in explanation.hooks if hook.matched]
    assert len(accounts) == len(CASES[name]) - 1
    assert all(re.search(did, account) for account in accounts), accounts
    assert re.search(saw, "\n".join(explanation.claude_saw), re.MULTILINE)


def test_a_timeout_after_a_tool_counts_as_one(world):
    call = world.observed["a timeout after a tool"].call
    query = "select outcome from hook_runs where tool_use_id = ? and event = 'PostToolUse'"
    assert world.sandbox.client().sql(query, [call]).fetchall() == [("timeout",)]
