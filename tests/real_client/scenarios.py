"""Scripts that drive the real client, for `scripts/record_scenarios.py`.

Each returns what really happened, which becomes the recording's expect.json. Its notes mark the
moments that tests/model/test_scenarios.py looks at.
"""

import json
import signal

from tests.support.client_run import AgentLane
from tests.support.mock_api import Lane, Reply, bash, call, say
from tests.support.real_client import PERMISSION_DIALOG
from tests.support.sandbox import wait_for

SCENARIOS = {}
TEAMS = {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}
NOT_MET = say('{"ok": false, "reason": "two tests still fail"}')
MET = say('{"ok": true, "reason": "all pass"}')
ENDED = {"final_state": "ended"}


def scenario(function):
    SCENARIOS[function.__name__.replace("_", "-")] = function
    return function


def teammate(name="ann"):
    return call("Agent", name=name, description="run the tests", prompt="Teammate's job")


def blocks(times, reason="two tests still fail"):
    """A hook that blocks so many times, and then passes."""
    return f"echo >>blocks; [ $(wc -l <blocks) -gt {times} ] || {{ echo {reason} >&2; exit 2; }}"


@scenario
def interactive_goal_capped(run):
    run.api.add_lane("judge", Lane([NOT_MET] * 9, last="stopping condition"))
    terminal = run.open()
    terminal.submit("/goal the build is green")
    run.wait_event("Stop", 9)
    run.wait_status("idle")
    run.note("capped")
    terminal.quit()
    return ENDED | {"stop_blocks": 9, "cap_hit": True}


@scenario
def interactive_agent_hook_loop(run):
    verdicts = [{"ok": False, "reason": "two tests still fail"}] * 3 + [{"ok": True}]
    replies = [call("StructuredOutput", **verdict) for verdict in verdicts]
    run.api.add_lane("judge", Lane(replies, first="Check the tests"))
    run.add_handler("Stop", type="agent", prompt="Check the tests")
    terminal = run.open()
    terminal.submit("Go")
    run.wait_event("Stop", 4)
    run.wait_status("idle")
    terminal.quit()
    return ENDED | {"stop_blocks": 3}


@scenario
def headless_plugin_loop(run):
    plugin = run.sandbox.user_home / "looper"
    (plugin / ".claude-plugin").mkdir(parents=True)
    (plugin / ".claude-plugin/plugin.json").write_text('{"name": "looper"}')
    answer = json.dumps({"decision": "block", "reason": "Go", "systemMessage": "Next round"})
    command = f"echo >>blocks; [ $(wc -l <blocks) -gt 3 ] || echo '{answer}'"
    run.claude.add_hook("Stop", command, file=plugin / "hooks/hooks.json")
    run.claude.run("Go", "--plugin-dir", plugin)
    return ENDED | {"stop_blocks": 3}


@scenario
def interactive_async_rewake_loop(run):
    run.claude.add_hook("Stop", f"sleep 1; {blocks(3)}", asyncRewake=True)
    terminal = run.open()
    terminal.submit("Go")
    run.wait_event("Stop", 4)
    run.wait_status("idle")
    run.note("woken three times")
    terminal.quit()
    return ENDED | {"stop_blocks": 3}


@scenario
def interactive_async_rewake_capped(run):
    run.claude.add_hook("Stop", f"sleep 1; {blocks(20)}", asyncRewake=True, rewakeMessage="Review:")
    terminal = run.open()
    terminal.submit("Go")
    terminal.wait_for("wake limit", timeout=120)
    run.note("capped")
    terminal.quit()
    return ENDED | {"stop_blocks": 9, "cap_hit": True}


@scenario
def interactive_teammate_idle_gate(run):
    run.api.script(teammate())
    run.api.add_lane("ann", AgentLane([], first="Teammate's job"))
    run.claude.add_hook("TeammateIdle", blocks(3))
    terminal = run.open(env=TEAMS)
    terminal.submit("Go")
    run.wait_event("TeammateIdle", 4)
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    run.note("passed")
    terminal.close()
    return ENDED | {"subagent_stop_blocks": 3}


@scenario
def interactive_task_completed_gate(run):
    create = call("TaskCreate", subject="Run the tests", description="All of them")
    run.api.script(create, teammate())
    claim = call("TaskUpdate", taskId="1", status="in_progress", owner="ann")
    run.api.add_lane("ann", AgentLane([claim], first="Teammate's job"))
    run.claude.add_hook("TaskCompleted", blocks(3))
    terminal = run.open(env=TEAMS)
    terminal.submit("Go")
    run.wait_event("TaskCompleted", 4)
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    run.note("passed")
    terminal.close()
    return ENDED | {"subagent_stop_blocks": 3}


@scenario
def interactive_teammate_in_process(run):
    run.api.script(teammate())
    run.api.add_lane("ann", AgentLane([run.slow_call("tests")], first="Teammate's job"))
    terminal = run.open(env=TEAMS)
    terminal.submit("Go")
    run.wait_call("tests")
    run.wait_event("Stop")
    run.note("the teammate works")
    run.end_call("tests")
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    run.note("all idle")
    terminal.close()
    return ENDED


@scenario
def interactive_teammate_in_tmux(run):
    run.api.script(teammate())
    replies = [bash("touch report"), run.slow_call("tests")]
    run.api.add_lane("ann", AgentLane(replies, first="Teammate's job"))
    terminal = run.open_in_tmux("--teammate-mode", "tmux", env=TEAMS)
    terminal.submit("Go")
    terminal.wait_for(PERMISSION_DIALOG)
    run.wait_event("Notification")
    run.note("the teammate asks")
    terminal.answer("enter")
    run.wait_call("tests")
    run.note("the teammate works")
    run.end_call("tests")
    run.wait_event("TeammateIdle")
    run.wait_event("Stop", 3)
    wait_for(lambda: len(run.sandbox.sql("from turns where outcome = 'completed'")) == 3)
    run.note("all idle")
    run.end_processes()
    return ENDED


