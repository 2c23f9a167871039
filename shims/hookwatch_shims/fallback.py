"""shim.c in Python, for machines without a compiler. See the comments in the C files.

It is copied out of the package and may be run by any Python from 3.8, so it uses the standard
library alone. `_socket` and `_signal` are quicker to import than `socket` and `signal`.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket
import os
import select
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_PAYLOAD = 64 << 20
TRUNCATED_SIZE = 64 << 10
MAX_INLINE = 7 << 10
MAX_VARIABLE = 4096
MAX_SOCKET_PATH = 103
BLOCK = 4096
MAX_SPOOL_BLOCKS = 2 << 20
DISK_RESERVE = 256 << 20
MAX_RESERVE_BLOCKS = 4096
STDIN_S = 3.0
STDIN_PAUSE_S = 0.02
UNSPOOLED_S = 0.2
# A Stop may take 250 ms in all. This is less than in C, because Python takes time to start.
STOP_S = 0.16
HEARTBEAT_S = 2.0
START_INTERVAL_S = 5

VARIABLES = (
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP",
    "AI_AGENT",
    "TMUX",
    "TMUX_PANE",
    "HOOKWATCH_ASK",
    "GEMINI_SESSION_ID",
    "GROK_HOOK_EVENT",
    "DEVIN_PROJECT_DIR",
)
STOPS = ("Stop", "SubagentStop", "UserPromptSubmit")
HELD = (*STOPS, "PermissionRequest")
TERMINATING = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), *b'"\\')}


class RawEvent:
    def __init__(self, event_id: str, header: bytes, payload: bytearray, truncated: bool) -> None:
        self.id = event_id
        self.header = header
        self.payload = payload
        self.truncated = truncated
        self.size = len(header) + len(payload)

    def write(self, fd: int, deadline: float, head: bytes = b"") -> bool:
        head += self.header
        if self.size <= MAX_INLINE:
            return write_all(fd, head + self.payload, deadline)
        return write_all(fd, head, deadline) and write_all(fd, self.payload, deadline)


def seconds_until(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())


def readable(fd: int, wait_s: float) -> bool:
    return bool(select.select([fd], [], [], wait_s)[0])


def write_all(fd: int, data: "bytes | bytearray", deadline: float) -> bool:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            if (
                not seconds_until(deadline)
                or not select.select([], [fd], [], seconds_until(deadline))[1]
            ):
                return False
        except OSError:
            return False
    return True


def attempt(action: "Callable[..., object]", *arguments: object) -> bool:
    try:
        action(*arguments)
    except OSError:
        return False
    return True


def event_name(payload: bytearray) -> "str | None":
    """None until the payload is a whole JSON object."""
    if not payload[-64:].rstrip().endswith(b"}"):
        return None
    import json

    try:
        return str(json.loads(payload.decode("utf-8-sig", "replace")).get("hook_event_name"))
    except (ValueError, RecursionError, MemoryError):
        return None


def read_payload(deadline: float) -> "tuple[bytearray, bool]":
    payload, truncated = bytearray(), False
    while not truncated or seconds_until(deadline):
        if not readable(0, STDIN_PAUSE_S if seconds_until(deadline) else 0):
            if not truncated and event_name(payload) is not None:
                break
            if not readable(0, seconds_until(deadline)):
                break
        try:
            piece = os.read(0, 64 << 10)
            if not piece:
                break
            payload += piece
        except BlockingIOError:
            continue
        except OSError:
            break
        except MemoryError:
            truncated = True
        truncated = truncated or len(payload) > MAX_PAYLOAD
        if truncated:
            del payload[TRUNCATED_SIZE:]
    return payload, truncated


def json_string(text: str) -> str:
    kept = os.fsencode(text)[:MAX_VARIABLE].decode(errors="replace")
    return f'"{kept.translate(ESCAPES)}"'


def parse_pid(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 9 else 0


def process_start(pid: int) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as status:
            return int(status.read().rpartition(b")")[2].split()[19])
    except (OSError, IndexError, ValueError):
        return 0


def read_id(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(63).partition(b"\n")[0])
    except OSError:
        return ""


def this_machine() -> "tuple[str, str, int]":
    """The machine's id, the boot's id and the pid namespace, as in machine.h."""
    if sys.platform == "darwin":
        import ctypes

        libc, size = ctypes.CDLL(None), ctypes.c_size_t(63)
        host, boot = ctypes.create_string_buffer(16), ctypes.create_string_buffer(64)
        failed = libc.gethostuuid(host, (ctypes.c_long * 2)(1, 0))
        libc.sysctlbyname(b"kern.bootsessionuuid", boot, ctypes.byref(size), None, None)
        return "" if failed else host.raw.hex(), boot.value.decode(), 0
    try:
        namespace = os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        namespace = 0
    machine_id = read_id("/etc/machine-id") or read_id("/var/lib/dbus/machine-id")
    return machine_id, read_id("/proc/sys/kernel/random/boot_id"), namespace


def header(
    event_id: str, uptime_us: int, truncated: bool, parent: str = "", client: str = ""
) -> bytes:
    ppid = parse_pid(parent)
    pid = parse_pid(os.environ.get("CLAUDE_PID", "")) or ppid
    caller = f'"client":{json_string(client)},' if client else ""
    if ppid not in (0, pid):  # Another client may have inherited CLAUDE_PID.
        caller += f'"ppid":{ppid},"ppid_start":{process_start(ppid) or "null"},'
    variables = ",".join(
        f'"{name}":{json_string(os.environ[name])}' for name in VARIABLES if name in os.environ
    )
    machine_id, boot_id, namespace = this_machine()
    mark = ',"cut":true' if truncated else ""
    return (
        f'{{"v":1,"id":"{event_id}","host":{json_string(os.uname().nodename)},'
        f'"machine_id":{json_string(machine_id)},"boot_id":{json_string(boot_id)},'
        f'"pid_namespace":{namespace or "null"},"uptime_us":{uptime_us},'
        f'"pid":{pid or "null"},"pid_start":{process_start(pid) or "null"},'
        f'{caller}"env":{{{variables}}}{mark}}}\n'
    ).encode()


def count(counter: str, amount: int) -> None:
    with open(counter, "ab", buffering=0) as marks:
        if not attempt(marks.write, bytes(amount)):
            marks.truncate(marks.tell() + amount)


def disk_has_room(fd: int, size: int, use_reserve: bool) -> bool:
    disk = os.fstatvfs(fd)
    spare = min(disk.f_blocks * disk.f_frsize // 20, DISK_RESERVE) // (16 if use_reserve else 1)
    return not disk.f_blocks or disk.f_bavail * disk.f_frsize >= spare + size


def spool(event: RawEvent, use_reserve: bool = False) -> bool:
    temporary = f"spool/{event.id}.tmp"
    attempt(os.mkdir, "spool")
    try:
        with open(temporary, "xb", buffering=0) as file:
            fd = file.fileno()
            written = disk_has_room(fd, event.size, use_reserve) and event.write(fd, 0)
        if written:
            os.rename(temporary, f"spool/{event.id}")
            return True
    except OSError:
        pass
    attempt(os.unlink, temporary)
    return False


def blocks_waiting() -> int:
    try:
        blocks = os.stat("spool.waiting").st_size
        if blocks < MAX_SPOOL_BLOCKS or os.path.exists("spool"):
            return blocks
        os.unlink("spool.waiting")
    except OSError:
        pass
    return 0


def connect_daemon(home: bytes) -> int:
    path = home + b"/daemon.sock"
    if len(path) > MAX_SOCKET_PATH:
        folder = f"/tmp/hookwatch-{os.getuid()}"
        found = os.lstat(folder)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(folder)
        digest = 0xCBF29CE484222325
        for byte in home:
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
        path = f"{folder}/{digest:016x}.sock".encode()
    daemon = _socket.socket(_socket.AF_UNIX)
    daemon.setblocking(False)
    daemon.connect(path)
    return daemon.detach()


def send_event(fd: int, event: RawEvent, spooled: bool, route: str, deadline: float) -> bool:
    if spooled and event.size > MAX_INLINE:
        return write_all(fd, f"POST /v1/{route}/{event.id} HTTP/1.0\r\n\r\n".encode(), deadline)
    head = f"POST /v1/{route} HTTP/1.0\r\nContent-Length: {event.size}\r\n\r\n"
    return event.write(fd, deadline, head.encode())


def claim_start() -> bool:
    import fcntl

    with open("daemon.attempt", "ab") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX | fcntl.LOCK_NB)
        last = os.fstat(stamp.fileno())
        if last.st_size and abs(time.time() - last.st_mtime) < START_INTERVAL_S:
            return False
        stamp.truncate(1)
        os.utime(stamp.fileno())
        return True


def daemon_exists() -> bool:
    try:
        with open("daemon.lock", "rb") as lock:
            return not attempt(os.lockf, lock.fileno(), os.F_TEST, 0)
    except OSError:
        return False


def start_daemon() -> None:
    if os.path.exists("daemon.stopped") or daemon_exists():
        return
    with open("daemon.launch", "rb") as launch:
        command, _, variables = launch.read().partition(b"\0\0")
    if not claim_start() or os.fork():
        return
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for fd in range(3):
        os.dup2(null, fd)
    os.closerange(3, 65536)
    os.chdir("/")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, set())
    arguments = command.split(b"\0")
    pairs = (entry.partition(b"=") for entry in variables.split(b"\0") if entry)
    os.execve(arguments[0], arguments, {name: value for name, _, value in pairs})


def stdout_is_closed() -> bool:
    stdout = select.poll()
    stdout.register(1, select.POLLOUT)
    return any(events & ~select.POLLOUT for _, events in stdout.poll(0))


def relay_answer(fd: int, stop_deadline: "float | None") -> None:
    for number in TERMINATING:
        signal.signal(number, lambda *_: os._exit(0))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, TERMINATING)
    watched = select.poll()
    watched.register(fd, select.POLLIN)
    watched.register(1, 0)
    answer = bytearray()
    while len(answer) < 2 * MAX_PAYLOAD:
        wait_s = HEARTBEAT_S if stop_deadline is None else seconds_until(stop_deadline)
        if not watched.poll(wait_s * 1000) or stdout_is_closed():
            return
        piece = os.read(fd, 1 << 20)
        answer += piece
        if piece.endswith(b"\n") and b"\r\n\r\n" in answer:
            if answer[8:12] != b" 200":
                return
            line = answer.partition(b"\r\n\r\n")[2].lstrip(b"\n").partition(b"\n")[0]
            if line.startswith(b"{"):
                write_all(1, line + b"\n", time.monotonic() + HEARTBEAT_S)
            if line:
                return
        if not piece or not wait_s:
            return


def held_event(event: RawEvent) -> "str | None":
    # A text search first, so that most events don't have to import json.
    if event.truncated or not os.path.exists("control"):
        return None
    if not any(f'"{name}"'.encode() in event.payload for name in HELD):
        return None
    name = event_name(event.payload)
    # A Stop hook with asyncRewake continues its loop through such a prompt.
    if name == "UserPromptSubmit" and b'"<task-notification>' not in event.payload:
        return None
    return name if name in HELD else None


def deliver(event: RawEvent, home: bytes, started: float) -> None:
    waiting = blocks_waiting()
    spooled = waiting < MAX_SPOOL_BLOCKS and spool(event)
    held = held_event(event)
    try:
        fd = connect_daemon(home)
    except OSError:
        blocks = event.size // BLOCK + 1
        if spooled or (waiting + blocks <= MAX_RESERVE_BLOCKS and spool(event, use_reserve=True)):
            attempt(count, "spool.waiting", blocks)
        else:
            attempt(count, "spool.refused", 1)
        start_daemon()
        return
    if waiting:
        attempt(os.unlink, "spool.waiting")
        spooled = spooled or spool(event)
    deadline = 0 if spooled else time.monotonic() + UNSPOOLED_S + (event.size >> 15) / 1000
    if held:
        deadline = started + STOP_S if held in STOPS else time.monotonic() + HEARTBEAT_S
    if not send_event(fd, event, spooled, "holds" if held else "events", deadline):
        if not spooled:
            count("spool.refused", 1)
    elif held:
        relay_answer(fd, deadline if held in STOPS else None)
    elif not spooled:
        readable(fd, seconds_until(deadline))


def main() -> None:
    event_id = f"{time.time_ns():016x}{os.getpid():08x}"
    uptime_us = time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) // 1000
    started = time.monotonic()
    # Python itself ignores SIGPIPE and SIGXFSZ.
    signal.pthread_sigmask(signal.SIG_BLOCK, TERMINATING)
    os.umask(0o077)
    payload, truncated = read_payload(started + STDIN_S)
    if payload and "HOOKWATCH_REPLAY" not in os.environ:
        home = os.path.dirname(os.path.dirname(os.path.realpath(sys.argv[0])))
        os.chdir(home)
        head = header(event_id, uptime_us, truncated, *sys.argv[1:3])
        event = RawEvent(event_id, head, payload, truncated)
        deliver(event, os.fsencode(home), started)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)
