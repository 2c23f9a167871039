import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookwatch import HookwatchError
from hookwatch.live import Decision
from tests.support.sandbox import HOOKWATCH, wait_for
from tests.support.scripted import HEADLESS, ScriptedSession, install, printed
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
RULE = {
    "type": "addRules",
    "rules": [{"toolName": "Bash", "ruleContent": "make:*"}],
    "behavior": "allow",
    "destination": "localSettings",
}
MODE = {"type": "setMode", "mode": "acceptEdits", "destination": "session"}
QUESTIONS = [
    {"question": "Colour?", "options": [{"label": "Red"}, {"label": "Blue"}]},
    {"question": "Sizes?", "multiSelect": True, "options": [{"label": "S"}, {"label": "XL"}]},
    {"question": "Name?", "options": [{"label": "None"}]},
]


def verdict(shim):
    output = printed(shim)["hookSpecificOutput"]
    assert output["hookEventName"] == "PermissionRequest"
    return output["decision"]


def record(client, row):
    query = "select outcome, decided_by, note from permissions where id = ?"
    return tuple(next(iter(client.sql(query, [row.id]))))


def refused(sandbox, *args):
    done = sandbox.run(*args, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr
    return done.stderr


def test_allow_and_deny_reach_their_own_shims_and_are_recorded(sandbox, client, session):
    first, allowed = session.held(tool_input={"command": "make one"})
    second, denied = session.held(tool_input={"command": "make two"})
    assert "2 pending prompts" in refused(sandbox, "allow", allowed.id[:2])
    for verb in ("allow", "deny"):
        named = refused(sandbox, verb, session.id[:8]).splitlines()[1:]
        assert named == [f"  {allowed.id}  Bash: make one", f"  {denied.id}  Bash: make two"]

    sandbox.run("deny", denied.id[:14].upper(), "-m", 'Not "two"\nplease ✋')
    assert verdict(second) == {"behavior": "deny", "message": 'Not "two"\nplease ✋'}
    assert first.poll() is None
    assert "make one" in sandbox.run("allow", allowed.id).stdout
    assert verdict(first) == {"behavior": "allow"}

    assert "already allowed" in refused(sandbox, "deny", allowed.id)
    assert "has no pending prompt" in refused(sandbox, "deny", session.id)
    assert "No pending prompt" in refused(sandbox, "allow", "no/such id")
    sandbox.run("daemon", "restart")
    assert record(client, allowed)[:2] == ("allowed", "hookwatch")
    assert record(client, denied) == ("denied", "hookwatch", 'Not "two"\nplease ✋')


def test_a_prompt_is_shown_with_nothing_hidden_and_questions_in_words(sandbox, session):
    _, row = session.held(tool_input={"command": "ls\u200b é\U000e0041"})
    assert "command: ls\\u200b é\\U000e0041\n" in sandbox.run("allow", row.id, "--show").stdout
    _, row = session.held("AskUserQuestion", {"questions": QUESTIONS})
    shown = sandbox.run("allow", row.id, "--show").stdout
    assert "  question: Sizes? (one or more)\n    option: S\n    option: XL\n" in shown


def test_a_prompt_is_shown_with_its_branch(sandbox, client, session):
    session.write(type="user", gitBranch="gifts", message={"content": "Go"})
    _, row = session.held()
    assert sandbox.run("allow", row.id, "--show").stdout.startswith("Bash in shop@gifts, session")


def test_always_saves_only_the_suggestion_that_was_shown(sandbox, client, session):
    shim, row = session.held(suggestions=[RULE, MODE])
    shown = sandbox.run("allow", row.id, "--show").stdout
    assert "Bash(make:*)" in shown and "acceptEdits" in shown
    assert "only 2 suggestions" in refused(sandbox, "allow", row.id, "--suggestion", "3")
    assert "Bash(make:*)" in sandbox.run("allow", row.id, "--always").stdout
    assert verdict(shim) == {"behavior": "allow", "updatedPermissions": [RULE]}
    assert "Bash(make:*)" in record(client, row)[2]

    shim, row = session.held()
    assert "suggests nothing" in refused(sandbox, "allow", row.id, "--always")
    assert shim.poll() is None


def test_at_a_terminal_allow_shows_everything_and_asks_first(sandbox, session):
    shim, row = session.held(tool_input={"command": "make\n\x1b[2Krm x"}, suggestions=[RULE])
    for key, status in (("n", 1), ("y", 0)):
        assert shim.poll() is None
        with Terminal(sandbox, [*HOOKWATCH, "allow", row.id, "--always"]) as terminal:
            terminal.wait_for("Allow this, and always: allow Bash(make:*)")
            assert r"\x1b[2Krm x" in terminal.text
            terminal.type(f"{key}\r")
            assert terminal.wait_exit() == status
    assert verdict(shim)["updatedPermissions"] == [RULE]


def test_questions_are_answered_in_order(sandbox, session):
    shim, row = session.held("AskUserQuestion", {"questions": QUESTIONS})
    assert "3 questions" in refused(sandbox, "allow", row.id, "-a", "Red")
    sandbox.run("allow", row.id, "-a", "blue", "-a", "s,xl", "-a", "My own, really")
    answers = {"Colour?": "Blue", "Sizes?": "S, XL", "Name?": "My own, really"}
    assert verdict(shim)["updatedInput"] == {"questions": QUESTIONS, "answers": answers}


def test_a_secret_is_shown_and_sent_back_but_never_stored(sandbox, client, session):
    plan = {"plan": f"Log in with {SECRET}.\n" + "Then go on. " * 20_000}
    shim, row = session.held("ExitPlanMode", plan)
    assert SECRET not in json.dumps(row.input)
    assert client.prompt(row.id).input == plan
    with ThreadPoolExecutor() as pool:
        output = pool.submit(shim.stdout.read)
        assert SECRET in sandbox.run("allow", row.id).stderr
    assert json.loads(output.result())["hookSpecificOutput"]["decision"]["updatedInput"] == plan

    shim, row = session.held()
    client.decide(row.id, Decision("deny", f"Use {SECRET}"))
    assert verdict(shim)["message"] == f"Use {SECRET}"
    assert record(client, row)[2].startswith("Use ")
    assert SECRET not in record(client, row)[2]
    sandbox.run("daemon", "stop")
    files = [file for file in sandbox.home.root.rglob("*") if file.is_file()]
    assert [file for file in files if SECRET.encode() in file.read_bytes()] == []


def test_the_shim_is_released_when_the_terminal_answers_first(client, session):
    shim, row = session.held()
    session.write(type="call-started", toolUseId=row.tool_use_id, name="Bash")
    assert printed(shim) is None
    with pytest.raises(HookwatchError, match="already allowed"):
        client.decide(row.id, Decision("deny"))


def test_of_simultaneous_decisions_exactly_one_wins(client, session):
    shim, row = session.held()
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(client.decide, row.id, Decision("deny", str(n))) for n in range(8)]
    (winner,) = [str(n) for n, attempt in enumerate(tries) if attempt.exception() is None]
    assert verdict(shim)["message"] == record(client, row)[2] == winner


