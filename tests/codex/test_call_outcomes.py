"""How each tool call ended, and who answered its prompt. No event of Codex reports a failure."""

from hookwatch_daemon import adapters
from tests.codex.recordings import LIVE_AND_IMPORTED, event_of, hook_calls, moment, played, values
from tests.support.recordings import Tables


def outcomes(name, hooks=True):
    return {call.tool_use_id: call.outcome for call in played(name, hooks=hooks).tool_calls}


@LIVE_AND_IMPORTED
def test_tools_that_fail_without_an_exit_code(hooks):
    found = outcomes("more-tools", hooks)
    # A command in a missing folder, an invalid patch and a missing image.
    assert [found[f"call_{n}"] for n in (5, 10, 13)] == ["failed"] * 3
    assert outcomes("nested-subagents", hooks)["call_18"] == "failed"


@LIVE_AND_IMPORTED
def test_mcp_calls_have_the_names_that_hooks_give_them(hooks):
    calls = played("more-tools", hooks=hooks).tool_calls[-5:]
    assert values(calls, "tool_name", "outcome") == [
        ("mcp__my_shop__good", "ok"),
        ("mcp__my_shop__bad", "failed"),
        ("mcp__my_shop__boom", "failed"),
        ("mcp__my_shop__write", "denied"),
        ("mcp__my_shop__get_it", "ok"),
    ]
    assert calls[1].error == "no stock"
    from_script = played("refusals-in-scripts", hooks=hooks).tool_calls
    assert "mcp__my_shop__write" in [call.tool_name for call in from_script]


@LIVE_AND_IMPORTED
def test_a_refused_call_is_denied_whatever_its_tool(hooks):
    calls = played("refusals", hooks=hooks).tool_calls
    assert [call.outcome for call in calls] == ["denied", "ok", "denied", "failed", *["denied"] * 7]
    assert [calls[n].error for n in (0, 5, 8, 9)] == ["Not now"] * 3 + ["No way"]


def test_who_refused():
    assert values(played("refusals").permissions, "tool_name", "outcome", "decided_by") == [
        ("Bash", "denied", "hook"),
        ("Bash", "allowed", None),
        ("Bash", "denied", None),
        ("apply_patch", "denied", "hook"),
        ("apply_patch", "denied", None),
        ("mcp__my_shop__write", "denied", "hook"),
    ]
    assert played("approval-reviewer").permissions[1].decided_by == "classifier"


@LIVE_AND_IMPORTED
def test_a_hook_that_denies_a_scripts_call_has_a_run(hooks):
    runs = played("refusals-in-scripts", hooks=hooks).hook_runs
    assert values(runs, "event", "outcome", "output") == [("PreToolUse", "blocked", "No way")] * 3


@LIVE_AND_IMPORTED
def test_a_call_whose_dialog_was_left_did_not_succeed(hooks):
    assert list(outcomes("dialogs", hooks).values()) == [
        "failed",
        *("ok", "denied"),
        *("ok", "interrupted"),
        *("ok", "denied"),
        "interrupted",
        "ok",
        "denied",
    ]


def test_a_moved_file_is_listed_under_its_new_name():
    changes = played("more-tools").file_changes
    assert [change.path.rpartition("/")[2] for change in changes] == ["a.txt", "b.txt", "c.txt"]


def test_a_scripts_error_ends_its_call_at_once():
    name = "refusals-in-scripts"
    stop_ms = next(t for t, payload, _ in hook_calls(name) if payload["hook_event_name"] == "Stop")
    tables = played(name, until_ms=stop_ms - 1)
    direct = played("refusals").tool_calls
    assert values(tables.tool_calls, "outcome") == values(direct, "outcome")
    assert [tables.tool_calls[n].error for n in (0, 7)] == ["Not now", "No way"]
    assert tables.permissions[0].decided_by == "hook"
    assert [session.activity for session in tables.live.sessions] == ["Thinking"]


def test_a_scripts_command_that_outlasts_its_turn_has_no_known_result_yet():
    name = "background-command"
    tables = played(name, until_ms=moment(name, "idle"))
    assert values(tables.tool_calls, "outcome") == [("unknown",)]
    assert values(played(name).tool_calls, "outcome") == [("interrupted",)]


def test_without_a_transcript_a_commands_result_is_unknown():
    events = (event_of(p, t, **h) for t, p, h in hook_calls("tools"))
    calls = Tables(*map(adapters.hook_signals, events)).tool_calls
    assert [call.outcome for call in calls] == ["unknown", "unknown", "ok", "failed"]


def test_parallel_prompts_find_their_calls_in_any_order():
    by_event = {"PreToolUse": [], "PermissionRequest": []}
    for t_ms, payload, _ in hook_calls("dialogs"):
        if "echo p" in str(payload.get("tool_input")):
            by_event[payload["hook_event_name"]].append((t_ms, payload))
    (first_ms, first), (second_ms, second) = by_event["PermissionRequest"]
    swapped = [*by_event["PreToolUse"], (first_ms, second), (second_ms, first)]
    tables = Tables(*(adapters.hook_signals(event_of(p, t_ms)) for t_ms, p in swapped))
    assert [(row.input["command"], row.tool_use_id) for row in tables.permissions] == [
        ("echo p2", "call_4_1"),
        ("echo p1", "call_4"),
    ]
