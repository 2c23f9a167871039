"""The wrapper by itself, started as Claude Code starts it: in its own group, on sockets."""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest

from hookwatch_shims.installer import hook_command
from tests.support.programs import require
from tests.support.sandbox import wait_for
from tests.support.shims import Spooled, build, listen, payload

HOOK_ENV = {"CLAUDE_PID": "4242", "CLAUDE_PROJECT_DIR": "/shop"}
BIG = payload(tool_input={"content": "x" * 1_000_000, "cwd": "/inner"}, tool_use_id="t1")


@pytest.fixture(scope="session", params=["c", "sanitized"])
def program(request, tmp_path_factory):
    built = build(request.param, tmp_path_factory.mktemp("wrapper"), "wrapper.c")
    return built or pytest.skip(f"this machine can't make the {request.param} build")


class Wrapper:
    def __init__(self, sandbox, program):
        self.sandbox, self.home = sandbox, sandbox.home
        self.home.create()
        self.home.wrapper.parent.mkdir()
        self.home.wrapper.write_bytes(program)
        self.home.wrapper.chmod(0o700)

    def start(self, command, stdin=None, env=HOOK_ENV, *, bare=False, **options):
        ours, theirs = socket.socketpair()
        prefix = {} if bare else {"CLAUDE_CODE_SHELL_PREFIX": str(self.home.wrapper)}
        with theirs:
            child = self.sandbox.spawn(
                ["/bin/sh", "-c", command] if bare else [self.home.wrapper, command],
                env=env | prefix | {"ASAN_OPTIONS": "detect_leaks=0"},
                stdin=theirs,
                start_new_session=True,
                **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            )

        def write():
            with ours, suppress(OSError):
                ours.sendall(stdin or payload())

        threading.Thread(target=write, daemon=True).start()
        return child

    def run(self, *args, **options):
        child = self.start(*args, **options)
        return (*child.communicate(timeout=60), child.returncode)

    def runs(self):
        files = sorted(file for file in self.home.spool.iterdir() if not file.suffix)
        records = (Spooled.parse(file.read_bytes()).stdin for file in files)
        return [json.loads(record.decode(errors="replace")) for record in records]


@pytest.fixture
def wrapper(sandbox, program):
    return Wrapper(sandbox, program)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "cat",
        "exit 0",
        "echo no >&2; exit 2",
        "env | grep -v ^_=; pwd; umask; echo $0; test -S /dev/stdin && echo socket",
        pytest.param(
            "grep -E '^Sig(Blk|Ign)' /proc/self/status",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /proc"),
        ),
        "ls /dev/fd",
        r"printf '\000\377\"\\'",
        "no-such-program",
        "if then",
    ],
)
def test_a_hook_behaves_as_without_the_wrapper_and_is_recorded(wrapper, command):
    stdout, stderr, code = wrapper.run(command, BIG)
    assert (stdout, stderr, code) == wrapper.run(command, BIG, bare=True)
    (run,) = wait_for(wrapper.runs)
    assert (run["command"], run["exit_code"], run["cancelled"]) == (command, code, False)
    assert (run["event"], run["session_id"], run["tool_use_id"]) == ("PreToolUse", "s1", "t1")
    assert "cwd" not in run
    assert (run["stdout_bytes"], run["stderr"]) == (len(stdout), stderr.decode())
    assert run["stdout"][:50] == stdout.decode(errors="replace")[:50]
    assert run["stdout"][-50:] == stdout.decode(errors="replace")[-50:]


@pytest.mark.slow
def test_ppid_still_names_claude_code(wrapper):
    stdout = wrapper.run("""echo $PPID "it's ${PPID}" '$PPID' \\$PPID $PPIDS.""")[0]
    assert stdout == b"4242 it's 4242 $PPID $PPID .\n"


@pytest.mark.slow
def test_a_background_child_goes_on_writing_after_the_hook_has_ended(wrapper, sandbox):
    child = wrapper.start("(until test -e go; do sleep 0.02; done; echo late) & echo early; exit 3")
    assert child.wait(60) == 3
    assert [run["stdout"] for run in wait_for(wrapper.runs)] == ["early\n"]
    (sandbox.project / "go").touch()
    assert child.stdout.read() == b"early\nlate\n"


