"""The mod in the real client: every run is one row, and nothing else changes."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hookwatch.home.paths import Home
from tests.mod.conftest import install
from tests.support.mock_api import Lane, Reply, bash, call, say, tool_use
from tests.support.programs import require
from tests.support.real_client import RealClient
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.real_client

EVENTS = (
    *("SessionStart", "InstructionsLoaded", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
    *("PostToolUseFailure", "PostToolBatch", "PermissionRequest", "SubagentStart", "CwdChanged"),
    *("SubagentStop", "Stop", "SessionEnd"),
)
# Writes its name, its input and its own measure of its duration to a file of its own.
LOGGER = """#!/bin/bash
start=$EPOCHREALTIME; input=$(cat); sleep "${2:-0}"
printf '%s\\n' "$1 $start $EPOCHREALTIME" "$input" > "$HOME/$$"
mv "$HOME/$$" "$HOME/runs"
"""
MCP_SERVER = """
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    time.sleep(0.6 * (request["method"] == "tools/call"))
    result = {
        "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
        "serverInfo": {"name": "m", "version": "1"}, "content": [],
        "tools": [{"name": "check", "inputSchema": {"type": "object"}}],
    }
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


class SlowHook(BaseHTTPRequestHandler):
    def receive(self, body):
        time.sleep(0.6)

    def do_POST(self):
        self.receive(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


class Collector(SlowHook):
    received = b""

    def receive(self, body):
        Collector.received += body


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook"
        server.shutdown()


@pytest.fixture
def url():
    with serving(SlowHook) as address:
        yield address


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def group(command):
    return [{"hooks": [{"type": "command", "command": command}]}]


@pytest.fixture
def log(sandbox):
    (sandbox.user_home / "runs").mkdir()
    (sandbox.bin / "mv").symlink_to(require("mv"))
    write(sandbox.bin / "log", LOGGER).chmod(0o700)


def logged_runs(sandbox):
    files = (file.read_text().split("\n", 1) for file in (sandbox.user_home / "runs").iterdir())
    return [(*head.split(), json.loads(stdin)) for head, stdin in files]


def test_every_shell_hook_of_every_source_is_one_row_with_its_event(sandbox, claude, log):
    write(sandbox.project / "CLAUDE.md", "Be brief.")
    write(sandbox.project / "sub/CLAUDE.md", "Be briefer.")
    for event in EVENTS:
        claude.add_hook(event, "log project")
    claude.add_hook("PreToolUse", "log user 0.3", file=sandbox.claude / "settings.json")
    claude.add_hook("PostToolUse", "log async 0.2; echo '{}'", matcher="Read", **{"async": True})
    plugin = sandbox.root / "plugin"
    write(plugin / ".claude-plugin/plugin.json", {"name": "p"})
    write(plugin / "hooks/hooks.json", {"hooks": {"PostToolUse": group("log plugin")}})
    for file, name in (("agents/helper.md", "agent"), ("skills/helper/SKILL.md", "skill")):
        hooks = json.dumps({"PreToolUse": group(f"log {name}"), "Stop": group(f"log {name}")})
        front = f"---\nname: helper\ndescription: Helps\nhooks: {hooks}\n---\nHelp."
        write(sandbox.claude / file, front)
    agents = [
        tool_use("Agent", subagent_type="helper", description="d", prompt=f"job {n}")
        for n in range(3)
    ]
    for n in range(3):
        claude.api.add_lane(f"job{n}", Lane([bash("true"), bash("true")], first=f"job {n}"))
    claude.api.script(
        call("Skill", skill="helper"),
        call("Read", file_path=str(sandbox.project / "sub/CLAUDE.md")),
        bash("cd sub"),
        bash("false"),
        call("Write", file_path=str(sandbox.project / "denied"), content=""),
        Reply(agents),
    )
    claude.run("Go", "--allowedTools", "Bash,Skill", "--plugin-dir", plugin)

    logged = logged_runs(sandbox)
    assert {stdin["hook_event_name"] for *_, stdin in logged} == set(EVENTS)
    assert {name for name, *_ in logged} == {"project", "user", "async", "plugin", "agent", "skill"}
    rows = sandbox.sql(
        "select command, source, outcome, duration_ms, in_background, payload "
        "from hook_runs left join events on events.id = event_id"
    )
    assert {(row["source"], row["outcome"]) for row in rows} == {("traced", "success")}
    durations = {
        (row["command"].split()[1], json.dumps(row["payload"], sort_keys=True)): row["duration_ms"]
        for row in rows
    }
    assert Counter(name for name, *_ in logged) == Counter(r["command"].split()[1] for r in rows)
    for name, start, end, stdin in logged:
        assert (
            durations[name, json.dumps(stdin, sort_keys=True)]
            >= (float(end) - float(start)) * 990 - 1
        )
    assert all(row["in_background"] for row in rows if "async" in row["command"])
    assert sandbox.sql("select event from events where event like 'Hookwatch%'") == []


def test_a_hook_that_cant_be_traced_is_named_only_if_it_is_the_only_one(sandbox, claude, log, url):
    def entry(matcher, *handlers):
        return {"matcher": matcher, "hooks": list(handlers)}

    exec_form = {"type": "command", "command": "log", "args": ["exec", "0.6"]}
    http, quick = {"type": "http", "url": url}, {"type": "command", "command": "log quick"}
    hooks = {
        "PreToolUse": [
            entry("Write", http, quick),
            entry("Read", exec_form, exec_form | {"args": ["other"]}),
            entry("Bash", {"type": "mcp_tool", "server": "m", "tool": "check"}),
        ],
        "PostToolUse": [entry("Edit|Write", exec_form)],
        "Stop": [entry("", {"type": "prompt", "prompt": "Is it finished?"})],
        "UserPromptSubmit": [entry("", {"type": "agent", "prompt": "Is it safe?"})],
    }
    write(sandbox.project / ".claude/settings.json", {"hooks": hooks})
    servers = {"mcpServers": {"m": {"command": "python3", "args": ["-c", MCP_SERVER]}}}
    verdict = call("StructuredOutput", ok=True)
    claude.api.add_lane("agent", Lane([verdict], first="Is it safe?"))
    claude.api.add_lane("prompt", Lane([say('{"ok": true}')], last="Is it finished?"))
    file = str(sandbox.project / "file")
    claude.api.script(call("Write", file_path=file, content="x"), call("Read", file_path=file))
    claude.api.script(bash("true"))
    claude.run("Go", "--mcp-config", json.dumps(servers), "--allowedTools", "Bash,Write")

    rows = sandbox.sql(
        "select event, command, source, outcome, duration_ms from hook_runs order by ts"
    )
    assert [(row["event"], row["command"], row["source"], row["outcome"]) for row in rows] == [
        ("UserPromptSubmit", "Is it safe?", "measured", "success"),
        ("PreToolUse", "log quick", "traced", "success"),
        ("PreToolUse", url, "measured", "success"),
        ("PostToolUse", "log exec 0.6", "measured", "success"),
        ("PreToolUse", "m/check", "measured", "success"),
        ("Stop", "Is it finished?", "measured", "success"),
    ]
    assert all(row["duration_ms"] >= 600 for row in rows[2:5])
    waits = sandbox.sql("select source, duration_ms from hook_waits where event = 'PreToolUse'")
    assert [(wait["source"], wait["duration_ms"] >= 600) for wait in waits] == [
        ("measured", True)
    ] * 3


def run_awkward_hooks(sandbox, *, mod):
    """What the API and the hooks saw, without what differs from run to run."""
    install(sandbox, mod=mod)
    seen = sandbox.root / "seen"
    seen.write_text("")
    for stale in (sandbox.project / ".claude", sandbox.user_home / "stopped"):
        shutil.rmtree(stale, ignore_errors=True)
    big = sandbox.project / "big"
    big.unlink(missing_ok=True)
    deny = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "Not\nthat",
    }
    context = {"hookEventName": "UserPromptSubmit", "additionalContext": "Mind\nthe gap"}
    script = [bash("echo blocked"), bash("echo denied"), bash("env | grep -c PREFIX; echo $SHLVL")]
    with RealClient(
        sandbox, *script, call("Write", file_path=str(big), content="x " * 500_000)
    ) as claude:
        claude.add_hook(
            "UserPromptSubmit", f"printf %s '{json.dumps({'hookSpecificOutput': context})}'"
        )
        claude.add_hook(
            "PreToolUse", "! grep -q blocked || { echo No >&2; exit 2; }", matcher="Bash"
        )
        claude.add_hook(
            "PreToolUse",
            f"! grep -q denied || printf %s '{json.dumps({'hookSpecificOutput': deny})}'",
            matcher="Bash",
        )
        claude.add_hook(
            "PreToolUse",
            f"(wc -c; env; test $PPID = $CLAUDE_PID && echo parent) >>{seen}",
            matcher="Write",
        )
        claude.add_hook("PreToolUse", "kill -9 $$", matcher="Write")
        claude.add_hook("PostToolUse", "sleep 600", matcher="Write", timeout=3)
        claude.add_hook("SessionStart", f"(sleep 0.3; echo late; echo alive >>{seen}) & echo early")
        claude.add_hook(
            "Stop",
            "! mkdir ~/stopped 2>/dev/null || { echo Fail >&2; exit 2; }",
            statusMessage="Testing",
        )
        session_id = claude.run("Go", "--allowedTools", "Bash,Write")["session_id"]
        bodies = [body | {"metadata": None} for body in claude.api.bodies()]
    varying = r"(?m)^(CLAUDE_PID|\w*(SOCKET|TOKEN|_URL))=.*$"
    hooks_saw = sorted(re.sub(varying, "", seen.read_text()).replace(session_id, "").split("\n"))
    return session_id, json.dumps(bodies, indent=1).replace(session_id, "").split("\n"), hooks_saw


