import json
import os
import signal
import socket
import subprocess
import threading
from contextlib import suppress

import pytest

from hookwatch_cli.main import COMMANDS
from tests.daemon.support import payload
from tests.support.sandbox import HOOKWATCH, Sandbox

ASK = {"tool_name": "Bash", "tool_input": {"command": "make \x1b]0;title\x07seed"}}


@pytest.mark.slow
def test_status_gives_the_tables_live_rows(sandbox):
    sandbox.spool(payload("UserPromptSubmit", prompt="go"))
    sandbox.spool(payload("PermissionRequest", **ASK))
    for active in (False, True, True):
        sandbox.spool(payload("Stop", "s2", stop_hook_active=active))
    status = json.loads(sandbox.run("status", "--json").stdout)
    for key, table in (
        ("sessions", "sessions"),
        ("pending", "permissions"),
        ("loops", "stop_loops"),
    ):
        stored = sandbox.sql(f"from {table}")
        assert [list(row) for row in status[key]] == [list(row) for row in stored]
        assert len(stored) == (2 if key == "sessions" else 1)
    shown = sandbox.run("status").stdout
    assert f"{status['pending'][0]['id'][:10]}  " in shown
    assert "seed" in shown
    assert "\x1b" not in shown
    assert sandbox.run("status", "--short").stdout.startswith("1 waiting, 1 looping")


@pytest.mark.slow
def test_short_status_never_starts_the_daemon(sandbox):
    assert sandbox.run("status", "--short").stdout == ""
    assert not sandbox.home.root.exists()


