"""Run one command hook's process, connected the way Claude Code connects it."""

from __future__ import annotations

import os
import selectors
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from hookwatch.errors import HookwatchError

KEPT_OUTPUT_BYTES = 4 << 20
MAX_OUTPUT_BYTES = 64 << 20
# After a hook exits, Claude Code waits this long for output from its background children.
_GRACE_S = 0.5
POLL_S = 0.05


@dataclass(frozen=True, slots=True)
class Output:
    # None after a timeout.
    exit_code: int | None
    stdout: str = ""
    stderr: str = ""


class TooMuchOutput(HookwatchError):
    def __init__(self) -> None:
        super().__init__(f"stopped a hook that printed over {MAX_OUTPUT_BYTES >> 20} MiB")


def run_process(
    argv: Sequence[str],
    stdin: bytes,
    folder: Path,
    variables: Mapping[str, str],
    timeout_s: float,
    cancel: threading.Event,
) -> Output:
    with ExitStack() as stack:
        # Sockets, not pipes: under Claude Code on Linux, `echo >/dev/stderr` fails for that reason.
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        for end in (*ours, *theirs):
            stack.enter_context(end)
        child = subprocess.Popen(
            argv,
            stdin=theirs[0].fileno(),
            stdout=theirs[1].fileno(),
            stderr=theirs[2].fileno(),
            cwd=folder,
            env=variables,
            start_new_session=True,
        )
        stack.callback(_kill, child)
        for end in theirs:
            end.close()
        deadline = time.monotonic() + timeout_s
        stdout, stderr = _exchange(child, ours, stdin, deadline, cancel)
        code = _wait(child, deadline, cancel)
    return Output(code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


def _exchange(
    child: subprocess.Popen[bytes],
    streams: Sequence[socket.socket],
    stdin: bytes,
    deadline: float,
    cancel: threading.Event,
) -> list[bytearray]:
    """Send stdin and collect stdout and stderr, until they close or the deadline passes."""
    unsent = memoryview(stdin)
    received = {stream: bytearray() for stream in streams[1:]}
    total = 0
    with selectors.PollSelector() as selector:
        streams[0].setblocking(False)
        selector.register(streams[0], selectors.EVENT_WRITE, streams[0])
        for stream in received:
            selector.register(stream, selectors.EVENT_READ, stream)
        while selector.get_map() and not cancel.is_set():
            if child.poll() is not None:
                deadline = min(deadline, time.monotonic() + _GRACE_S)
            if (left := deadline - time.monotonic()) <= 0:
                break
            for key, _ in selector.select(min(left, POLL_S)):
                stream, more = key.data, False
                # A hook may exit without reading its input.
                with suppress(ConnectionError):
                    if stream in received:
                        chunk = stream.recv(1 << 16)
                        received[stream] += chunk[: KEPT_OUTPUT_BYTES - len(received[stream])]
                        total, more = total + len(chunk), bool(chunk)
                    else:
                        unsent = unsent[stream.send(unsent) :]
                        more = bool(unsent)
                if not more:
                    selector.unregister(stream)
                    stream.close()
            if total > MAX_OUTPUT_BYTES:
                raise TooMuchOutput
    return list(received.values())


def _wait(child: subprocess.Popen[bytes], deadline: float, cancel: threading.Event) -> int | None:
    """The exit code as a shell gives it, or None if the hook still runs at the deadline."""
    # `Popen.wait` would start with a 1 ms sleep, which is as long as a small hook takes.
    pause = 0.000_05
    while (code := child.poll()) is None:
        if cancel.is_set() or time.monotonic() > deadline:
            return None
        time.sleep(pause)
        pause = min(pause * 2, POLL_S)
    return code if code >= 0 else 128 - code


def _kill(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