def test_the_api_and_the_hooks_see_the_same_with_and_without_the_mod(sandbox):
    _, requests, hooks_saw = run_awkward_hooks(sandbox, mod=False)
    session_id, *with_mod = run_awkward_hooks(sandbox, mod=True)
    assert {"parent", "alive"} <= set(hooks_saw)
    assert with_mod == [requests, hooks_saw]

    rows = sandbox.sql(f"select * from hook_runs where session_id = '{session_id}' order by ts")
    assert [row for row in rows if row["source"] != "traced" or not row["event_id"]] == []
    assert [
        (row["event"], row["outcome"], row["exit_code"])
        for row in rows
        if row["outcome"] != "success"
    ] == [
        ("PreToolUse", "blocked", 2),
        ("PreToolUse", "blocked", 0),
        ("PreToolUse", "error", 137),
        ("PostToolUse", "timeout", None),
        ("Stop", "blocked", 2),
    ]
    assert len(rows) == 13
    assert [row["context"] for row in rows if row["event"] == "UserPromptSubmit"] == [
        "Mind\nthe gap"
    ]


def test_guards_and_tools_work_with_the_daemon_frozen_and_then_the_home_deleted(sandbox, claude):
    os.kill(sandbox.start_daemon().health().pid, signal.SIGSTOP)
    claude.add_hook("PreToolUse", "! grep -q forbidden || exit 2")
    claude.api.script(
        *(bash("touch forbidden1"), bash(f"rm -r {sandbox.home.root}")),
        *(bash("touch forbidden2"), bash("touch allowed")),
    )
    claude.run("Go", "--allowedTools", "Bash")
    assert not sandbox.home.root.exists()
    assert [file.name for file in sandbox.project.glob("[a-z]*")] == ["allowed"]