@pytest.mark.slow
def test_tail_filters_and_goes_on_across_a_restart(sandbox):
    def fire(session="s1-long", event="PreToolUse", tool="Bash"):
        return sandbox.spool(payload(event, session, tool_name=tool))

    def noise():
        fire(session="s2"), fire(event="PostToolUse"), fire(tool="Read")

    first = fire()
    noise()
    arguments = "tail", "--json", "--session", "s1", "--event", "pretooluse", "--tool", "Bash"
    tail = sandbox.spawn([*HOOKWATCH, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert json.loads(tail.stdout.readline())["id"] == first
    noise()
    second = fire()
    shown = json.loads(tail.stdout.readline())
    assert (shown["id"], shown["payload"]["tool_name"]) == (second, "Bash")
    sandbox.run("daemon", "stop")
    third = fire()
    sandbox.run("daemon", "start")
    assert json.loads(tail.stdout.readline())["id"] == third
    tail.send_signal(signal.SIGINT)
    assert (tail.wait(30), tail.stdout.read()) == (0, b"")


@pytest.mark.slow
def test_two_clients_are_named_in_status_and_told_apart_by_tail(sandbox):
    sandbox.spool(payload("UserPromptSubmit", prompt="one"))
    assert "claude-code" not in sandbox.run("status").stdout
    sandbox.spool(payload("UserPromptSubmit", "s2", prompt="two", turn_id="t"))
    lines = sandbox.run("status").stdout.splitlines()[3:]
    assert [line.split()[2] for line in lines[:2]] == ["claude-code", "codex"]
    for name, session in (("Claude Code", "s1"), ("codex", "s2")):
        printed = sandbox.run("tail", "--no-follow", "--json", "--client", name).stdout
        assert json.loads(printed)["session_id"] == session


@pytest.mark.slow
def test_tail_prints_text_as_text(sandbox):
    sandbox.spool(payload("Pre\x1b[2JToolUse", "s\x9b1", **ASK))
    shown = sandbox.run("tail", "--no-follow").stdout
    assert shown.count("\n") == 1
    assert shown.strip().isprintable()


@pytest.mark.slow
def test_invisible_characters_are_spelt_out_in_tables_and_escaped_in_json(sandbox):
    hidden = "\u200b\u202e\u3164\U000e0041"
    ask = {"tool_name": "Bash", "tool_input": {"command": f"ls{hidden}"}}
    sandbox.spool(payload("PermissionRequest", **ask))
    query = ("sql", "select input from permissions")
    for command in (("status",), ("tail", "--no-follow"), query):
        assert r"ls\u200b\u202e\u3164\U000e0041" in sandbox.run(*command).stdout
    for command in (("status", "--json"), ("tail", "--no-follow", "--json"), (*query, "-fjson")):
        printed = sandbox.run(*command).stdout
        assert not set(hidden) & set(printed)
        assert f"ls{hidden}" in json.dumps(json.loads(printed), ensure_ascii=False)


@pytest.mark.slow
def test_tail_names_the_tool_and_the_day_of_an_old_event(sandbox):
    sandbox.spool(payload("PreToolUse", **ASK), time_ns=1_700_000_000 * 10**9)
    shown = sandbox.run("tail", "--no-follow").stdout
    assert shown.startswith("2023-11-14 22:13:20")
    assert "Bash: make" in shown


@pytest.mark.slow
def test_tail_says_why_it_may_stay_silent(sandbox):
    sandbox.write_config("nonsense")
    said = sandbox.run("tail", "--no-follow", "--event", "PreTool").stderr
    assert "config.toml" in said
    assert "Did you mean PreToolUse?" in said


@pytest.mark.slow
def test_tail_leaves_with_its_reader(sandbox):
    sandbox.spool(payload("Stop"))
    tail = sandbox.spawn([*HOOKWATCH, "tail"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"Stop" in tail.stdout.readline()
    tail.stdout.close()
    assert (tail.wait(60), tail.stderr.read()) == (0, b"")


def test_a_mistyped_command_gets_a_suggestion(sandbox):
    done = sandbox.run("stauts", check=False)
    assert (done.returncode, "Did you mean 'status'?" in done.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["status"], ["tail"], ["sql", "from range(9e5::int)"], ["-h"]]
)
def test_a_closed_pipe_is_no_error(sandbox, arguments):
    sandbox.run("install", "--client-version", "2.1.358")
    sandbox.spool(payload("Stop"))
    reading, writing = os.pipe()
    os.close(reading)
    child = sandbox.spawn([*HOOKWATCH, *arguments], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (child.stderr.read(), child.wait(60)) == (b"", 0)


def relay(listener, target):
    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    with suppress(OSError):
        while True:
            near, far = listener.accept()[0], socket.socket(socket.AF_UNIX)
            far.connect(str(target))
            for ends in ((near, far), (far, near)):
                threading.Thread(target=pump, args=ends, daemon=True).start()


@pytest.mark.slow
def test_reading_commands_work_through_a_forwarded_socket(sandbox):
    with Sandbox() as server, socket.socket(socket.AF_UNIX) as listener:
        server.spool(payload("UserPromptSubmit", prompt="far away"))
        event_id = server.spool(payload("PreToolUse", tool_use_id="t1", **ASK))
        server.start_daemon()
        listener.bind(forwarded := str(sandbox.root / "far.sock"))
        listener.listen()
        threading.Thread(target=relay, args=(listener, server.home.socket), daemon=True).start()
        for arguments, expected in [
            (["status"], "working"),
            (["status", "--short"], "1 working"),
            (["sql", "select prompt from turns"], "far away"),
            (["tail", "--no-follow"], "far away"),
            (["search", "seed"], "seed"),
            (["report", "tools"], "Bash"),
            (["explain", event_id], "PreToolUse"),
            (["daemon", "status"], str(server.home.root)),
        ]:
            assert expected in sandbox.run("--socket", forwarded, *arguments).stdout
        assert "working" in sandbox.run("status", "--socket", forwarded).stdout
        sandbox.run("export", "--socket", forwarded, "--format", "jsonl", "out")
        assert any("far away" in file.read_text() for file in sandbox.project.rglob("*.jsonl"))
        assert sandbox.run("--socket", forwarded, "daemon", "stop", check=False).returncode == 2
    assert not sandbox.home.database.exists()


def test_a_socket_with_no_daemon_is_named(sandbox):
    done = sandbox.run("--socket", "absent.sock", "status", check=False)
    assert (done.returncode, "no daemon listens on absent.sock" in done.stderr) == (1, True)


def test_every_command_has_help_with_examples():
    from click.testing import CliRunner

    from hookwatch_cli.main import hookwatch

    listing = CliRunner().invoke(hookwatch, ["--help"]).output
    for name in COMMANDS:
        assert f"  {name} " in listing
        assert (
            f"hookwatch {name}"
            in CliRunner().invoke(hookwatch, [name, "-h"]).output.split("Example")[1]
        )


@pytest.mark.slow
def test_version_and_completion(sandbox):
    assert sandbox.run("--version").stdout.startswith("hookwatch 0.")
    assert "_HOOKWATCH_COMPLETE" in sandbox.run("completion", "bash").stdout
    typed = {
        "_HOOKWATCH_COMPLETE": "bash_complete",
        "COMP_WORDS": "hookwatch st",
        "COMP_CWORD": "1",
    }
    assert sandbox.run(env=typed).stdout == "plain,status\n"


@pytest.mark.slow
def test_one_shot_commands_load_nothing_heavy(sandbox):
    sandbox.start_daemon()
    for arguments in (["status"], ["sql", "select 1"], ["report", "cost"], ["--help"]):
        imports = sandbox.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "click" in loaded
        assert loaded.isdisjoint({"aiohttp", "duckdb", "textual", "rich"}), arguments
