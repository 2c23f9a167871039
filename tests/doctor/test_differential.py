"""hookwatch's predictions against what Claude Code itself does with the same hooks."""

import json
import os
import shlex
from contextlib import contextmanager
from unittest import mock

import pytest

from hookwatch.claude.outputs import combine, interpret
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.settings.selection import choose_hooks
from tests.support.mock_api import bash, call
from tests.support.real_client import RealClient
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.real_client


@contextmanager
def shared_client():
    """For a fixture whose one run serves many tests."""
    with (
        Sandbox() as sandbox,
        RealClient(sandbox) as claude,
        mock.patch.dict(os.environ, sandbox.env, clear=True),
    ):
        yield claude


def on_tools(matchers=(), rules=()):
    return [("PreToolUse", m, None) for m in matchers] + [("PreToolUse", None, r) for r in rules]


FILTERS = [
    *on_tools(matchers=("", "*", ".*", "Bash", "bash", "Ba", "Bash ", "Bash Write", "Bash|")),
    *on_tools(
        matchers=("Read|Write", "Read, Write", "Task", "^Task$", "Tas.", "^(?<t>Read|Write)$")
    ),
    *on_tools(matchers=("(?i)bash", "Bash(git *)", "Bash(.*)", "Bash*", "**", "*.py", "*|Bash")),
    *on_tools(
        matchers=("\\p{L}", "[^]", "Bash{,2}", "^(?!Bash)", "(?<=W|Re)(rite|ad)", "[\\w-.]+e$")
    ),
    *on_tools(matchers=("(read|write)", "Bash.*git"), rules=("Bash(^git)", "Write(.*\\.ts$)")),
    *on_tools(rules=("Bash", "Bash()", "Bash(*)", "bash", "git *", "Bash|Write", "Bash (git *)")),
    *on_tools(
        rules=("Bash(git *)", "Bash(git:*)", "Bash(git*)", "Bash(git push *)", "Bash(git push)")
    ),
    *on_tools(rules=("Bash(* main)", "Bash(git * main)", "Bash(*push*)", "Bash(timeout *)", "*")),
    *on_tools(rules=("Bash(git *)|Bash(npm *)", "Bash(git *|npm *)", "Bash(ls && git push)")),
    *on_tools(rules=("Edit", "Write(*.ts)", "Edit(*.ts)", "Write(src/**)", "Write(**/src/**)")),
    *on_tools(rules=("Write(/src/**)", "Write(./src/*.ts)", "Write(src/*)", "Write(src/)")),
    *on_tools(rules=("Write(~/shop/src/**)", "Write(*.{ts,py})", "Write(*.TS)", "Write(**/*.ts)")),
    *on_tools(rules=("Write(?.[tp]*)", "Read(*.ts)", "Task", "Agent(Explore)")),
    ("PreToolUse", "Write", "Bash(git *)"),
    ("PostToolUse", "Read", "Read(*.ts)"),
    ("PostToolUse", "Read", "Read(*.py)"),
    ("SessionStart", "startup", None),
    ("SessionStart", "start", None),
    ("SessionStart", "^start", None),
    ("SessionStart", "resume|clear", None),
    ("SessionStart", None, "Bash"),
    ("SessionEnd", "other", None),
    ("SessionEnd", "logout", None),
    ("UserPromptSubmit", "ignored", None),
    ("PostToolBatch", "ignored", None),
    ("Stop", "Bash", None),
    ("Stop", None, "Bash(git *)"),
]
COMMANDS = [
    *("git push", "git", "git push origin main", "FOO=bar git push", "ls && git push", "npm test"),
    *("ls | git  push", "echo $(git push)", "echo $(date)", "echo $HOME", "echo 'git push'"),
    *("timeout 5 git push", "git 'push'", "(git push)", "if true; then git push; fi", "ls *.py"),
    *("git push > out", "echo x | xargs git push", "sudo git push", "/usr/bin/git push"),
    *("sh -c 'git push'", "for i in a b; do echo $i; done", "env A=1 git push", "ls # git push"),
    *("cat <<E\ngit push\nE", "cat <<'E'\ngit push\nE"),
]