def test_a_users_own_prefix_is_left_alone(sandbox, claude):
    prefix = write(sandbox.root / "prefix", '#!/bin/sh\necho "$1" >>~/prefixed\nexec sh -c "$1"')
    prefix.chmod(0o700)
    claude.add_hook("Stop", "true mine")
    claude.run("Go", env={"CLAUDE_CODE_SHELL_PREFIX": str(prefix)})
    assert "true mine" in (sandbox.user_home / "prefixed").read_text()
    assert sandbox.sql("select command from hook_runs where source = 'traced'") == []


def test_the_mod_records_nothing_in_a_project_that_is_not_watched(sandbox):
    install(sandbox, scope="local")
    other = sandbox.user_home / "other"
    with RealClient(sandbox) as claude:
        for folder in (other, sandbox.project):
            claude.add_hook("Stop", f"true {folder.name}", file=folder / ".claude/settings.json")
            claude.run("Go", cwd=folder)
    assert wait_for(lambda: sandbox.sql("select command from hook_runs")) == [
        {"command": "true shop"}
    ]


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_bash_calls_and_mcp_servers_that_meet_the_wrapper_pass_through(sandbox, name):
    shell = require(name)
    install(sandbox)
    install(sandbox, mod=False)
    (sandbox.user_home / f".{name}rc").write_text("greet() { echo hello; }\n")
    (sandbox.project / "sub").mkdir()
    servers = {"mcpServers": {"m": {"command": "python3", "args": ["-c", MCP_SERVER]}}}
    probe = "greet; echo $0 $ZSH_VERSION $BASH_VERSION $SHLVL $((PPID == CLAUDE_PID))"
    probe += "; pwd; env | grep PREFIX"
    results = []
    for prefix in ({}, {"CLAUDE_CODE_SHELL_PREFIX": str(sandbox.home.wrapper)}):
        with RealClient(sandbox, bash("cd sub"), bash(probe), call("mcp__m__check")) as claude:
            options = ("--mcp-config", json.dumps(servers), "--allowedTools", "Bash,mcp__m__check")
            claude.run("Go", *options, env={"SHELL": shell, **prefix})
            results.append(claude.api.tool_results())
    assert results[0] == results[1]
    assert f"hello\\n{shell}" in json.dumps(results[0])
    assert sandbox.sql("from hook_runs") == []


