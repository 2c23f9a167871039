"""What the shim writes ahead and what it sends."""

import os
import signal
import socket
import stat
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from hookwatch.home.machine import hash_machine_id, this_machine
from hookwatch.home.paths import Home
from hookwatch_daemon.sources.spool import parse_envelope
from tests.support.sandbox import wait_for
from tests.support.shims import CASES, FakeDaemon, Shim, listen, payload

SILENT = (CASES / "shim-silent/payloads.jsonl").read_bytes().splitlines(keepends=True)
SMALL = (CASES / "shim-stdin/small.json").read_bytes()
LARGE = (CASES / "shim-stdin/large.json").read_bytes().replace(b"@@PAD@@", b"A" * 3_000_000)
ALLOWED = {
    "CLAUDE_PROJECT_DIR": '/home/dev/é "quoted" \\ \n\x1b',
    "CLAUDE_CODE_ENTRYPOINT": "cli",
    "CLAUDE_CODE_SESSION_ATTENDED": "1",
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2",
    "AI_AGENT": "claude-code_2-1-358_agent",
    "TMUX": "/tmp/tmux-1/default,7,0",
    "TMUX_PANE": "%3",
    "HOOKWATCH_ASK": "",
}


def uptime_us():
    return time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) // 1000


@pytest.mark.slow
def test_it_stamps_the_time_and_host_and_keeps_the_bytes(shim):
    here, uptime_before = this_machine(), uptime_us()
    before = time.time_ns() // 1000 * 1000
    shim.fire(SMALL)
    (event,) = shim.spooled()
    assert before <= int(event.header["id"][:16], 16) <= time.time_ns()
    assert (shim.home.spool / event.header.pop("id")).exists()
    assert uptime_before <= event.header.pop("uptime_us") <= uptime_us()
    stamped = parse_envelope(event.content)
    assert (stamped.boot_id, stamped.pid_namespace) == (here.boot_id, here.pid_namespace)
    assert (stamped.machine_id and hash_machine_id(stamped.machine_id)) == here.id
    assert here.boot_id
    for name in ("machine_id", "boot_id", "pid_namespace"):
        del event.header[name]
    host = socket.gethostname()
    assert event.header == {"v": 1, "host": host, "pid": None, "pid_start": None, "env": {}}
    assert event.stdin == SMALL


@pytest.mark.slow
def test_only_allowed_variables_are_recorded(shim):
    secrets = {"ANTHROPIC_API_KEY": "secret", "TMUX_PANE_": "secret", "HOOKWATCH_TOKEN": "secret"}
    shim.fire(SMALL, env=ALLOWED | secrets)
    (event,) = shim.spooled()
    assert event.header["env"] == ALLOWED
    assert b"secret" not in event.content


def test_odd_variables_leave_the_header_readable(shim):
    shim.fire(SMALL, env={"TMUX": "\x01" * 100_000, "AI_AGENT": os.fsdecode(b"a\xffb")})
    assert shim.spooled()[0].header["env"] == {"TMUX": "\x01" * 4096, "AI_AGENT": "a\ufffdb"}


@pytest.mark.parametrize(
    ("variable", "argument", "pid"),
    [("41", "42", 41), (None, "42", 42), ("4x", "42", 42), ("", "-1", None), ("9" * 30, "", None)],
)
def test_the_pid_comes_from_the_client_or_else_the_shell(shim, variable, argument, pid):
    shim.fire(SMALL, argument, env={} if variable is None else {"CLAUDE_PID": variable})
    assert shim.spooled()[0].header["pid"] == pid


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_start_time_survives_a_misleading_process_name(shim, sandbox):
    rename = "open('/proc/self/comm', 'w').write('a) b (c'); print(flush=True); input()"
    client = sandbox.spawn([sys.executable, "-ISc", rename], stdin=-1, stdout=-1)
    client.stdout.readline()
    shim.fire(SMALL, client.pid)
    fields = Path(f"/proc/{client.pid}/stat").read_text().replace("a) b (c", "").split()
    assert shim.spooled()[0].header["pid_start"] == int(fields[21])


def test_a_small_event_is_sent_whole_and_a_large_one_by_id(shim):
    with FakeDaemon(shim.home) as daemon:
        shim.fire(SMALL)
        shim.fire(LARGE)
    small, large = shim.spooled()
    assert large.stdin == LARGE
    by_id = f"/v1/events/{large.header['id']}"
    assert daemon.requests == [("/v1/events", small.content), (by_id, b"")]


