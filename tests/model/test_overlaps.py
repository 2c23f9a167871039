"""One thing in the middle of another: a queue, a loop, a subagent, a compaction, an exit."""

import random

import pytest

from hookwatch_daemon.model import ProcessExited
from hookwatch_daemon.model.signals import AgentDetails, StatusChanged
from tests.model.steps import at, call, hook, line
from tests.support.recordings import Tables

AGENT = {"agent_id": "a", "agent_type": "Explore"}


def played(*steps):
    """Also checks that the order of arrival makes no difference."""
    tables = Tables(*steps)
    for seed in range(10):
        assert Tables(*random.Random(seed).sample(steps, len(steps))).rows == tables.rows
    return tables


def typed(second, text, id):
    return hook(second, "UserPromptSubmit", prompt=text, prompt_id=id)


def written(second, text, id=None):
    return line(second, "user", message={"content": text}, promptId=id)


def prompted(second, text="Go", id="p"):
    return written(second, text, id) + typed(second + 0.01, text, id)


def reply(second, text="Done."):
    message = {"id": f"m{second}", "content": text, "stop_reason": "end_turn"}
    return line(second, "assistant", message=message)


def stop(second, again=False, text="Done."):
    stopped = hook(second + 0.01, "Stop", stop_hook_active=again, last_assistant_message=text)
    return reply(second, text) + stopped


def summary(second, *reasons):
    hooks = [{"command": "nag"}]
    return line(
        second, "system", subtype="stop_hook_summary", hookInfos=hooks, hookErrors=[*reasons]
    )


def status(second, name):
    return [StatusChanged("s", at(second), 1, name, None)]


def notification(state):
    return f"<task-notification><task-id>a</task-id><status>{state}</status>"


def turns(tables):
    return [(turn.prompt, turn.outcome) for turn in tables.turns]


def state(tables):
    return [(session.state, session.activity) for session in tables.sessions]


def third_stop_of_a_loop():
    return prompted(0), stop(1), summary(2, "No"), stop(3, True), summary(4, "No"), stop(5, True)


@pytest.mark.parametrize(
    "ending",
    [
        status(6, "idle") + hook(6.01, "Interrupt"),
        status(6, "idle") + hook(6.01, "StopFailure", error="rate_limit"),
        [ProcessExited("s", at(6), 1)],
        hook(6, "SessionEnd"),
        hook(6, "SessionStart", pid=2, source="resume"),
    ],
    ids=["escape", "failure", "killed", "out-of-budget", "died-unseen"],
)
def test_a_loop_that_is_cut_short_has_not_passed(ending):
    tables = played(*third_stop_of_a_loop(), ending)
    assert [(loop.blocks, loop.outcome) for loop in tables.stop_loops] == [(2, "interrupted")]
    assert tables.turns[0].outcome != "completed"


@pytest.mark.parametrize("second", [5.5, 6.5])
def test_a_loop_has_passed_whichever_side_of_the_exit_its_summary_is_on(second):
    tables = played(*third_stop_of_a_loop(), hook(6, "SessionEnd"), summary(second))
    assert [loop.outcome for loop in tables.stop_loops] == ["passed"]
    assert turns(tables) == [("Go", "completed")]


def test_queued_prompts_are_one_turn_and_move_no_time():
    words = ["a", "b", "c", "d"]
    tables = played(
        prompted(0),
        *(typed(1 + index, word, "p") for index, word in enumerate(words)),
        stop(10, text="First."),
        *(written(10.1 + index / 1000, word, word) for index, word in enumerate(words)),
        typed(11, "later", "d"),
        stop(12, text="Second."),
        written(12.1, "later", "e"),
        stop(13, text="Third."),
    )
    assert turns(tables) == [("Go", "completed"), ("a", "completed"), ("later", "completed")]
    assert [turn.started_at for turn in tables.turns] == [at(0), at(10.1), at(12.1)]


def test_a_prompt_queued_behind_a_queued_prompt_does_not_rename_its_turn():
    tables = played(
        prompted(0), typed(1, "a", "p"), stop(2), written(2.1, "a", "q"), typed(4, "b", "q")
    )
    assert turns(tables) == [("Go", "completed"), ("a", "running")]


def test_escape_interrupts_the_running_turn_and_not_the_queued_one():
    tables = played(
        prompted(0),
        typed(1, "next", "p"),
        written(2, "[Request interrupted by user]"),
        written(2.004, "next", "q"),
        hook(2.012, "Interrupt"),
        stop(4),
    )
    assert turns(tables) == [("Go", "interrupted"), ("next", "completed")]


def test_escape_while_the_prompts_hooks_run_shows_only_in_the_status_file():
    tables = played(status(0, "busy"), typed(0.01, "Go", "p"), status(0.7, "idle"))
    assert state(tables) == [("idle", None)]
    assert turns(tables) == [("Go", "interrupted")]