@pytest.mark.slow
def test_a_timeout_is_recorded_while_the_hook_is_still_cleaning_up(wrapper):
    child = wrapper.start("trap 'echo TERM' TERM; echo; while :; do sleep 0.02; done")
    child.stdout.readline()
    os.killpg(child.pid, signal.SIGTERM)
    assert child.stdout.readline() == b"TERM\n"
    assert [run["cancelled"] for run in wait_for(wrapper.runs)] == [True]
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


@pytest.mark.slow
def test_a_signal_to_the_wrapper_alone_still_ends_the_hook(wrapper):
    child = wrapper.start("echo; exec sleep 600")
    child.stdout.readline()
    child.terminate()
    assert child.wait(60) == 1


def test_a_timeout_reaches_a_hook_that_has_made_its_own_process_group(wrapper):
    # As `timeout 60 npm test` does. Without the wrapper it would lead Claude Code's group already.
    code = "import os; os.setpgid(0, 0); os.system('echo; exec sleep 60')"
    child = wrapper.start(f'exec {sys.executable} -c "{code}"')
    child.stdout.readline()
    hook = psutil.Process(child.pid).children(recursive=True)
    os.killpg(child.pid, signal.SIGTERM)
    try:
        wait_for(wrapper.runs)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, hook)))
    finally:
        for process in filter(is_alive, hook):
            process.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
def test_output_is_whole_if_the_hook_ends_while_the_reader_is_behind(wrapper, sandbox):
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    filler = 0
    with theirs, ours:
        with suppress(BlockingIOError):
            while True:
                filler += theirs.send(b"." * 1000)
        child = wrapper.start("echo verdict; sleep 0.2; : >ended", stdout=theirs)
        theirs.close()
        wait_for((sandbox.project / "ended").exists)
        wait_for(lambda: not any(map(is_alive, psutil.Process(child.pid).children())))
        assert ours.makefile("rb").read()[filler:] == b"verdict\n"


@pytest.mark.parametrize("fault", ["frozen daemon", "no spool", "deleted home"])
def test_a_guard_still_guards(wrapper, fault):
    command = "echo no >&2; exit 2"
    with listen(wrapper.home, backlog=0):
        if fault == "no spool":
            wrapper.home.spool.rmdir()
            wrapper.home.spool.touch()
        elif fault == "deleted home":
            command = f"rm -r {wrapper.home.root}; {command}"
        for _ in range(1 if fault == "deleted home" else 3):
            assert wrapper.run(command) == (b"", b"no\n", 2)


def test_a_guard_still_guards_when_no_file_can_grow(wrapper):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert wrapper.run("echo no >&2; exit 2", preexec_fn=fill_disk) == (b"", b"no\n", 2)
    assert list(wrapper.home.spool.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "stdin", "env"),
    [
        ("sh -c 'echo $$ $CLAUDE_CODE_SHELL_PREFIX; cat'", b'{"jsonrpc": "2.0"}', {}),
        ("echo $$ $CLAUDE_CODE_SHELL_PREFIX; cat", b'{"session_id": "s1"}', HOOK_ENV),
    ],
    ids=["MCP server", "status line"],
)
def test_what_is_no_hook_takes_the_wrappers_place(wrapper, command, stdin, env):
    child = wrapper.start(command, stdin, env)
    assert child.communicate(timeout=60)[0] == b"%d\n%s" % (child.pid, stdin)
    assert wrapper.runs() == []


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_a_bash_call_runs_in_the_shell_that_claude_code_chose(wrapper, name):
    shell = require(name)
    command = f"echo $$ ${{{name.upper()}_VERSION:+yes}} && pwd -P >| /dev/null"
    child = wrapper.start(command, env=HOOK_ENV | {"SHELL": shell})
    assert child.communicate(timeout=60)[0] == b"%d yes\n" % child.pid
    assert wrapper.runs() == []


def test_the_shim_is_not_recorded_as_a_hook(wrapper):
    wrapper.home.shim.write_text("#!/bin/sh\necho $1; cat")
    wrapper.home.shim.chmod(0o700)
    assert wrapper.run(hook_command(wrapper.home)) == (b"4242\n" + payload(), b"", 0)
    assert wrapper.runs() == []
