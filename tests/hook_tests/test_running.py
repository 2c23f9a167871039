"""What `hookwatch test` runs, checks and prints."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from hookwatch.claude.contracts import CONTRACTS
from hookwatch_doctor.testing.payloads import default_payload, known_fields
from tests.doctor.project import hooks, write, write_settings
from tests.hook_tests.support import (
    hook_server,
    permission,
    prints,
    results,
    run_tests,
    specific,
    write_cases,
)
from tests.support.sandbox import HOOKWATCH, wait_for

DENY = prints(permission("deny", "no force"))


def case(name="a case", event="PreToolUse", expect=None, **more):
    return {"name": name, "event": event, "expect": expect or {}, **more}


def one_result(sandbox, command, event="PreToolUse", handler=None, **given):
    write_settings(sandbox, hooks(event, command=command, **(handler or {})))
    write_cases(sandbox.project, [case(event=event, **given)])
    [result] = results(sandbox.project)
    return result


def failed_checks(result):
    assert result["passed"] == (not result["failures"])
    return [failure["check"] for failure in result["failures"]]


def stdin_of(sandbox, event, **given):
    return json.loads(one_result(sandbox, "cat >&2", event, **given)["runs"][0]["stderr"])


REWRITE = prints(permission("allow", updatedInput={"command": "ls -l", "timeout": 5}))
CONTEXT = prints(specific("PreToolUse", additionalContext="on main"))


@pytest.mark.parametrize(
    ("command", "check", "right", "wrong"),
    [
        (DENY, "decision", "deny", "none"),
        (DENY, "reason_contains", ["no", "force"], ["no", "rm"]),
        (CONTEXT, "claude_sees", "main", "master"),
        (CONTEXT, "claude_sees", ["main"], []),
        (CONTEXT, "claude_does_not_see", "master", "main"),
        (REWRITE, "updated_input", {"command": "ls -l"}, {"command": "ls"}),
        (REWRITE, "updated_input", {"timeout": 5}, {}),
        ("true", "updated_input", {}, {"command": "ls"}),
        ("true", "hooks", ["tru"], ["tru", "guard"]),
        ("true", "hooks", "true", []),
        ("sleep 0.05", "max_seconds", 600, 0.01),
        ("exit 1", "hook_error", "crash", "timeout"),
    ],
)
def test_each_check_can_pass_and_fail(sandbox, command, check, right, wrong):
    assert failed_checks(one_result(sandbox, command, expect={check: right})) == []
    assert failed_checks(one_result(sandbox, command, expect={check: wrong})) == [check]


def test_expecting_allow_of_a_hook_that_only_exits_0_is_explained(sandbox):
    one_result(sandbox, "true", expect={"decision": "allow"})
    assert "write `decision: none`" in run_tests(sandbox.project).stdout


@pytest.mark.parametrize(
    ("command", "handler", "kind"),
    [
        ("exit 1", {}, "crash"),
        ("kill -9 $$", {}, "crash"),
        ("no-such-program", {}, "crash"),
        ("no-such-program", {"args": []}, "crash"),
        ("python3 gone.py", {}, "crash"),
        ("sh gone.sh", {}, "crash"),
        ("if true", {}, "crash"),
        ("exit 1", {"async": True}, "crash"),
        ("exit 1", {"onFailure": "block"}, "crash"),
        ("sleep 30", {"timeout": 0.05}, "timeout"),
        ("exec >&- 2>&-; sleep 30", {"timeout": 0.05}, "timeout"),
        (prints("{bad}"), {}, "rejected"),
        (prints(permission("block")), {}, "rejected"),
        (prints(permission("allow", updatedInput={})), {}, "rejected"),
    ],
)
def test_a_malfunction_fails_the_case_unless_expected(sandbox, command, handler, kind):
    any_decision = {"max_seconds": 600}
    result = one_result(sandbox, command, handler=handler, expect=any_decision)
    assert failed_checks(result) == ["hook_error"]
    assert one_result(sandbox, command, handler=handler, expect={"hook_error": kind})["passed"]


def test_an_expected_malfunction_must_happen(sandbox):
    assert not one_result(sandbox, "true", expect={"hook_error": "crash"})["passed"]


def test_endless_output_fails_only_its_case(sandbox):
    [failure] = one_result(sandbox, "cat /dev/zero")["failures"]
    assert "over 64 MiB" in failure["got"]


@pytest.mark.slow
def test_a_large_input_reaches_a_hook_whole_and_may_be_ignored(sandbox):
    given = {"tool_name": "Write", "tool_input": {"content": "é" * 600_000}}
    assert stdin_of(sandbox, "PreToolUse", input=given)["tool_input"]["content"] == "é" * 600_000
    assert one_result(sandbox, "true", input=given)["passed"]


def test_a_case_that_no_hook_matches_fails_and_says_why(sandbox):
    write_settings(sandbox, hooks(matcher="bash"))
    write_cases(sandbox.project, [case(expect={"decision": "none"}), case(expect={"hooks": []})])
    done = run_tests(sandbox.project)
    assert (done.exit_code, "1 failed, 1 passed" in done.stdout) == (1, True)
    assert "the matcher `bash` doesn't match Bash" in done.stdout


@pytest.mark.parametrize("event", CONTRACTS)
def test_every_event_has_a_payload_of_known_fields(sandbox, event):
    payload = stdin_of(sandbox, event)
    assert default_payload(event).keys() <= payload.keys() <= set(known_fields(event))
    assert (payload["hook_event_name"], payload["cwd"]) == (event, str(sandbox.project))
    assert "$" not in json.dumps(payload)


def test_input_is_laid_over_the_tools_own_fields(sandbox):
    given = {
        "tool_name": "Edit",
        "tool_input": {"file_path": "src/a.py", "new_string": "$$CASE_DIR"},
    }
    payload = stdin_of(sandbox, "PostToolUse", input=given, extra_input={"novel": 1})
    path = str(sandbox.project / "src/a.py")
    assert payload["tool_input"] == {
        "file_path": path,
        "old_string": "old",
        "new_string": "$CASE_DIR",
        "replace_all": False,
    }
    assert (payload["tool_response"]["filePath"], payload["novel"]) == (path, 1)


def test_a_case_brings_variables_and_files_and_leaves_nothing_behind(sandbox):
    write(sandbox.project / ".claude/hook-tests/talk.jsonl", "from a fixture")
    files = {"transcript.jsonl": {"from": "talk.jsonl"}, "bin/npm": "#!/bin/sh\necho fake $STAGE"}
    result = one_result(
        sandbox,
        'npm; cat transcript.jsonl; echo "export A=1" >>"$CLAUDE_ENV_FILE"; echo x >made',
        "SessionStart",
        input={"cwd": "$CASE_DIR"},
        env={"STAGE": "ci", "PATH": "$CASE_DIR/bin:$PATH"},
        files=files,
        expect={"env_file_contains": "A=1", "files": {"made": "x\n"}},
    )
    assert (failed_checks(result), result["claude_sees"]) == ([], ["fake ci\nfrom a fixture"])
    left = {path.name for path in sandbox.user_home.rglob("*") if path.is_file()}
    assert left == {"settings.json", "cases.yaml", "talk.jsonl"}
    assert list((sandbox.root / "tmp").iterdir()) == []


@pytest.mark.parametrize("change", ["touch left", "echo x >>transcript.jsonl", "rm -r $PWD"])
def test_a_case_sees_nothing_of_the_one_before(sandbox, change):
    write_settings(sandbox, hooks("SessionStart", command=f"ls; cat transcript.jsonl; {change}"))
    write_cases(sandbox.project, [case(event="SessionStart", input={"cwd": "$CASE_DIR"})] * 2)
    first, second = results(sandbox.project)
    assert first["claude_sees"] == second["claude_sees"] != []


def test_a_cwd_in_the_temporary_folder_is_created(sandbox):
    result = one_result(sandbox, "pwd", "SessionStart", input={"cwd": "$CASE_DIR/src"})
    assert result["claude_sees"][0].endswith("/case/src")


def test_personal_hooks_run_only_when_asked(sandbox):
    write(sandbox.claude / "settings.json", hooks(command=": user"))
    write(sandbox.project / ".claude/settings.local.json", hooks(command=": local"))
    write(sandbox.claude / "skills/p/.claude-plugin/plugin.json", {"name": "p"})
    write(sandbox.claude / "skills/p/hooks/hooks.json", hooks(command=": plugin"))
    assert [run["command"] for run in one_result(sandbox, ": shared")["runs"]] == [": shared"]
    assert len(results(sandbox.project, "--personal")[0]["runs"]) == 4
    write(sandbox.claude / "settings.json", {"disableAllHooks": True})
    assert one_result(sandbox, ": shared")["passed"]


@pytest.mark.slow
def test_a_skills_hook_runs_if_the_case_names_the_skill(sandbox):
    front = json.dumps(hooks(command="exit 2")["hooks"])
    write(sandbox.project / ".claude/skills/ship/SKILL.md", f"---\nhooks: {front}\n---\n")
    assert one_result(sandbox, "true")["decision"] == "none"
    assert one_result(sandbox, "true", skills="ship")["decision"] == "deny"


def test_a_plugin_is_tested_from_anywhere(sandbox):
    plugin = sandbox.project / "plugins/guard"
    write(plugin / ".claude-plugin/plugin.json", {"name": "guard"})
    write(plugin / "hooks/hooks.json", hooks(command='sh "${CLAUDE_PLUGIN_ROOT}/no.sh"'))
    write(plugin / "no.sh", 'touch "$CLAUDE_PLUGIN_DATA/log" && exit 2')
    file = write(plugin / "hook-tests/a.yml", [case(expect={"decision": "deny"})])
    for folder, *args in (
        [plugin],
        [plugin / "hooks"],
        [sandbox.project, "--plugin-dir", plugin],
        [sandbox.root, file],
        [sandbox.root, file.parent],
        [sandbox.root, "--project", plugin],
    ):
        assert [result["passed"] for result in results(folder, *args)] == [True], (folder, args)
    assert not sandbox.claude.exists()


def test_a_project_is_tested_from_anywhere(sandbox):
    one_result(sandbox, "true")
    (sandbox.project / "src").mkdir()
    outside = write(sandbox.root / "elsewhere/a.yaml", [case()])
    for folder, *args in (
        [sandbox.project / "src"],
        [sandbox.project, outside],
        [sandbox.project, outside.parent],
        [sandbox.root, sandbox.project],
        [sandbox.root, sandbox.project / ".claude"],
        [sandbox.root, "--project", sandbox.project],
        [sandbox.root, "--project", sandbox.project, outside],
    ):
        assert [result["passed"] for result in results(folder, *args)] == [True], (folder, args)


def test_an_http_hook_gets_the_payload_and_only_allowed_variables(sandbox):
    with hook_server({"/a?b": (200, permission("ask"))}) as server:
        handler = {"type": "http", "url": f"{server.url}/a?b", "allowedEnvVars": ["TOKEN"]}
        handler["headers"] = {"X-Key": "${TOKEN}:$HOME"}
        result = one_result(sandbox, "", handler=handler, env={"TOKEN": "t"})
    [(headers, body)] = server.requests
    assert (result["decision"], headers["X-Key"], body["tool_name"]) == ("ask", "t:", "Bash")
    [failure] = one_result(sandbox, "", handler=handler)["failures"]
    assert failure["got"].startswith("crash: the request failed")


@pytest.fixture
def mixed(sandbox):
    handlers = [
        {"type": "command", "command": r"printf 'no \033[2J' >&2; exit 2"},
        {"type": "prompt", "prompt": "Is it safe?"},
    ]
    stop = hooks("Stop", command="./gate.sh")["hooks"]
    write_settings(sandbox, {"hooks": {"PreToolUse": [{"hooks": handlers}], **stop}})
    cases = [
        case("denies", expect={"decision": "deny"}),
        case("<allows>", expect={"decision": "allow"}),
    ]
    write_cases(sandbox.project, json.dumps(cases).replace("}, {", "},\n{"))
    return sandbox.project


def test_the_report_reads_like_pytest(mixed):
    done = run_tests(mixed)
    assert done.exit_code == 1
    for text in (
        "PASSED .claude/hook-tests/cases.yaml:1 denies",
        "FAILED .claude/hook-tests/cases.yaml:2 <allows>",
        "not run: the prompt hook Is it safe?",
        "decision\n  expected: allow\n  got:      deny\n",
        "  stderr: no \\x1b[2J\n",
        "Stop[0] in .claude/settings.json: ./gate.sh\n",
        "\n1 failed, 1 passed in ",
    ):
        assert text in done.stdout


def test_junit_is_well_formed_and_has_the_failure(mixed):
    run_tests(mixed, "--junit", "out/hooks.xml")
    suite = ElementTree.parse(mixed / "out/hooks.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "expected: allow" in suite.find("testcase[@name='<allows>']/failure").text


@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ("DENIES", ["denies"]),
        ("not denies", ["<allows>"]),
        ("denies or allows", ["denies", "<allows>"]),
        ("pretooluse and allows", ["<allows>"]),
    ],
)
def test_keywords_select_cases(mixed, keywords, names):
    assert [result["name"] for result in results(mixed, "-k", keywords)] == names


def test_running_no_case_is_a_failure(sandbox, mixed):
    for folder, args, message in (
        (mixed, ["-k", "nothing"], "selects none of 2 cases"),
        (mixed, ["gone.yaml"], "no file or folder gone.yaml"),
        (sandbox.root / "tmp", [], "no cases in"),
    ):
        done = run_tests(folder, *args)
        assert (done.exit_code, message in done.stderr) == (1, True), done.stderr


def test_a_voided_settings_file_is_named(sandbox):
    write_settings(sandbox, json.dumps(hooks())[:-1] + ",}")
    write_cases(sandbox.project, [case()])
    done = run_tests(sandbox.project)
    assert done.exit_code == 1
    assert "Claude Code ignores the whole file of .claude/settings.json" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("number", [1, 2])
def test_ctrl_c_ends_the_hooks(sandbox, number):
    handlers = [
        {"type": "command", "command": f"echo $$ >pid{n}; sleep 600"} for n in range(number)
    ]
    write_settings(sandbox, {"hooks": {"PreToolUse": [{"hooks": handlers}]}})
    write_cases(sandbox.project, [case()])
    child = sandbox.spawn([*HOOKWATCH, "test"], stderr=subprocess.DEVNULL)
    files = [sandbox.project / f"pid{n}" for n in range(number)]
    pids = [int(wait_for(lambda f=file: f.exists() and f.read_text())) for file in files]
    # Any thread may get the signal, and the main one then isn't woken. Linux lets us choose which.
    newest_thread = psutil.Process(child.pid).threads()[-1].id if sys.platform == "linux" else None
    os.kill(newest_thread or child.pid, signal.SIGINT)
    assert child.wait(20) == 1
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.parametrize("expect", [{}, {"reason_contains": []}])
def test_a_case_that_expects_nothing_expects_no_decision(sandbox, expect):
    assert failed_checks(one_result(sandbox, DENY, expect=expect)) == ["decision"]
    assert failed_checks(one_result(sandbox, "true", expect=expect)) == []


def test_a_tools_old_name_is_sent_as_its_new_one(sandbox):
    payload = stdin_of(sandbox, "PreToolUse", input={"tool_name": "Task"})
    assert (payload["tool_name"], "subagent_type" in payload["tool_input"]) == ("Agent", True)


def test_a_hook_is_named_with_or_without_its_quotes(sandbox):
    expect = {"hooks": "$CLAUDE_PROJECT_DIR/.claude"}
    assert one_result(sandbox, 'ls "$CLAUDE_PROJECT_DIR"/.claude', expect=expect)["passed"]