def test_a_prompt_whose_shim_is_gone_is_not_answerable(sandbox, client, session):
    shim, row = session.held()
    shim.terminate()
    wait_for(lambda: not client.status().answerable)
    assert "isn't waiting" in refused(sandbox, "allow", row.id)
    assert record(client, row)[0] == "pending"


def test_subagents_and_headless_runs_do_not_wait_and_say_why(sandbox, client, session):
    shim, row = session.ask(agent_id="a1")
    assert printed(shim) is None
    assert "subagent" in refused(sandbox, "allow", row.id)

    shim, row = ScriptedSession(sandbox, HEADLESS).ask()
    assert printed(shim) is None
    assert "HOOKWATCH_ASK" in refused(sandbox, "deny", row.id)
    assert "Only a deferred call" in refused(sandbox, "dismiss", row.id)

    shim, row = ScriptedSession(sandbox, HEADLESS | {"HOOKWATCH_ASK": "0.3"}).ask()
    assert printed(shim) is None
    assert "within the 0.3 s" in client.prompt(row.id).why_not

    shim, row = ScriptedSession(sandbox, HEADLESS | {"HOOKWATCH_ASK": "soon"}).ask()
    assert printed(shim) is None
    assert ['"soon"' in problem.message for problem in client.health().problems] == [True]


def test_an_excluded_project_is_not_kept_waiting(sandbox):
    sandbox.write_config(f'[privacy]\nexclude = ["{sandbox.project}"]')
    install(sandbox, "--control")
    assert ScriptedSession(sandbox).hook("PermissionRequest", tool_name="Bash") is None


def test_with_control_off_commands_say_how_to_turn_it_on(sandbox):
    install(sandbox)
    session = ScriptedSession(sandbox)
    shim, row = session.ask()
    assert printed(shim) is None
    assert "install --control" in refused(sandbox, "allow", row.id)
    assert "install --control" in refused(sandbox, "break", session.id)


def test_stopping_the_daemon_or_turning_control_off_releases_the_shims(sandbox, session):
    shim, _ = session.held()
    sandbox.run("daemon", "restart")
    assert printed(shim) is None
    shim, _ = session.held()
    sandbox.run("install", "--client-version", "2.1.358", "--no-control")
    assert printed(shim) is None


def test_a_deferred_call_can_be_dismissed(sandbox, client):
    session = ScriptedSession(sandbox, HEADLESS)
    session.hook("PreToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="t1")
    deferral = {"type": "hook_deferred_tool", "toolUseID": "t1", "toolName": "Bash"}
    session.write(type="attachment", attachment=deferral)
    session.hook("SessionEnd", reason="other")
    (row,) = client.status().pending
    assert "--resume" in refused(sandbox, "allow", row.id)
    sandbox.run("dismiss", row.id)
    assert client.status().pending == []


def test_a_descendant_of_a_watched_client_decides_nothing(sandbox, client, session):
    shell = sandbox.spawn(
        ["sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    ScriptedSession(sandbox, pid=shell.pid).hook("SessionStart", source="startup")
    shim, row = session.held(tool_input={"command": f"login {SECRET}"})
    tried = [
        ["allow", row.id],
        ["allow", row.id, "--show"],
        ["deny", row.id],
        ["dismiss", row.id],
        ["break", session.id],
    ]
    post = (
        "import hookwatch, hookwatch.live as live;"
        f"hookwatch.connect().decide('{row.id}', live.Decision('allow'))"
    )
    lines = [shlex.join([*HOOKWATCH, *args]) for args in tried]
    lines.append(shlex.join([HOOKWATCH[0], "-c", post]))
    output = shell.communicate("".join(f"{line} </dev/null\n" for line in lines), timeout=120)[0]
    assert output.count("descends from a watched") == len(lines)
    assert SECRET not in output
    assert shim.poll() is None
