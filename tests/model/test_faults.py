"""Small inputs that 0.1.0 got wrong."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from hookwatch.events import event_time
from hookwatch_daemon.adapters.claude.prompts import readable
from hookwatch_daemon.adapters.claude.transcript_cursor import TranscriptCursor
from hookwatch_daemon.adapters.claude.transcript_lines import line_signals
from tests.model.steps import hook, line
from tests.support.recordings import DATA, SCRUB, Tables, event_signals, file_signals, json_lines

FAULTS = DATA / "faults"


def transcripts(fault):
    files = sorted((FAULTS / fault).glob("projects/*/*.jsonl"))
    return [signals for path in files for signals in file_signals(path)]


def events(fault, env=None):
    start = datetime(2026, 9, 1, tzinfo=UTC)
    return [
        event_signals(payload, start + timedelta(seconds=index), env=env)
        for index, payload in enumerate(json_lines(FAULTS / fault / "events.jsonl"))
    ]


def test_a_goal_is_one_turn_with_one_loop():
    tables = Tables(*transcripts("goal-loop"))
    assert [row.prompt for row in tables.turns] == ["Goal set: the build is green"]
    assert [(row.blocks, row.outcome, row.last_reason) for row in tables.stop_loops] == [
        (3, "passed", "two tests still fail")
    ]
    assert [row.outcome for row in tables.hook_runs] == ["blocked"] * 3 + ["success"]
    assert tables.sessions[0].title == "Goal set: the build is green"


def test_a_goal_that_is_found_impossible_has_not_passed():
    verdict = {"type": "goal_status", "met": False, "failed": True, "reason": "no way"}
    reply = {"id": "m", "content": "Stuck.", "stop_reason": "end_turn"}
    tables = Tables(
        line(1, "user", message={"content": "Go"}),
        line(2, "user", message={"content": "Stop hook feedback:\n[green]: not yet"}),
        line(3, "assistant", message=reply),
        line(4, "attachment", attachment=verdict),
        line(5, "system", subtype="stop_hook_summary"),
    )
    assert [row.outcome for row in tables.stop_loops] == ["broken"]


@pytest.mark.parametrize("order", [range(10), (0, 1, 5, 2, 6, 7, 3, 4, 8, 9)])
def test_inline_subagents_are_told_apart_also_when_they_overlap(order):
    (path,) = (FAULTS / "inline-subagents").glob("projects/*/*.jsonl")
    lines, saved, signals = json_lines(path), None, []
    for index in order:
        cursor = TranscriptCursor(str(path), saved)
        signals += line_signals(lines[index], cursor, SCRUB)
        saved = cursor.save()
    tables = Tables(signals)
    assert [(row.description, row.parent_tool_use_id, row.agent_type) for row in tables.agents] == [
        ("check the cart", "toolu_0", "general-purpose"),
        ("check the till", "toolu_1", "general-purpose"),
    ]
    spenders = [row.agent_id for row in tables.usage if row.agent_id]
    assert spenders == [row.agent_id for row in tables.agents]


@pytest.mark.parametrize("with_transcript", [True, False])
def test_a_prompt_typed_during_a_stop_hook_is_one_turn(with_transcript):
    signals = [
        event_signals(json.loads(path.read_bytes().splitlines()[1]), event_time(path.name))
        for path in sorted((FAULTS / "prompt-during-stop-hook/spool").iterdir())
    ]
    lines = transcripts("prompt-during-stop-hook") if with_transcript else []
    assert [(row.prompt, row.outcome) for row in Tables(*signals, *lines).turns] == [
        ("first", "completed"),
        ("second", "completed"),
    ]


def test_a_lead_works_while_its_teammate_or_workflow_does():
    tables = Tables(*events("teammate-and-workflow-idle"))
    assert [row.state for row in tables.sessions] == ["working", "working"]
    assert [(row.ended_at, row.parent_tool_use_id, row.teammate) for row in tables.agents] == [
        (None, "toolu_1", "ann"),
        (None, "toolu_1", None),
    ]


@pytest.mark.parametrize(("entrypoint", "headless"), [("cli", False), ("sdk-cli", True)])
def test_a_background_session_is_not_headless(entrypoint, headless):
    env = {"CLAUDE_CODE_ENTRYPOINT": entrypoint, "CLAUDE_CODE_SESSION_ATTENDED": "0"}
    (session,) = Tables(*events("background-session-prompt", env)).sessions
    assert (session.state, session.headless) == ("waiting", headless)


@pytest.mark.parametrize("fault", ["title-foreign-summary", "title-ide-context"])
def test_the_title_is_what_the_user_typed(fault):
    assert Tables(*transcripts(fault)).sessions[-1].title == "fix the rounding"


def test_a_summary_of_the_sessions_own_lines_is_its_title():
    tables = Tables(
        line(1, "summary", summary="Rounding fixed", leafUuid="assistant3"),
        line(2, "user", message={"content": "fix it"}),
        line(3, "assistant", message={"id": "m", "content": "Fixed."}),
    )
    assert tables.sessions[0].title == "Rounding fixed"


@pytest.mark.parametrize(
    ("prompt", "shown"),
    [
        ("<ide_selection>a\nb</ide_selection><ide_opened_file>c</ide_opened_file>\nFix", "Fix"),
        ("Fix\n<system-reminder>Be brief</system-reminder>", "Fix"),
        ("<ide_opened_file>a</ide_opened_file>", None),
        (
            "<task-notification>\n<summary>Tests passed</summary></task-notification>",
            "Tests passed",
        ),
        ('<teammate-message teammate_id="lead">\nRun it\n</teammate-message>', "Run it"),
        ("<command-message>a</command-message>\n<command-name>/a</command-name>", "/a"),
        (
            "Why is <ide_opened_file>x</ide_opened_file> here?",
            "Why is <ide_opened_file>x</ide_opened_file> here?",
        ),
        ("<system-reminder> shows up. Why?", "<system-reminder> shows up. Why?"),
        ("<project-context>Ours</project-context>", "<project-context>Ours</project-context>"),
        ("<div>Centre this</div>", "<div>Centre this</div>"),
        ("<channel><title>RSS</title></channel>", "<channel><title>RSS</title></channel>"),
        ("<ide_opened_file>a</ide_opened_file> <ide_selection>b</ide_selection> Fix", "Fix"),
        ("Fix <ide_selection>b</ide_selection>", "Fix"),
        ('<browser_instruction>a</browser_instruction><terminal name="zsh">b</terminal>Fix', "Fix"),
        ('Why? <pasted_content id="1a2b">\nlog\n</pasted_content id="1a2b">', "Why? log"),
        ('<scheduled-task name="nightly" file="/a">\nRun it\n</scheduled-task>', "Run it"),
        ('<channel source="chat" user="ann">\nRun it\n</channel>', "Run it"),
        ('<teammate-message summary="a -> b" teammate_id="x">Run it</teammate-message>', "Run it"),
        (
            '<teammate-message teammate_id="ann">{"type": "idle_notification"}</teammate-message>',
            "ann: idle notification",
        ),
        (
            "<teammate-message>\n<system-reminder>a</system-reminder>Run it</teammate-message>",
            "Run it",
        ),
        (
            'A peer session sent a message:\n<agent-message from="a">Ok</agent-message>\nBeware.',
            "Ok",
        ),
        (
            "<bash-notification><summary>a &amp;&amp; b ran</summary></bash-notification>\nRead it",
            "a && b ran",
        ),
    ],
)
def test_only_claude_codes_own_tags_are_removed(prompt, shown):
    assert readable(prompt) == shown
    assert Tables(hook(1, "UserPromptSubmit", prompt=prompt)).turns[0].prompt == shown


@pytest.mark.parametrize(
    "text",
    [
        "<ide_opened_file>cart.py</ide_opened_file>",
        "<user-prompt-submit-hook>On branch main</user-prompt-submit-hook>",
        "\n<local-command-stdout>Set model to Opus</local-command-stdout>",
        "<system-reminder>a</system-reminder>\n<command-name>/cost</command-name>",
        "Caveat: The messages below were generated by the user while running local commands.",
        "This session is being continued from a previous conversation that ran out of context.",
    ],
)
def test_a_line_that_claude_code_wrote_for_itself_is_no_turn(text):
    tables = Tables(
        line(1, "user", message={"content": text}), line(9, "user", message={"content": "Fix"})
    )
    assert ([turn.prompt for turn in tables.turns], tables.sessions[0].title) == (["Fix"], "Fix")


def test_a_title_that_was_cut_inside_a_tag_is_ignored():
    tables = Tables(
        line(1, "user", message={"content": "Fix"}),
        line(2, "custom-title", customTitle="<ide_opened_file>The user opened the… (Branch)"),
    )
    assert tables.sessions[0].title == "Fix"


def test_an_old_transcript_lists_a_stop_hooks_feedback_with_a_dash():
    feedback = {"content": "Stop hook feedback:\n- [gate.sh]: two tests fail"}
    (loop,) = Tables(line(1, "user", message=feedback)).stop_loops
    assert (loop.hooks, loop.last_reason) == (["gate.sh"], "two tests fail")


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        ("The user doesn't want to proceed with this tool use.", "denied"),
        ("Error: The user doesn't want to take this action right now.", "denied"),
        ("The agent proposed a plan that was rejected by the user.", "denied"),
        ("Permission to read /srv/.env has been denied.", "denied"),
        ("<tool_use_error>Permission to use Bash has been denied.</tool_use_error>", "denied"),
        (
            "<tool_use_error>File is in a directory that is denied by your permission settings.",
            "denied",
        ),
        ("Permission to use Write has been auto-denied in dontAsk mode.", "denied"),
        ("Permission for this action has been denied. Reason: it deletes data", "denied"),
        ("Bash operation blocked by hook:\n- [guard.sh]: no", "denied"),
        ("Permission denied by hook", "denied"),
        ("Claude requested permissions to use Bash, but you haven't granted it yet.", "denied"),
        ("cd to '/etc' was blocked. For security, Claude Code may only change to…", "denied"),
        ("<tool_use_error>File has not been read yet.</tool_use_error>", "invalid"),
        ("[Tool call skipped: the turn ended to deliver the message that follows]", "interrupted"),
        ("[Tool call interrupted: the session ended before this call's result]", "interrupted"),
        ("cat: /etc/shadow: Permission denied", "failed"),
        ("Exit code 1\nThis deploy requires approval", "failed"),
        ("Exit code 137\nit was killed while Claude Code was shutting down, so…", "interrupted"),
    ],
)
def test_an_old_transcript_tells_the_outcome_in_words(error, outcome):
    use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": error}
    tables = Tables(
        line(1, "assistant", message={"id": "m", "content": [use]}),
        line(2, "user", message={"content": [result]}),
    )
    assert tables.tool_calls[0].outcome == outcome