@pytest.mark.slow
@pytest.mark.parametrize("daemon", ["absent", "killed", "frozen", "frozen with a full backlog"])
def test_it_is_silent_and_loses_nothing_whatever_the_daemon_does(shim, daemon):
    with ExitStack() as stack:
        if daemon != "absent":
            listener = stack.enter_context(listen(shim.home, 0 if "full" in daemon else 128))
        if daemon == "killed":
            listener.close()
        for stdin in (*SILENT, b"", LARGE):
            shim.fire(stdin)
    assert [event.stdin for event in shim.spooled()] == [*SILENT, LARGE]


def test_a_whole_payload_does_not_wait_for_stdin_to_close(shim):
    child = shim.start()
    os.write(child.stdin.fileno(), SMALL)
    shim.ends_silently(child)
    assert [event.stdin for event in shim.spooled()] == [SMALL]


@pytest.mark.slow
def test_it_gives_up_on_stdin_that_is_silent_or_unfinished_or_endless(shim):
    with open("/dev/zero", "rb") as zeros:
        silent, unfinished, endless = shim.start(), shim.start(), shim.start(stdin=zeros)
    os.write(unfinished.stdin.fileno(), SMALL[:50])
    for child in (silent, unfinished, endless):
        shim.ends_silently(child)
    kept = sorted((event.stdin, event.header.get("cut")) for event in shim.spooled())
    assert kept == [(bytes(64 << 10), True), (SMALL[:50], None)]


@pytest.mark.slow
def test_pieces_are_joined_even_where_one_looks_finished(shim):
    pieces = [b'{"a":{"b":1}', b',"c":"}\\"}', b'\\\\","d":[]}']
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.setblocking(False)
        child = shim.start(stdin=theirs)
        for piece in pieces:
            time.sleep(0.2)
            ours.sendall(piece)
    shim.ends_silently(child)
    assert [event.stdin for event in shim.spooled()] == [b"".join(pieces)]


def test_a_cancelled_hook_still_records_its_event(shim):
    child = shim.start()
    # More than a pipe holds, so once this returns the shim is reading.
    child.stdin.write(LARGE[:-10])
    child.stdin.flush()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE):
        child.send_signal(number)
    assert child.communicate(LARGE[-10:], timeout=60) == (b"", b"")
    assert child.returncode == 0
    assert [event.stdin for event in shim.spooled()] == [LARGE]


def test_closed_descriptors_are_no_error(shim):
    shim.fire(b"", prefix=["sh", "-c", 'exec "$0" <&-'])
    shim.fire(SMALL, prefix=["sh", "-c", 'exec "$0" >&- 2>&-'])
    assert [event.stdin for event in shim.spooled()] == [SMALL]


def test_a_missing_spool_is_made_again_and_stays_private(shim):
    shim.home.spool.rmdir()
    shim.fire(SMALL, umask=0)
    (file,) = shim.home.spool.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]


def test_concurrent_events_get_their_own_ids(shim):
    children = [shim.start() for _ in range(12)]
    for number, child in enumerate(children):
        child.stdin.write(payload(n=number))
        child.stdin.close()
    for child in children:
        shim.ends_silently(child)
    assert {event.stdin for event in shim.spooled()} == {payload(n=n) for n in range(12)}


def test_a_replayed_hook_records_nothing(shim):
    shim.fire(LARGE, env={"HOOKWATCH_REPLAY": "1"})
    assert shim.spooled() == []


def test_it_finds_its_home_through_a_relative_link(shim, sandbox):
    (sandbox.project / "link").symlink_to(shim.home.shim)
    shim.fire(SMALL, prefix=["sh", "-c", "exec ./link"], cwd=sandbox.project)
    assert len(shim.spooled()) == 1


@pytest.mark.parametrize("length", [103, 104, 300])
def test_it_agrees_with_the_daemon_on_the_socket_of_a_long_home(shim, sandbox, length):
    room = length - len(os.fsencode(f"{sandbox.root}/é//daemon.sock"))
    home = Home(sandbox.root / ("é" + "x" * (room // 2)) / ("y" * (room - room // 2)))
    assert (home.socket.parent == home.root) == (length == 103)
    with FakeDaemon(home) as daemon:
        Shim(sandbox, shim.kind, shim.program, home).fire(SMALL)
        assert wait_for(lambda: daemon.requests)
