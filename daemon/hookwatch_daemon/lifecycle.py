"""Start the daemon, check its socket and lock once a second, and shut it down."""

from __future__ import annotations

import asyncio
import gc
import itertools
import logging
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from aiohttp import web

from hookwatch.errors import HookwatchError
from hookwatch.home.build import current_build
from hookwatch.home.launch import daemon_command
from hookwatch.home.lock import is_in_place
from hookwatch.home.paths import Home
from hookwatch.home.upgrade import update_installed_files
from hookwatch.output.text import count, duration
from hookwatch_daemon.api.app import create_app
from hookwatch_daemon.api.listener import Listener
from hookwatch_daemon.logs import start_logging
from hookwatch_daemon.plan_limits import keep_limits_current
from hookwatch_daemon.privacy import SecretScrub
from hookwatch_daemon.recording.database_errors import note_damaged_databases
from hookwatch_daemon.retention.timer import enforce_retention
from hookwatch_daemon.services import Services, Shutdown
from hookwatch_daemon.store.rewrite import discard_draft

log = logging.getLogger(__name__)

CHECK_INTERVAL_S = 1.0
SLOW_CHECKS_EVERY = 30
CLOCK_JUMP_S = 30
COMMIT_TIMEOUT_S = 15.0
# Bursts of shims each hold a connection for a moment.
DESCRIPTORS = 8192
# Unlike the monotonic clock on Linux, it goes on while the machine sleeps.
_STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def run(home: Home, lock: int, restarted_because: str | None) -> NoReturn:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = DESCRIPTORS if hard == resource.RLIM_INFINITY else min(DESCRIPTORS, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    # The model's many small objects live long and form few cycles.
    gc.freeze()
    gc.set_threshold(30_000, 5, 5)
    # After each system call, a thread waits this long for the GIL if another is busy, such as
    # loading a long session. At the default of 5 ms, one `status` would wait half a second.
    sys.setswitchinterval(0.0002)
    shutdown = asyncio.new_event_loop().run_until_complete(_serve(home, lock, restarted_because))
    log.info("stopped%s", f": {why}" if (why := shutdown.restart or shutdown.failure) else "")
    if shutdown.restart:
        # Keep the lock across the exec, or a shim could start another daemon in the gap.
        os.set_inheritable(lock, True)
        command = [*daemon_command(home), shutdown.restart, str(lock)]
        os.execv(command[0], command)
    if shutdown.failure:
        with suppress(OSError):
            print(shutdown.failure, file=sys.stderr, flush=True)
    # A normal exit would wait for any query that ignores its interrupt.
    os._exit(1 if shutdown.failure else 0)


async def _serve(home: Home, lock: int, restarted_because: str | None) -> Shutdown:
    services = Services(home)
    start_logging(
        home.log, lambda text: SecretScrub(services.config.privacy.patterns).text(text) or ""
    )
    log.info("hookwatch %s started, pid %d", current_build().version, os.getpid())
    if restarted_because:
        services.problems.notice("restart", f"the daemon restarted itself: {restarted_because}")
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, services.end, Shutdown())
    runner = web.AppRunner(
        create_app(services),
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=0.1,
        # A Unix socket has no use for it, and on macOS setting it fails once the peer has closed.
        tcp_keepalive=False,
    )
    await runner.setup()
    discard_draft(home.database.resolve())
    await services.recorder.start()
    # Only now: a daemon that is too old for the database has stopped above.
    try:
        update_installed_files(home)
    except (HookwatchError, OSError) as error:
        message = f"the installed shim could not be updated: {error}"
        services.problems.notice("upgrade", message, "Run `hookwatch install`.")
    assert runner.server is not None
    listener = Listener(home, runner.server)
    await listener.listen()
    checks = asyncio.create_task(_run_checks(services, listener, lock))
    retention = asyncio.create_task(enforce_retention(services))
    limits = asyncio.create_task(keep_limits_current(services))
    shutdown = await services.shutdown
    for task in (checks, retention, limits):
        task.cancel()
    await listener.stop()
    await services.recorder.stop(COMMIT_TIMEOUT_S)
    with suppress(TimeoutError):
        await asyncio.wait_for(runner.cleanup(), 2)
    # This comes last, because requests in progress may have queued more events.
    if lost := services.save_events():
        log.error("lost %s that the spool would not take", count(lost, "event"))
    return shutdown


async def _run_checks(services: Services, listener: Listener, lock: int) -> None:
    home, problems = services.home, services.problems
    offset = time.time() - time.clock_gettime(_STEADY_CLOCK)
    unsaved = 0
    for round_number in itertools.count():
        await asyncio.sleep(CHECK_INTERVAL_S)
        if not is_in_place(home, lock):
            # The home was deleted. Don't close the database: its files may be a new daemon's.
            os._exit(0)
        if unsaved or problems.blocking():
            unsaved = await asyncio.to_thread(services.save_events)
        try:
            if not listener.is_in_place():
                await listener.listen()
                problems.notice("socket", f"{home.socket} was deleted, and has been made again")
            if round_number % SLOW_CHECKS_EVERY == 0:
                await asyncio.to_thread(services.recorder.spool.adopt_abandoned_drafts)
                note_damaged_databases(home, problems)
        except (OSError, HookwatchError) as error:
            problems.notice(
                "socket", f"can't listen on {home.socket}: {error}", "Check its folder."
            )
        before, offset = offset, time.time() - time.clock_gettime(_STEADY_CLOCK)
        if abs(jump := offset - before) > CLOCK_JUMP_S:
            problems.notice(
                "clock",
                f"the clock jumped {'forward' if jump > 0 else 'back'} by {duration(abs(jump))}",
                "No event is lost. "
                + (
                    "Each running session is put back in order at its next event."
                    if jump < 0
                    else "Durations across the jump are too long by as much."
                ),
            )
