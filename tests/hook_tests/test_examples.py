"""The hooks in `examples/` pass their cases, fail them when broken, and agree with Claude Code."""

import json
import re
import shutil

import pytest

from hookwatch_doctor.testing.cases import read_cases
from hookwatch_doctor.testing.run_case import expand
from tests.doctor.project import problems, write
from tests.hook_tests.support import EXAMPLES, results, run_tests
from tests.support.mock_api import call
from tests.support.real_client import RealClient

pytestmark = pytest.mark.slow

NAMES = ("guard", "formatter", "stop-gate", "context")
# A believable slip in each example's script.
SLIPS = {
    "guard": [('"deny"', '"block"'), ("--force(?!-)", "--force"), ('["tool_input"]', '["input"]')],
    "formatter": [("exit(2)", "exit(1)"), (", file=sys.stderr", ""), ("indent=2", "indent=4")],
    "stop-gate": [("exit 2", "exit 1"), ("active", "activ"), ("20 >&2", "20"), ("\nfi\n", "\n")],
    "context": [("-n 20", "-n 20 >&2"), (r"\[ \]", ""), ("\n", "\r\n")],
}


def checkout(sandbox, name):
    shutil.copytree(EXAMPLES / name, sandbox.project, dirs_exist_ok=True)
    [script] = (sandbox.project / ".claude/hooks").iterdir()
    return script


def test_the_examples_pass_and_reach_every_hook():
    assert sorted(path.name for path in EXAMPLES.glob("*/")) == sorted(NAMES)
    done = run_tests(EXAMPLES, *NAMES)
    assert (done.exit_code, done.stderr) == (0, ""), done.stdout
    assert "no case reached" not in done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_doctor_finds_no_fault_in_an_example(name):
    assert problems(EXAMPLES / name) == []


@pytest.mark.parametrize(("name", "slip"), [(n, slip) for n in NAMES for slip in SLIPS[n]])
def test_a_slip_in_an_example_fails_its_cases(sandbox, name, slip):
    script = checkout(sandbox, name)
    assert slip[0] in script.read_text()
    script.write_text(script.read_text().replace(*slip))
    assert not all(case["passed"] for case in results(sandbox.project))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("damage", ["emptied", "deleted", "not executable", "unregistered"])
def test_a_disabled_example_fails_its_cases(sandbox, name, damage):
    script = checkout(sandbox, name)
    {
        "emptied": lambda: script.write_text("#!/bin/sh\n"),
        "deleted": script.unlink,
        "not executable": lambda: script.chmod(0o644),
        "unregistered": (sandbox.project / ".claude/settings.json").unlink,
    }[damage]()
    assert not all(case["passed"] for case in results(sandbox.project))


def cases_with_predictions(sandbox, name):
    checkout(sandbox, name)
    [file] = (sandbox.project / ".claude/hook-tests").iterdir()
    return list(zip(read_cases(file), results(sandbox.project), strict=True))


@pytest.mark.real_client
@pytest.mark.parametrize("name", ["guard", "formatter"])
def test_claude_code_agrees_on_each_tool_call(sandbox, name):
    cases = cases_with_predictions(sandbox, name)
    folders = dict.fromkeys(("CLAUDE_PROJECT_DIR", "CASE_DIR"), str(sandbox.project))
    with RealClient(sandbox) as claude:
        for case, _ in cases:
            given = json.loads(expand(json.dumps(case.payload["tool_input"]), folders))
            # Here the tool really writes the file that the case brings along.
            given |= {"content": text for text in case.files.values()}  # noqa: B035
            claude.api.script(call(case.payload["tool_name"], **given))
        claude.run("Go", "--allowedTools", "Bash,Write,Read")
    told = [json.dumps(result["content"]) for result in claude.api.tool_results().values()]
    for (case, predicted), result in zip(cases, told, strict=True):
        refused = "hook error" in result or "hook blocking error" in result
        assert refused == (predicted["decision"] != "none"), case.name
        assert refused == bool(predicted["claude_sees"])
        assert all(text in result for text in predicted["claude_sees"])
        for file, text in case.expect.files.items():
            assert (sandbox.project / file).read_text() == text


@pytest.mark.real_client
def test_claude_code_agrees_on_the_stop_gate(sandbox):
    for case, predicted in cases_with_predictions(sandbox, "stop-gate"):
        with RealClient(sandbox) as claude:
            claude.run("Go", env=dict(case.env))
        # Each block causes one more request. `stop_hook_active` is true from the second Stop on.
        after_stop = claude.api.bodies()[2 if case.payload["stop_hook_active"] else 1 :]
        assert bool(after_stop) == (predicted["decision"] == "block")
        assert bool(after_stop) == bool(predicted["claude_sees"])
        for text in predicted["claude_sees"]:
            assert json.dumps(text)[1:-1] in json.dumps(after_stop[0]["messages"][-1])


@pytest.mark.real_client
def test_claude_code_agrees_on_the_context(sandbox):
    for case, predicted in cases_with_predictions(sandbox, "context"):
        files = [write(sandbox.project / name, text) for name, text in case.files.items()]
        with RealClient(sandbox) as claude:
            claude.run("Go")
        [request] = claude.api.bodies()
        texts = [block["text"] for block in request["messages"][0]["content"]]
        assert [text for text in texts if "SessionStart" in text] == [
            f"<system-reminder>\nSessionStart:startup hook success: {text}\n</system-reminder>"
            for text in predicted["claude_sees"]
        ]
        for file in files:
            file.unlink()


def test_the_manuals_cases_pass_on_the_examples(sandbox):
    page = (EXAMPLES.parent / "docs/testing.md").read_text("utf-8")
    blocks = re.findall(r"```yaml\n(- name.*?)```", page, re.DOTALL)
    for name, cases in zip(("guard", "formatter"), blocks, strict=True):
        file = write(sandbox.project / "cases.yaml", cases)
        assert run_tests(EXAMPLES / name, file).exit_code == 0