def test_the_same_words_after_a_resume_that_writes_no_lines_are_a_new_turn():
    tables = played(
        written(0, "Go", "p"),
        reply(1),
        hook(500, "SessionStart", source="resume"),
        typed(501, "Go", "q"),
        hook(502, "Stop", last_assistant_message="Done."),
    )
    assert [turn.started_at for turn in tables.turns] == [at(0), at(501)]


def test_a_resumes_made_up_result_neither_denies_a_call_nor_prolongs_it():
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": "Unknown"}
    marks = {"toolDenialKind": "interrupted", "toolCallEnded": "end_unknown"}
    tables = played(
        prompted(0),
        call(1, "PreToolUse"),
        call(2, "PermissionRequest"),
        [ProcessExited("s", at(3), 1)],
        line(900, "user", message={"content": [result]}, **marks),
        hook(900.1, "SessionStart", pid=2, source="resume"),
    )
    assert [(row.outcome, row.ended_at) for row in tables.tool_calls] == [("interrupted", at(3))]
    assert [row.outcome for row in tables.permissions] == ["abandoned"]


def test_a_background_subagent_works_until_its_loop_has_passed():
    steps = [
        prompted(0),
        hook(1, "SubagentStart", **AGENT),
        stop(2),
        *(hook(3 + n, "SubagentStop", stop_hook_active=n > 0, **AGENT) for n in range(3)),
    ]
    looping = played(*steps)
    assert state(looping) == [("working", "1 subagent in the background")]
    assert [agent.ended_at for agent in looping.agents] == [None]

    queued = line(6, "queue-operation", operation="enqueue", content=notification("completed"))
    passed = played(*steps, queued)
    assert state(passed) == [("idle", None)]
    assert [agent.ended_at for agent in passed.agents] == [at(5)]
    assert [loop.outcome for loop in passed.stop_loops] == ["passed"]


def test_a_stopped_subagents_prompt_was_not_denied():
    tables = played(
        hook(0, "SubagentStart", **AGENT),
        call(1, "PreToolUse", **AGENT),
        call(2, "PermissionRequest", **AGENT),
        typed(5, notification("killed"), "p"),
    )
    assert [row.outcome for row in tables.permissions] == ["abandoned"]
    assert [row.outcome for row in tables.tool_calls] == ["interrupted"]


def test_a_subagents_work_does_not_end_a_compaction():
    tables = played(
        hook(0, "SubagentStart", **AGENT), hook(1, "PreCompact"), call(2, "PreToolUse", **AGENT)
    )
    assert state(tables) == [("working", "Compacting")]


def test_a_subagent_that_outlasts_clear_keeps_the_new_session_working():
    steps = [status(0, "busy"), hook(5, "SessionStart", source="clear")]
    assert state(played(*steps)) == [("working", "Busy in the background")]

    steps += [[AgentDetails("s", at(6), "a", None, None, "t0")], call(7, "PreToolUse", **AGENT)]
    assert state(played(*steps)) == [("working", "1 subagent in the background")]

    steps += [hook(8, "SubagentStop", **AGENT), prompted(9, notification("completed")), stop(10)]
    tables = played(*steps, prompted(11, "Mine", "q"), stop(12), summary(13))
    assert [(row.state, row.title) for row in tables.sessions] == [("idle", "Mine")]


def test_a_session_works_until_its_stop_hooks_have_passed():
    steps = [prompted(0), status(0.1, "busy"), stop(1)]
    assert state(played(*steps)) == [("working", "Running Stop hooks")]
    assert state(played(*steps, summary(60), status(60.1, "idle"))) == [("idle", None)]


def rewake(second):
    text = (
        "<task-notification>\n<summary>Review</summary>\n</task-notification>\n"
        "<system-reminder>\nThe review found: a leak\n</system-reminder>"
    )
    return prompted(second, text, f"p{second}")


def test_a_background_hook_with_a_message_of_its_own_makes_one_loop():
    steps = [prompted(0), stop(1), summary(2), rewake(4), stop(5, True), summary(6), rewake(8)]
    tables = played(*steps)
    assert turns(tables) == [("Go", "running")]
    assert [(loop.blocks, loop.last_reason) for loop in tables.live.loops] == [
        (2, "The review found: a leak")
    ]


def test_a_background_hook_that_reports_in_the_middle_of_a_turn_blocked_no_stop():
    tables = played(prompted(0), call(1, "PreToolUse"), rewake(2), stop(3), summary(4))
    assert (turns(tables), tables.stop_loops) == ([("Go", "completed")], [])


def test_a_task_whose_completion_a_hook_refused_is_not_done():
    refusal = {"success": False, "taskId": "1", "error": "TaskCompleted hook feedback:\nNo"}
    tables = played(
        hook(1, "TaskCompleted", task_id="1"), call(2, "PostToolUse", tool_response=refusal)
    )
    assert (tables.sessions[0].tasks_created, tables.sessions[0].tasks_done) == (1, 0)