@pytest.fixture(scope="module")
def fired():
    """For each filter: the events that it really ran on, and those that it was predicted to."""
    with shared_client() as claude:
        sandbox = claude.sandbox
        for index, (event, matcher, rule) in enumerate(FILTERS):
            condition = {} if rule is None else {"if": rule}
            claude.add_hook(event, f"cat >>{sandbox.root}/{index}", matcher=matcher, **condition)
        local = sandbox.project / ".claude/settings.local.json"
        # Only the Read call is let through.
        claude.add_hook("PreToolUse", "exit 2", matcher="Bash|Write|Agent", file=local)
        witness = claude.add_witness({event for event, _, _ in FILTERS}, file=local)
        (sandbox.project / "r.ts").write_text("x")
        files = ("a.ts", "src/a.ts", "lib/src/b.py", "src/x/c.py", "../../out.ts")
        paths = [os.path.abspath(sandbox.project / name) for name in files]
        claude.api.script(
            *map(bash, COMMANDS),
            *(call("Write", file_path=path, content="x") for path in paths),
            call("Read", file_path=str(sandbox.project / "r.ts")),
            call("Agent", description="d", prompt="p", subagent_type="Explore"),
        )
        claude.run("Go")
        assert len(witness.payloads("PreToolUse")) == len(COMMANDS) + len(files) + 2

        def brief(payload):
            return str(payload.get("tool_input") or payload["hook_event_name"])

        setup, predicted = discover(sandbox.project), {}
        for payload in witness.payloads():
            for choice in choose_hooks(setup, payload["hook_event_name"], payload):
                assert choice.runs is not None
                if choice.runs:
                    predicted.setdefault(choice.hook.text, []).append(brief(payload))
        results = {}
        for index, entry in enumerate(FILTERS):
            log = sandbox.root / str(index)
            lines = log.read_text().splitlines() if log.exists() else []
            results[entry] = (
                [brief(json.loads(x)) for x in lines],
                predicted.get(f"cat >>{log}", []),
            )
        return results


@pytest.mark.parametrize("entry", FILTERS, ids=str)
def test_a_hook_fires_on_the_predicted_events(fired, entry):
    real, predicted = fired[entry]
    assert predicted == real


def specific(event, **fields):
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, **fields}})


def permission(decision, **fields):
    return specific("PreToolUse", permissionDecision=decision, **fields)


def behavior(word):
    return specific("PermissionRequest", decision={"behavior": word})


def also(output, **fields):
    return json.dumps(fields | json.loads(output))


def add_answers(claude, event, answers, first="", **handler):
    """An answer is an exit code and stdout. A third item is the handler's `onFailure`."""
    for index, (code, stdout, *on_failure) in enumerate(answers):
        command = f"{first.format(index)}printf %s {shlex.quote(stdout)}; echo E >&2; exit {code}"
        claude.add_hook(
            event, command, **handler, **dict(zip(["onFailure"], on_failure, strict=False))
        )


def predict(event, answers):
    effects = [interpret(event, a[0], a[1], "E", fail_closed=len(a) > 2) for a in answers]
    return combine(event, effects), any(effect.error for effect in effects)


DENY, ALLOW, ASK = map(permission, ("deny", "allow", "ask"))
BLOCK = '{"decision": "block", "reason": "R"}'
HALT = '{"continue": false}'
PRE_TOOL_USE = [
    *([(code, out)] for code in (0, 1, 2) for out in ("", "text", DENY, ALLOW, '{"decision": 7}')),
    *([(0, out)] for out in (ASK, BLOCK, '{"decision": "approve"}', '{"decision": "allow"}')),
    *([(0, out)] for out in (f"x\n{DENY}", f"{DENY}\nx", f"{DENY}\n{DENY}", f"\n {DENY}\n")),
    *([(0, out)] for out in (f"\ufeff{DENY}", "{bad", "{bad}", "[1]", permission("block"))),
    *(
        [(0, also(DENY, **extra))]
        for extra in ({"reason": None}, {"x": 1}, {"decision": "approve"})
    ),
    [(0, also(ALLOW, decision="block"))],
    [(0, '{"permissionDecision": "deny"}')],
    *([(0, out)] for out in ('{"block": true}', "{'decision': 'block'}")),
    [(0, specific("PreToolUse", permission_decision="deny"))],
    [(0, '{"hookSpecificOutput": {"permissionDecision": "deny"}}')],
    [(0, specific("PostToolUse", permissionDecision="deny"))],
    [(0, also(specific("PostToolUse"), decision="block"))],
    [(0, specific("PreToolUse", decision={"behavior": "deny"}))],
    [(0, specific("PreToolUse", additionalContext="MARK"))],
    [(0, permission("deny", permissionDecisionReason=None))],
    [(2, '{"async": true}')],
    [(127, "")],
    [(1, "{}")],
    [(1, "", "block")],
    [(0, "{bad}", "block")],
    [(0, ALLOW, "block")],
    [(0, ALLOW), (0, DENY)],
    [(0, ALLOW), (0, ASK)],
    [(0, ASK), (2, "")],
    [(0, ALLOW), (1, "")],
]
PERMISSION_REQUEST = [
    *([(code, out)] for code in (0, 1, 2) for out in ("", behavior("allow"), behavior("deny"))),
    *([(0, out)] for out in (BLOCK, '{"decision": "approve"}', ALLOW, behavior("ask"), HALT)),
    [(0, specific("PermissionRequest"))],
    [(1, "", "block")],
]
POST_TOOL_USE = [
    *([(code, "MARK")] for code in (0, 1, 2)),
    *([(0, out)] for out in (BLOCK, DENY, '{"additionalContext": "MARK"}')),
    [(0, specific("PostToolUse", additionalContext="MARK"))],
]
ON_CALLS = [
    *(("PreToolUse", answers) for answers in PRE_TOOL_USE),
    *(("PermissionRequest", answers) for answers in PERMISSION_REQUEST),
    *(("PostToolUse", answers) for answers in POST_TOOL_USE),
]


