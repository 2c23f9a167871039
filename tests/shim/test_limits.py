"""Limits on the payload and the spool, and a disk that takes nothing."""

import os
import resource
import shutil
import subprocess

import pytest

from tests.support.shims import TOOL_PATH, FakeDaemon, Spooled, listen, payload

MAX_PAYLOAD = 64 << 20
KEPT = 64 << 10
MAX_SPOOL_BLOCKS = 2 << 20


def capped(**limits):
    def apply():
        for name, limit in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))

    return {"preexec_fn": apply}


def feed(shim, size, **options):
    """Unlike `communicate`, this raises if the shim breaks the pipe."""
    child = shim.start(**options)
    child.stdin.write(b"x" * size)
    child.stdin.close()
    shim.ends_silently(child)


@pytest.mark.slow
def test_a_payload_is_whole_up_to_the_limit_and_cut_past_it(shim):
    feed(shim, MAX_PAYLOAD)
    feed(shim, MAX_PAYLOAD + 1)
    kept = [(len(event.stdin), event.header.get("cut")) for event in shim.spooled()]
    assert kept == [(MAX_PAYLOAD, None), (KEPT, True)]


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "size"), [(200 << 20, 220 << 20), (56 << 20, 60 << 20)])
def test_a_huge_payload_is_drained_under_caps_on_memory_and_time(shim, memory, size):
    if shim.kind == "sanitized" or os.uname().sysname != "Linux":
        pytest.skip("the address space can't be capped here")
    feed(shim, size, **capped(AS=memory, CPU=5))
    assert [(len(event.stdin), event.header["cut"]) for event in shim.spooled()] == [(KEPT, True)]


def fill_spool(shim, blocks_left=0):
    with (shim.home.root / "spool.waiting").open("wb") as tally:
        tally.truncate(MAX_SPOOL_BLOCKS - blocks_left)


def test_a_full_spool_refuses_and_counts_until_a_daemon_listens(shim):
    fill_spool(shim, blocks_left=3)
    for stdin in (payload(n=1), payload(n=2, pad="x" * 5000), payload(n=3), payload(n=4)):
        shim.fire(stdin)
    assert (len(shim.spooled()), shim.refusals()) == (2, 2)
    with FakeDaemon(shim.home):
        shim.fire(payload(n=5))
    shim.fire(payload(n=6))
    assert [event.stdin for event in shim.spooled()[2:]] == [payload(n=5), payload(n=6)]
    assert shim.refusals() == 2


def test_deleting_a_full_spool_makes_room(shim):
    fill_spool(shim)
    shim.home.spool.rmdir()
    shim.fire(payload())
    assert (len(shim.spooled()), shim.refusals()) == (1, 0)


def test_a_failed_write_leaves_no_draft_and_is_counted(shim):
    shim.fire(payload(pad="x" * 5000), **capped(FSIZE=1000))
    assert (shim.spooled(), shim.refusals()) == ([], 1)


def test_what_the_spool_cannot_take_is_sent_whole(shim):
    sent = [payload(pad="x" * 5000), payload(pad="x" * 100_000)]
    with FakeDaemon(shim.home) as daemon:
        for stdin in sent:
            shim.fire(stdin, **capped(FSIZE=1000))
    assert [Spooled.parse(body).stdin for _, body in daemon.requests] == sent
    assert (shim.spooled(), shim.refusals()) == ([], 0)


@pytest.mark.slow
def test_with_no_disk_and_a_frozen_daemon_it_still_leaves(shim):
    with listen(shim.home):
        shim.fire(payload(pad="x" * 3_000_000), **capped(FSIZE=1000))
    assert shim.refusals() == 1


@pytest.fixture
def on_small_disk(shim):
    """Run a script with the home on a 16 MB file system that only that script can see."""
    unshare = [shutil.which("unshare", path=TOOL_PATH) or "false", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    setup = 'cp "$0" "$TMPDIR/shim"; home=${0%/bin/*}; mount -t tmpfs -o size=16m none "$home"'
    enter = 'cd "$home"; mkdir bin spool; cp "$TMPDIR/shim" "$0"'

    def run(script):
        prefix = [*unshare, "sh", "-ec", f"{setup}; {enter}; {script}"]
        return shim.ask(b"", prefix=prefix, env={"PATH": os.defpath}).decode().split()

    return run


def test_a_full_disk_is_counted_in_silence(on_small_disk):
    fill = "cat /dev/zero >filler 2>/dev/null || true"
    report = "ls spool | wc -l; wc -c <spool.refused"
    assert on_small_disk(f'{fill}; echo {{}} | "$0"; echo {{}} | "$0"; {report}') == ["0", "2"]


@pytest.mark.slow
def test_the_spool_never_fills_the_disk(on_small_disk):
    fire = 'for n in $(seq 34); do head -c 500000 /dev/zero | "$0"; done'
    report = "ls spool | wc -l; wc -c <spool.refused; df -k --output=avail . | tail -1"
    spooled, refused, free_kb = map(int, on_small_disk(f"{fire}; {report}"))
    assert spooled + refused == 34
    assert spooled > 25
    assert free_kb >= 16 * 1024 // 20 // 16


@pytest.mark.parametrize(("blocks_waiting", "kept"), [(0, "1"), (4096, "0")])
def test_a_nearly_full_disk_takes_the_first_events_that_no_daemon_does(
    on_small_disk, blocks_waiting, kept
):
    fill = "cat /dev/zero >filler 2>/dev/null || truncate -s -400K filler"
    waiting = f"truncate -s {blocks_waiting} spool.waiting"
    assert on_small_disk(f'{fill}; {waiting}; echo {{}} | "$0"; ls spool | wc -l') == [kept]


def test_a_read_only_disk_is_no_error(on_small_disk):
    script = 'mount -o remount,bind,ro "$home"; echo {} | "$0"; ls -A . spool'
    assert on_small_disk(script) == [".:", "bin", "spool", "spool:"]