def test_an_isolated_agent_is_traced_and_the_users_telemetry_still_leaves(sandbox, claude):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (("init",), (*identity, "commit", "--allow-empty", "-m", "Start")):
        subprocess.run(["git", *step], cwd=sandbox.project, check=True, capture_output=True)
    claude.add_hook("PreToolUse", "true", matcher="Bash")
    claude.api.add_lane("agent", Lane([bash("pwd")], first="job"))
    claude.api.script(call("Agent", description="d", prompt="job", isolation="worktree"))
    with serving(Collector) as url:
        telemetry = {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json",
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": url,
        }
        claude.run("Go", "--allowedTools", "Bash", env=telemetry)
    assert "/.claude/worktrees/" in str(claude.api.bodies("agent")[-1]["messages"][2:])
    query = "select source, agent_id is not null as in_agent from hook_runs"
    assert sandbox.sql(query) == [{"source": "traced", "in_agent": True}]
    assert all(
        name in Collector.received for name in (b"hook_execution_complete", b"tool_decision")
    )


def test_the_rarer_events_are_traced_too(sandbox, claude, log):
    events = {"Setup", "UserPromptExpansion", "TaskCreated", "TaskCompleted", "StopFailure"}
    events |= {"PreCompact", "PostCompact", "ConfigChange", "FileChanged", "Interrupt"}
    events |= {"Notification", "PreModelSwitch"}
    events |= {"MessageDisplay", "PreSkillShellCommand"}
    for event in events:
        claude.add_hook(event, "log rare", matcher="watched" if event == "FileChanged" else None)
    write(sandbox.project / "watched", "")
    write(sandbox.claude / "commands/greet.md", "Say !`pwd`")
    claude.api.script(
        call("TaskCreate", subject="s", description="d"),
        call("TaskUpdate", taskId="1", status="completed"),
        say("Tasks done"),
        bash("touch asked"),
    )

    claude.api.add_lane("failing", Lane([Reply(status=400)] * 5, last="Fail now"))

    def logged():
        return Counter(stdin["hook_event_name"] for *_, stdin in logged_runs(sandbox))

    def until(event):
        terminal.wait_until(lambda: logged()[event], event, timeout=30)

    terminal = claude.open(env={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"})
    terminal.submit("/greet")
    terminal.wait_for("Tasks done")
    write(sandbox.project / "watched", "changed")
    write(sandbox.project / ".claude/settings.local.json", {"verbose": False})
    terminal.submit("Ask")
    until("Notification")
    terminal.answer("escape")
    terminal.submit("/compact now")
    until("PostCompact")
    terminal.submit("Fail now")
    until("StopFailure")
    terminal.quit()
    claude.run("/model haiku", "--init")

    assert set(logged()) == events
    rows = sandbox.sql("select event, source, event_id from hook_runs")
    assert Counter(row["event"] for row in rows) == logged()
    assert {row["source"] for row in rows} == {"traced"}
    assert {row["event"] for row in rows if not row["event_id"]} == {"MessageDisplay"}


def test_with_no_hooks_of_the_users_none_is_blamed(sandbox, claude):
    file = str(sandbox.project / "file")
    claude.api.add_lane("agent", Lane([bash("true")], first="job"))
    claude.api.script(
        call("Write", file_path=file, content="a"),
        call("Read", file_path=file),
        call("Edit", file_path=file, old_string="a", new_string="b"),
        *(call("Grep", pattern="b"), call("Glob", pattern="*"), bash("sleep 1"), bash("false")),
        call("Agent", description="d", prompt="job"),
    )
    claude.run("Go", "--allowedTools", "Bash,Write,Edit,Grep,Glob")
    assert sandbox.sql("select count(*) as n from tool_calls where outcome = 'ok'") == [{"n": 8}]
    assert sandbox.sql("from hook_waits") == sandbox.sql("from hook_runs") == []


def test_mistakes_in_the_users_hooks_cost_no_record_and_add_no_row(sandbox, claude):
    rewrite = {"hookEventName": "PreToolUse", "updatedInput": {"description": "no command"}}
    command = f"echo '{json.dumps({'hookSpecificOutput': rewrite})}'"
    claude.add_hook("PreToolUse", command)
    claude.add_hook("PreToolUse", "true", matcher="*.py")
    claude.api.script(bash("true"))
    claude.run("Go", "--allowedTools", "Bash")
    assert sandbox.sql("select event, source from hook_waits") == [
        {"event": "PreToolUse", "source": "measured"}
    ]
    assert sandbox.sql("select command, outcome, source from hook_runs") == [
        {"command": command, "outcome": "blocked", "source": "traced"}
    ]


def test_guards_and_tools_work_if_the_wrapper_cant_be_started(sandbox, claude):
    # As after a restore from a backup without modes, or on a machine with another processor.
    sandbox.start_daemon()
    sandbox.home.wrapper.chmod(0o600)
    claude.add_hook("PreToolUse", "! grep -q forbidden || exit 2")
    claude.api.script(bash("touch forbidden"), bash("touch allowed"))
    claude.run("Go", "--allowedTools", "Bash")
    assert [file.name for file in sandbox.project.glob("[a-z]*")] == ["allowed"]


@pytest.mark.parametrize("folder", ["OneDrive - Shop", "it's $1 (new)!"])
def test_guards_and_tools_work_wherever_the_home_is(sandbox, folder):
    sandbox.home = Home(sandbox.user_home / folder)
    sandbox.env["HOOKWATCH_HOME"] = str(sandbox.home.root)
    install(sandbox)
    with RealClient(sandbox, bash("touch forbidden"), bash("touch allowed")) as claude:
        claude.add_hook("PreToolUse", "! grep -q forbidden || exit 2")
        claude.run("Go", "--allowedTools", "Bash")
    assert [file.name for file in sandbox.project.glob("[a-z]*")] == ["allowed"]
    traced = sandbox.sql("from hook_runs where source = 'traced'")
    assert len(traced) == (0 if " -" in folder else 2)