@pytest.fixture(scope="module")
def calls():
    """One call for each case, answered by that case's hooks alone. Returns what came of each."""
    with shared_client() as claude:
        for index, (event, answers) in enumerate(ON_CALLS):
            only = {"if": f"Bash(touch {index})"}
            add_answers(claude, event, answers, **only)
            if event == "PostToolUse":
                add_answers(claude, "PreToolUse", [(0, ALLOW)], **only)
            claude.api.script(bash(f"touch {index}"))
        lines = claude.transcript(claude.run("Go")["session_id"])
        attachments = [line["attachment"] for line in lines if "attachment" in line]
        told = claude.api.tool_results()
        ids = [id for request in claude.api.requests for id in request.tool_use_ids]
        return [
            {
                "ran": (claude.sandbox.project / str(index)).exists(),
                "told": str(told[id]["content"]),
                "attached": {a["type"] for a in attachments if a.get("toolUseID") == id},
            }
            for index, id in enumerate(ids)
        ]


@pytest.mark.parametrize("index", range(len(ON_CALLS)), ids=lambda index: str(ON_CALLS[index]))
def test_an_answer_to_a_call_has_the_predicted_effect(calls, index):
    (event, answers), real = ON_CALLS[index], calls[index]
    if event == "PostToolUse":
        decision = "block" if "hook_blocking_error" in real["attached"] else None
    elif real["ran"]:
        decision = "allow"
    elif "needs approval" in real["told"]:
        decision = None
    else:
        decision = "ask" if "asked for confirmation" in real["told"] else "block"
    outcome, has_error = predict(event, answers)
    assert outcome.decision == decision
    assert bool(outcome.context) == ("hook_additional_context" in real["attached"])
    # The client keeps no record of a PermissionRequest hook's errors.
    if event != "PermissionRequest" and decision != "block":
        assert has_error == ("hook_non_blocking_error" in real["attached"])


ON_TURNS = [
    *(("Stop", [answer]) for answer in ((1, ""), (2, ""), (0, BLOCK), (1, BLOCK), (2, HALT))),
    ("Stop", [(0, specific("Stop", decision="block"))]),
    ("Stop", [(0, specific("Stop", additionalContext="MARK"))]),
    ("Stop", [(0, also(BLOCK, **{"continue": False}))]),
    ("Stop", [(2, ""), (0, HALT)]),
    ("Stop", [(1, "", "block")]),
    *(
        ("UserPromptSubmit", [a])
        for a in ((0, "MARK"), (1, "MARK"), (2, ""), (0, BLOCK), (0, HALT))
    ),
    ("UserPromptSubmit", [(0, "{MARK}")]),
    *(("SessionStart", [a]) for a in ((0, "MARK"), (2, "MARK"), (0, BLOCK), (0, HALT))),
    ("PostToolBatch", [(2, "")]),
    ("PostToolUse", [(0, HALT)]),
]


