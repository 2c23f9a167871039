"""Each case gives exactly the findings of its expect.md."""

import shutil
from pathlib import Path

import pytest

from hookwatch_doctor.findings import SEVERITIES
from tests.doctor.project import doctor, rules

pytestmark = pytest.mark.slow

CASES = Path(__file__).parent.parent / "data/cases"
DROPPED = ("warning", "text-dropped")
EXPECTED = {
    "doctor-check-cannot-block": {
        "Stop[0]": ("warning", "exit-code-lost", "run-tests"),
        "TaskCompleted[0]": ("warning", "exit-code-lost", "`python3 -m unittest >&2 || exit 2`"),
    },
    "doctor-crlf-through-bash": {"PreToolUse[0]": ("error", "bad-interpreter", "line ends")},
    "doctor-empty-alternative": {"PreToolUse[0]": ("warning", "matcher-matches-all", "every tool")},
    "doctor-field-not-in-payload": {
        "Stop[0]": ("warning", "wrong-json-path", "Read `.transcript_path`"),
        "SubagentStop[0]": ("warning", "wrong-json-path", "Read `.agent_type`"),
        "PostToolUseFailure[0]": ("warning", "wrong-json-path", "Read `.error`"),
    },
    "doctor-fix-names-absent-field": {
        "PostToolUse[0]": ("warning", "wrong-json-path", "Read `.tool_response.stdout`")
    },
    "doctor-invented-output-key": {
        "Stop[0]": ("warning", "output-ignored", '"decision": "block"'),
        "PostToolUse[0]": ("warning", "output-ignored", "additionalContext"),
    },
    "doctor-old-tool-name-in-script": {"PostToolUse[0]": ("warning", "wrong-tool-name", "`Agent`")},
    "doctor-reason-on-stdout": {"PreToolUse[0]": ("warning", "reason-lost", ">&2")},
    "doctor-text-never-reaches-claude": {
        "PreToolUse[0]": (*DROPPED, "additionalContext"),
        "PostToolUse[0]": (*DROPPED, "additionalContext"),
        "Stop[0]": (*DROPPED, '"decision": "block"'),
    },
    "doctor-cannot-start": {
        "PreToolUse[0]": ("error", "script-not-executable", "0644"),
        "PreToolUse[1]": ("error", "path-unquoted", "127"),
        "PreToolUse[2]": ("error", "script-missing", "gone.sh"),
        "PreToolUse[3]": ("warning", "path-relative", "python3 exits 2"),
    },
    "doctor-names-and-matchers": {
        "preToolUse": ("error", "unknown-event", "Rename it to PreToolUse"),
        "AfterEdit": ("error", "unknown-event", "no event"),
        "PreToolUse[0]": ("error", "matcher-case", "`Bash`"),
        "PreToolUse[1]": ("error", "matcher-is-rule", '"if": "Bash(make deploy*)"'),
        "PreToolUse[2]": ("error", "matcher-mcp-prefix", "mcp__orders__.*"),
        "PreToolUse[3]": ("error", "matcher-invalid", "file glob"),
        "SessionStart[0]": ("error", "matcher-unknown-value", "`startup`"),
    },
    "doctor-wrong-input": {
        "PreToolUse[0]": ("warning", "variable-never-set", "$CLAUDE_FILE_PATH"),
        "PreToolUse[1]": ("warning", "variable-never-set", "$ARGUMENTS"),
        "PreToolUse[2]": ("warning", "wrong-json-path", "Read `.tool_input.file_path`"),
        "PreToolUse[3]": ("warning", "wrong-json-path", "`.input.file_path`"),
    },
    "doctor-wrong-output": {
        "PreToolUse[0]": ("warning", "exit-1-as-block", "Exit 2"),
        "PreToolUse[1]": ("warning", "output-rejected", "hookEventName"),
        "PreToolUse[2]": ("warning", "output-ignored", "top level"),
        "PreToolUse[3]": ("warning", "text-beside-json", "loading shop env"),
        "PermissionRequest[0]": ("warning", "exit-2-ignored", "behavior"),
        "Stop[0]": ("warning", "continue-overrides-block", "continue: false"),
    },
}


def check(sandbox, case, *args, severities=("error", "warning")):
    project = sandbox.user_home / "my shop"
    shutil.copytree(CASES / case, project / ".claude")
    code, findings = doctor(sandbox, *args, cwd=project)
    return code, [f for f in findings if f["severity"] in severities and f["area"] == "hooks"]


@pytest.mark.parametrize("case", EXPECTED)
def test_a_case_gives_exactly_its_findings(sandbox, case):
    code, findings = check(sandbox, case, "--client-version", "2.1.235")
    expected = EXPECTED[case]
    assert sorted(finding["entry"] for finding in findings) == sorted(expected)
    for finding in findings:
        severity, rule, words = expected[finding["entry"]]
        assert (finding["area"], finding["severity"], finding["rule"]) == ("hooks", severity, rule)
        assert words in f"{finding['message']} {finding['fix']}"
        assert finding["file"].endswith("my shop/.claude/settings.json")
        assert finding["entry"].startswith(finding["event"])
    assert code == any(severity == "error" for severity, _, _ in expected.values())


def test_a_script_behind_a_runners_options_is_read(sandbox):
    _, findings = check(sandbox, "doctor-runner-directory-flag")
    assert rules(findings) == ["exit-1-as-block", "path-relative", "wrong-json-path"]


def test_a_trailing_test_is_a_note(sandbox):
    _, (finding,) = check(sandbox, "doctor-test-chain-exits-1", severities=SEVERITIES)
    assert (finding["severity"], finding["rule"]) == ("note", "ends-in-test")


def test_on_an_old_client_an_unknown_event_voids_the_file(sandbox):
    _, findings = check(sandbox, "doctor-names-and-matchers", "--client-version", "2.1.100")
    voiding = [
        f["event"] for f in findings if "ignores the whole file, and with it" in f["message"]
    ]
    assert voiding == ["preToolUse", "AfterEdit"]