@scenario
def interactive_workflow(run):
    script = (
        "export const meta = {name: 'tests', description: 'run the tests'}\n"
        'return await agent("Workflow\'s job")'
    )
    run.api.script(call("Workflow", script=script))
    run.api.add_lane("agent", AgentLane([run.slow_call("tests")], first="Workflow's job"))
    terminal = run.open("--allowedTools", "Workflow")
    terminal.submit("Go")
    run.wait_call("tests")
    run.wait_event("Stop")
    run.note("the agent works")
    run.end_call("tests")
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    run.note("all idle")
    terminal.quit()
    return ENDED


@scenario
def background_session_prompt(run):
    run.api.script(bash("touch notes"))
    run.start_in_background("Take notes")
    run.wait_event("PermissionRequest")
    run.wait_status("waiting")
    run.note("it asks")
    run.end_processes()
    return ENDED


@scenario
def interactive_prompt_during_stop_hook(run):
    run.claude.add_hook("Stop", run.slow_command("lint"))
    terminal = run.open()
    terminal.submit("first")
    run.wait_call("lint")
    terminal.submit("second")
    run.wait_event("UserPromptSubmit", 2)
    run.end_call("lint")
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    terminal.quit()
    return ENDED


@scenario
def interactive_two_clients(run):
    run.api.script(bash("touch notes"))
    first = run.open()
    first.submit("first")
    first.wait_for(PERMISSION_DIALOG)
    wait_for(lambda: run.sandbox.sql("from usage"), "the call's line")
    run.claude.run("second", "--resume", run.events("SessionStart")[0]["session_id"])
    run.note("the second client has gone")
    first.answer("enter")
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    run.note("answered")
    first.quit()
    return ENDED | {"tool_calls": {run.api.requests[0].tool_use_ids[0]: "ok"}}


@scenario
def interactive_call_spans_clear(run):
    run.api.script(call("Agent", description="run the tests", prompt="Subagent's job"))
    run.api.add_lane("agent", AgentLane([run.slow_call("tests")], first="Subagent's job"))
    terminal = run.open()
    terminal.submit("Go")
    run.wait_call("tests")
    run.wait_event("Stop")
    terminal.submit("/clear")
    run.wait_event("SessionStart", 2)
    run.note("cleared")
    run.end_call("tests")
    run.wait_event("Stop", 2)
    run.wait_status("idle")
    terminal.quit()
    return ENDED


@scenario
def interactive_resume_old_session(run):
    session = run.claude.run("Go")["session_id"]
    terminal = run.open("--resume", session)
    run.wait_event("SessionStart", 2)
    run.wait_status("idle")
    run.note("resumed")
    terminal.quit()
    return ENDED


@scenario
def headless_signal_sigterm(run):
    run.api.script(run.slow_call("tests"))
    child = run.claude.start("Go", "--allowedTools", "Bash")
    run.wait_call("tests")
    child.send_signal(signal.SIGTERM)
    run.claude.finish(child, check=False)
    return ENDED | {"tool_calls": {run.api.requests[0].tool_use_ids[0]: "interrupted"}}


@scenario
def interactive_signal_sigterm(run):
    run.api.script(run.slow_call("tests"))
    terminal = run.open()
    terminal.submit("Go")
    run.wait_call("tests")
    terminal.process.send_signal(signal.SIGTERM)
    terminal.wait_exit()
    return ENDED | {"tool_calls": {run.api.requests[0].tool_use_ids[0]: "interrupted"}}


@scenario
def interactive_api_retry(run):
    run.api.headers["retry-after"] = 2
    run.api.script(Reply(status=429), Reply(status=429))
    terminal = run.open()
    terminal.submit("Go")
    wait_for(lambda: len(run.api.bodies()) == 2, "the first retry")
    run.note("it has retried")
    run.wait_event("Stop")
    run.wait_status("idle")
    terminal.quit()
    return ENDED


@scenario
def headless_notebook_edit(run):
    cell = {"id": "a", "cell_type": "code", "source": ["x = 1\n", "print(x)"], "metadata": {}}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    path = run.sandbox.project / "sums.ipynb"
    path.write_text(json.dumps(notebook))
    edits = [
        {"new_source": "x = 2\nprint(x)"},
        {"new_source": "# Sums", "edit_mode": "insert", "cell_type": "markdown"},
        {"new_source": "", "edit_mode": "delete"},
        {"new_source": "y", "cell_id": "missing"},
    ]
    run.api.script(
        call("Read", file_path=str(path)),
        *(call("NotebookEdit", notebook_path=str(path), **{"cell_id": "a"} | one) for one in edits),
    )
    run.claude.run("Go", "--allowedTools", "NotebookEdit")
    return ENDED


@scenario
def interactive_scheduled_prompt_after_cap(run):
    run.api.script(call("CronCreate", cron="* * * * *", prompt="Check the build", recurring=False))
    run.claude.add_hook("Stop", blocks(9))
    terminal = run.open("--allowedTools", "CronCreate")
    terminal.submit("Go")
    wait_for(lambda: len(run.events("Stop")) == 10, "the scheduled prompt's turn", 150)
    run.wait_status("idle")
    run.note("both turns have ended")
    terminal.quit()
    return ENDED | {"stop_blocks": 9, "cap_hit": True}
