"""What the mod does in an interactive session: replies, answers to dialogs and plan limits."""

import json
import time

import duckdb
import pytest

from hookwatch import Decision, HookwatchError
from tests.support.mock_api import Lane, Reply, bash, say, tool_use
from tests.support.sandbox import HOOKWATCH, wait_for

pytestmark = pytest.mark.real_client


def gated(name):
    return f"touch {name}.started; until test -e {name}; do sleep 0.05; done"


def reachable(client, other_than=None):
    return wait_for(lambda: set(client.status().reachable) - {other_than}, "the mod's poll").pop()


def times_sent(claude, text):
    return json.dumps(claude.api.bodies()[-1]["messages"]).count(text)


def test_a_reply_arrives_once_whether_the_session_is_idle_or_working(sandbox, claude):
    client = sandbox.start_daemon()
    claude.api.script(bash(gated("go")), say("Second reply"))
    terminal = claude.open("--allowedTools", "Bash")
    session = reachable(client)
    terminal.type("half a draft")

    text = "First 'one'\n$(two) 三"
    assert sandbox.run("send", session[:8], "-", input=text).stdout.startswith("Delivered")
    wait_for((sandbox.project / "go.started").exists)
    assert claude.api.bodies()[0]["messages"][0]["content"][-1]["text"] == text
    assert "half a draft" in terminal.text

    assert client.send(session, "While working", wait=0.5).state == "queued"
    # The message is with the session now, so a new daemon must not deliver it again.
    sandbox.run("daemon", "restart")
    (sandbox.project / "go").touch()
    terminal.wait_for("Second reply")
    assert client.send(reachable(client), "Afterwards", wait=60).state == "delivered"
    wait_for(lambda: times_sent(claude, "Afterwards"))
    assert times_sent(claude, "While working") == 1

    command = f"{' '.join(HOOKWATCH)} send {session} Myself"
    claude.api.script(bash(command), say("Third reply"))
    client.send(session, "Try it")
    terminal.wait_for("Third reply")
    assert "must not decide for itself" in json.dumps(claude.api.tool_results())


def test_nothing_reaches_the_session_that_follows_a_clear(sandbox, claude):
    client = sandbox.start_daemon()
    claude.add_hook("UserPromptSubmit", "! grep -q forbidden || { echo Not that >&2; exit 2; }")
    claude.api.script(Reply(say("Thinking").blocks, pause_s=4))
    terminal = claude.open()
    old = reachable(client)
    with pytest.raises(HookwatchError, match=r"not delivered.*Not that"):
        client.send(old, "forbidden", wait=60)

    terminal.submit("Go")
    wait_for(claude.api.bodies)
    terminal.submit("/clear")
    with pytest.raises(HookwatchError, match=r"not delivered|No live session"):
        client.send(old, "For the old one", wait=60)
    new = reachable(client, other_than=old)
    with pytest.raises(HookwatchError, match="No live session"):
        client.send(old, "Too late")
    assert client.send(new, "For the new one", wait=60).state == "delivered"
    wait_for(lambda: times_sent(claude, "For the new one"))
    assert times_sent(claude, "For the old one") == times_sent(claude, "Too late") == 0


def test_a_queued_dialog_closes_at_the_key_press(sandbox, claude):
    client = sandbox.start_daemon()
    for name in ("first", "second"):
        script = [bash(gated(name))]
        claude.api.add_lane(name, Lane(script, first=f"job {name}"))
    agents = [tool_use("Agent", description=n, prompt=f"job {n}") for n in ("first", "second")]
    claude.api.script(Reply(agents))
    terminal = claude.open()
    terminal.submit("Go")
    wait_for(lambda: len(client.status().pending) == 2)
    terminal.answer("enter")
    (started,) = wait_for(lambda: list(sandbox.project.glob("*.started")))
    (left,) = wait_for(lambda: len(pending := client.status().pending) == 1 and pending)
    assert started.stem not in left.summary
    for name in ("first", "second"):
        (sandbox.project / name).touch()


def test_plan_limits_are_recorded_and_account_fields_are_not(sandbox, claude):
    resets = int(time.time()) + 4 * 3600
    prefix = "anthropic-ratelimit-unified"
    claude.api.headers = {f"{prefix}-status": "allowed"}
    for period, used, reset in (("5h", 0.635, resets), ("7d", 0.02, resets + 86400)):
        claude.api.headers |= {
            f"{prefix}-{period}-utilization": used,
            f"{prefix}-{period}-reset": reset,
        }
    del claude.env["ANTHROPIC_AUTH_TOKEN"]
    account = {"accountUuid": "account-1234", "emailAddress": "dev@example.com"}
    (sandbox.user_home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))
    session_id = claude.run("Go", env={"CLAUDE_CODE_OAUTH_TOKEN": "made-up"})["session_id"]

    five_hour, week = json.loads(sandbox.run("status", "--json").stdout)["limits"]
    assert (five_hour["period"], five_hour["used_percent"], week["used_percent"]) == (
        "five_hour",
        63.5,
        2,
    )
    assert five_hour["runs_out_at"] and not week["runs_out_at"]
    assert [spender["session_id"] for spender in week["spenders"]] == [session_id]
    assert sandbox.sql("select min(epoch(resets_at)) as at from plan_limits") == [{"at": resets}]
    assert "64%" in sandbox.run("status").stdout
    sandbox.run("daemon", "stop")
    with duckdb.connect(sandbox.home.database, read_only=True) as database:
        stored = str(database.execute("from internal.signals").fetchall())
    assert "LimitRead" in stored
    assert not any(value in stored for value in account.values())


def test_a_held_prompt_can_be_answered_from_either_side(sandbox, claude):
    client = sandbox.start_daemon()
    claude.add_hook("PermissionRequest", "true")
    claude.api.script(bash("touch here"), bash("touch there"), say("Both ran"))
    terminal = claude.open()
    terminal.submit("Go")
    wait_for(lambda: client.status().answerable)
    terminal.answer("enter")
    wait_for((sandbox.project / "here").exists)
    (prompt,) = wait_for(lambda: [row for row in client.status().pending if "there" in row.summary])
    wait_for(lambda: prompt.id in client.status().answerable)
    client.decide(prompt.id, Decision("allow"))
    terminal.wait_for("Both ran")
    assert (sandbox.project / "there").exists()
    assert sandbox.sql("select decided_by from permissions order by asked_at") == [
        {"decided_by": "user"},
        {"decided_by": "hookwatch"},
    ]
    assert (
        sandbox.sql("select command, outcome from hook_runs")
        == [{"command": "true", "outcome": "success"}] * 2
    )
