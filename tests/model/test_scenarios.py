"""What hookwatch shows at the moments that tests/real_client/scenarios.py marked."""

from datetime import timedelta

import pytest

from hookwatch.labels import session_label
from hookwatch_daemon.model import Seen
from tests.support.recordings import Tables, event_signals, timeline, timeline_steps, unix_ms


def played(name, until=None):
    """The tables just after a note: its hook events and status, and the lines written by then."""
    steps = timeline(name)
    if until:
        (t_ms,) = (step["t_ms"] for step in steps if step.get("did") == until)
        steps = [step for step in steps if happened_by(step, t_ms)]
    return Tables(*(signals for _, signals in timeline_steps(steps)))


def happened_by(step, t_ms):
    stamp = step.get("line", {}).get("timestamp")
    return (unix_ms(stamp) if stamp else step["t_ms"]) <= t_ms


def labels(tables):
    return [session_label(row) for row in tables.live.sessions]


def loops(tables):
    return [(row.blocks, row.outcome, row.last_reason) for row in tables.stop_loops]


def test_a_capped_goal_stays_flagged_until_it_is_seen():
    tables = played("interactive-goal-capped", "capped")
    (loop,) = tables.live.flagged_loops
    assert (loop.blocks, loop.outcome, loop.last_reason) == (9, "capped", "two tests still fail")
    assert loop.cost_usd > 0 and tables.live.loops == []
    assert (labels(tables), len(tables.turns)) == (["capped"], 1)
    assert tables.sessions[0].title == "/goal the build is green"

    tables.feed([Seen(loop.session_id, loop.ended_at + timedelta(seconds=5))])
    assert (labels(tables), tables.live.flagged_loops) == (["idle"], [])


def test_a_goal_is_working_and_looping_between_its_blocks():
    tables, looping = Tables(), set()
    for _, signals in timeline_steps(timeline("interactive-goal-capped")):
        if tables.feed(signals).live.loops:
            looping.update(labels(tables))
    assert looping == {"working"}


@pytest.mark.parametrize(
    ("name", "reason", "turns"),
    [
        (
            "interactive-agent-hook-loop",
            "Agent hook condition was not met: two tests still fail",
            1,
        ),
        ("headless-plugin-loop", "Go", 1),
        ("interactive-async-rewake-loop", "two tests still fail", 1),
        ("interactive-teammate-idle-gate", "two tests still fail", 2),
        ("interactive-task-completed-gate", "two tests still fail", 2),
    ],
)
def test_whatever_keeps_a_turn_going_is_one_loop(name, reason, turns):
    tables = played(name)
    assert (loops(tables), len(tables.turns)) == ([(3, "passed", reason)], turns)


def test_a_background_hook_that_may_wake_the_agent_no_more_is_capped():
    tables = played("interactive-async-rewake-capped", "capped")
    assert loops(tables) == [(9, "capped", "Review: two tests still fail")]
    assert (labels(tables), len(tables.turns), tables.stop_loops[0].cap) == (["capped"], 1, 8)


def test_a_teammates_loop_is_over_once_it_has_gone_idle():
    tables = played("interactive-teammate-idle-gate", "passed")
    assert (tables.live.loops, labels(tables)) == ([], ["done"])


@pytest.mark.parametrize(
    ("name", "working"),
    [
        ("interactive-teammate-in-process", "the teammate works"),
        ("interactive-teammate-in-tmux", "the teammate works"),
        ("interactive-workflow", "the agent works"),
    ],
)
def test_a_lead_works_for_as_long_as_its_agent_does(name, working):
    tables = played(name, working)
    assert set(labels(tables)) == {"working"}
    assert [(row.ended_at, row.parent_tool_use_id) for row in tables.agents] == [
        (None, tables.tool_calls[0].tool_use_id)
    ]

    tables = played(name, "all idle")
    assert set(labels(tables)) == {"done"}
    assert tables.agents[0].ended_at
    assert not [row for row in tables.turns if "<" in row.prompt]


def test_a_tmux_teammate_is_in_its_leads_team_and_its_prompt_is_listed():
    tables = played("interactive-teammate-in-tmux", "the teammate asks")
    lead, teammate = tables.sessions
    assert lead.team and (lead.team, lead.teammate) == (teammate.team, None)
    assert (teammate.teammate, teammate.title, teammate.headless) == (
        "ann",
        "Teammate's job",
        False,
    )
    assert [(row.session_id, row.summary) for row in tables.live.pending] == [
        (teammate.session_id, "Bash: touch report")
    ]
    assert (lead.state, lead.activity) == ("waiting", "ann needs permission for Bash")
    reminder = {"session_id": lead.session_id, "hook_event_name": "Notification"}
    reminder["notification_type"] = "permission_prompt"
    later = lead.state_since + timedelta(seconds=6)
    reminded = tables.feed(event_signals(reminder, later, lead.client_pid)).sessions[0]
    assert (reminded.state_since, reminded.activity) == (lead.state_since, lead.activity)

    (prompt,) = played("interactive-teammate-in-tmux", "the teammate works").permissions
    assert (prompt.outcome, prompt.decided_by) == ("allowed", "user")


def test_a_background_session_is_entered_with_attach():
    (session,) = played("background-session-prompt", "it asks").sessions
    assert (session.state, session.background, session.headless) == ("waiting", True, False)
    assert session.attach_command == f"claude attach {session.session_id[:8]}"


def test_a_turn_says_that_it_left_a_shell_running():
    tables, shown = Tables(), set()
    for _, signals in timeline_steps(timeline("interactive-background-shell")):
        shown.update(
            (row.background_shells, row.activity)
            for row in tables.feed(signals).sessions
            if row.state == "idle"
        )
    assert shown == {(0, None), (1, "1 background shell still running")}
    assert [row.background_shells for row in tables.turns] == [1, 0]


def test_a_prompt_during_a_stop_hook():
    turns = played("interactive-prompt-during-stop-hook").turns
    assert [(row.prompt, row.outcome) for row in turns] == [
        ("first", "completed"),
        ("second", "completed"),
    ]


def test_a_second_client_leaves_the_first_ones_prompt_open():
    tables = played("interactive-two-clients", "the second client has gone")
    assert [row.summary for row in tables.live.pending] == ["Bash: touch notes"]
    assert labels(tables) == ["waiting"]
    tables = played("interactive-two-clients", "answered")
    assert ([row.outcome for row in tables.permissions], labels(tables)) == (["allowed"], ["done"])


def test_a_call_that_spans_clear_has_one_row():
    tables = played("interactive-call-spans-clear")
    (row,) = (row for row in tables.tool_calls if row.tool_name == "Bash")
    assert (row.session_id, row.outcome) == (tables.sessions[0].session_id, "ok")


def test_a_resumed_session_is_idle_until_its_next_prompt():
    assert labels(played("interactive-resume-old-session", "resumed")) == ["idle"]


def test_a_scheduled_prompt_does_not_show_that_the_user_has_seen_a_capped_loop():
    tables = played("interactive-scheduled-prompt-after-cap", "both turns have ended")
    assert [row.prompt for row in tables.turns] == ["Go", "Check the build"]
    assert labels(tables) == ["capped"]


def test_a_request_that_is_sent_again_is_a_retry():
    (session,) = played("interactive-api-retry", "it has retried").sessions
    assert (session.state, session.activity) == ("working", "Retrying after an API error")


def test_a_notebooks_cells_are_replaced_inserted_and_deleted():
    rows = played("headless-notebook-edit").file_changes
    assert [(row.added, row.removed) for row in rows] == [(1, 1), (1, 0), (0, 2)]
