"""How many findings one cause gives, and how a project silences them."""

import pytest

from hookwatch_doctor.checks.configuration import check_configuration
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.silencing import FILE, without_silenced
from tests.doctor.project import write, write_script, write_settings


def findings_for(sandbox, *commands, **settings):
    groups = [{"hooks": [{"type": "command", "command": command}]} for command in commands]
    write_settings(sandbox, {"hooks": {"PostToolUse": groups}, **settings})
    return list(check_configuration(discover(sandbox.project)))


def test_what_this_machine_lacks_is_said_once(sandbox):
    findings = findings_for(
        sandbox,
        *("osascript -e a", "osascript -e b", "afplay x"),
        *("/no/such/home/a.sh", "sh /no/such/home/hooks/b.sh"),
        enabledPlugins={"a@market": True, "b@market": True},
    )
    plugins, osascript, afplay, folder = findings
    assert "a@market, b@market" in plugins.message
    assert "2 hooks need `osascript`" in osascript.message
    assert (osascript.entry, afplay.entry) == (None, "PostToolUse[2]")
    assert "2 hooks need the folder /no." in folder.message


def test_a_fault_in_a_hook_is_said_for_each_hook(sandbox):
    gone = '"$CLAUDE_PROJECT_DIR"/gone/a.sh'
    findings = findings_for(sandbox, gone, f"{gone} --all")
    assert [finding.entry for finding in findings] == ["PostToolUse[0]", "PostToolUse[1]"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("#!/usr/bin/env ruby\nexit 1\n", "only shell, Python and JavaScript"),
        ("#!/usr/bin/env python3\nif:\n", "can't parse"),
        ("#!/bin/sh\n" + "true\n" * 30_000, "larger than 128 KiB"),
    ],
    ids=["language", "syntax", "size"],
)
def test_a_script_that_was_not_read_is_named(sandbox, text, reason):
    (finding,) = findings_for(sandbox, write_script(sandbox, "gate", text))
    assert (finding.severity, finding.rule) == ("note", "script-not-read")
    assert reason in finding.message


def test_a_script_at_a_computed_path_is_named(sandbox):
    (finding,) = findings_for(sandbox, 'sh "$TOOLS"/gate.sh')
    assert '"$TOOLS"/gate.sh was not read' in finding.message


SILENCE = '[[silence]]\nrule = "variable-never-set"\nhook = "cat $CLAUDE"\n'


def remaining(sandbox, text):
    write(sandbox.project / FILE, text)
    findings = findings_for(sandbox, "cat $CLAUDE_FILE; [ -f x ] && ls", "ls $CLAUDE_FILE")
    return without_silenced(findings, sandbox.project)


@pytest.mark.parametrize(
    "text", [SILENCE, "\ufeff" + SILENCE.replace("\n", "\r\n"), SILENCE + 'event = "PostToolUse"']
)
def test_one_rule_is_silenced_for_one_hook(sandbox, text):
    assert [(f.rule, f.entry) for f in remaining(sandbox, text)] == [
        ("ends-in-test", "PostToolUse[0]"),
        ("variable-never-set", "PostToolUse[1]"),
    ]


def test_a_silence_for_another_event_does_nothing(sandbox):
    assert len(remaining(sandbox, SILENCE + 'event = "Stop"')) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SILENCE.replace("never-set", "never-sent"), "did you mean `variable-never-set`"),
        (SILENCE.replace("hook =", "command ="), "`command` is not one of"),
        (SILENCE.replace("[[silence]]", "[silence]"), "[[silence]]"),
        (SILENCE.replace("silence", "ignore"), "`ignore`"),
        (SILENCE + "event = 1", "must be a string"),
        (SILENCE + 'event = "Stopp"', "no event `Stopp`"),
        (SILENCE.replace('"cat', "cat"), "line 3"),
    ],
)
def test_a_mistake_in_the_file_is_named_and_silences_nothing(sandbox, text, cause):
    *others, invalid = remaining(sandbox, text)
    assert (len(others), invalid.rule) == (3, "silence-invalid")
    assert cause in invalid.message


@pytest.mark.slow
def test_the_command_counts_what_is_silenced_and_passes(sandbox):
    findings_for(sandbox, "cat $CLAUDE_FILE")
    assert sandbox.run("doctor", "--strict", check=False).returncode == 1
    write(sandbox.project / FILE, SILENCE)
    assert "0 warnings, 1 note, 1 silenced." in sandbox.run("doctor", "--strict").stdout