@pytest.mark.parametrize(("event", "answers"), ON_TURNS, ids=str)
def test_an_answer_to_a_turn_has_the_predicted_effect(sandbox, event, answers):
    with RealClient(sandbox, bash("ls")) as claude:
        add_answers(claude, event, answers, first="mkdir {} 2>/dev/null || exit 0; ")
        claude.run("Go", check=False)
    outcome, _ = predict(event, answers)
    # Left alone, the client makes two requests: one for the call, and one for the reply.
    requests = 2
    if outcome.decision == "block" or (outcome.halts and event != "Stop"):
        requests = {"Stop": 3, "UserPromptSubmit": 0}.get(event, 1)
    assert len(claude.api.bodies()) == requests
    assert bool(outcome.context) == ("MARK" in json.dumps(claude.api.bodies()))


def group(**handler):
    return [{"hooks": [{"type": "command", "command": "true", **handler}]}]


def with_hooks(**hooks):
    return lambda settings: json.dumps({"hooks": settings["hooks"] | hooks}).encode()


def with_keys(**keys):
    return lambda settings: json.dumps(settings | keys).encode()


def as_text(change, encoding="utf-8"):
    return lambda settings: change(json.dumps(settings)).encode(encoding)


FILES = {
    "a comment": as_text(lambda text: f"// mine\n{text}"),
    "a trailing comma": as_text(lambda text: f"{text[:-1]},}}"),
    "a byte-order mark": as_text(str, "utf-8-sig"),
    "UTF-16": as_text(str, "utf-16"),
    "UTF-16 with no mark": as_text(str, "utf-16-le"),
    "UTF-32": as_text(str, "utf-32"),
    "Windows line ends": as_text(lambda text: text.replace(", ", ",\r\n")),
    "Latin-1": as_text(lambda text: f'{text[:-1]}, "x": "é"}}', "latin-1"),
    "an unknown event": with_hooks(preToolUse=group()),
    "a group under an unknown event": with_hooks(Mine=group()[0]),
    "a gate with no command": with_hooks(PreToolUse=[{"hooks": [{"type": "command"}]}]),
    "a Stop hook with no command": with_hooks(Stop=[{"hooks": [{"type": "command"}]}]),
    "a list as a gate's matcher": with_hooks(PermissionRequest=[{"matcher": [], "hooks": []}]),
    "a list as another matcher": with_hooks(PostToolUse=[{"matcher": [], "hooks": []}]),
    "a gate that is no list": with_hooks(PreToolUse=group()[0]),
    "a gate with timeout 0": with_hooks(PreToolUse=group(timeout=0)),
    "a gate with a quoted timeout": with_hooks(PreToolUse=group(timeout="5")),
    "a gate with an unknown key": with_hooks(PreToolUse=group(remark="x")),
    "a gate at the top level": with_keys(PreToolUse=group()),
    "Stop at the top level": with_keys(Stop=group()),
    "a gate under another key": with_keys(old={"PreToolUse": group()}),
    "Stop under another key": with_keys(old={"Stop": group()}),
    "a number as the model": with_keys(model=5),
    "a text as allow rules": with_keys(permissions={"allow": "Bash"}),
    "an unknown mode": with_keys(permissions={"defaultMode": "x"}),
    "a number in env": with_keys(env={"A": 1}),
    "no clean-up period": with_keys(cleanupPeriodDays=0),
}
OFF, ON, PLAIN = with_keys(disableAllHooks=True), with_keys(disableAllHooks=False), with_keys()
# A run tries three files at once: the user's, the project's and the local one.
TRIOS = {
    **{
        ", ".join(names): [FILES[name] for name in names]
        for names in zip(*[iter(FILES)] * 3, strict=True)
    },
    "the user disables, the project enables": [OFF, ON, PLAIN],
    "the project disables, local enables": [PLAIN, OFF, ON],
    "local disables": [PLAIN, PLAIN, OFF],
}


@pytest.mark.parametrize("trio", TRIOS)
def test_the_predicted_files_are_loaded(sandbox, trio):
    folder = sandbox.project / ".claude"
    files = (
        sandbox.claude / "settings.json",
        folder / "settings.json",
        folder / "settings.local.json",
    )
    for index, (file, write) in enumerate(zip(files, TRIOS[trio], strict=True)):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(write({"hooks": {"SessionStart": group(command=f"touch ran{index}")}}))
    choices = choose_hooks(discover(sandbox.project), "SessionStart", {"source": "startup"})
    with RealClient(sandbox) as claude:
        claude.run("Go")
    ran = {f"touch {mark.name}" for mark in sandbox.project.glob("ran*")}
    assert {choice.hook.text for choice in choices if choice.runs} == ran
