"""Build the daemon's status and health reports."""

from __future__ import annotations

import os
import socket
from contextlib import suppress

from hookwatch.home.build import current_build
from hookwatch.live import Health, Status
from hookwatch.output.text import printable
from hookwatch.version import __version__
from hookwatch_daemon.services import Services


def status(services: Services) -> Status:
    live = services.live
    rows = live.rows
    return Status(
        rows.sessions,
        rows.pending,
        rows.loops,
        health(services),
        live.answerable,
        live.breaking,
        rows.flagged_loops,
        reachable=[row.session_id for row in rows.sessions if row.session_id in live.reachable],
        limits=live.limits,
    )


def health(services: Services) -> Health:
    home, recorder = services.home, services.recorder
    refused = dict(recorder.refused)
    with suppress(OSError):
        refused["spool size"] = home.refusals.stat().st_size
    refused["memory"] = recorder.queue.dropped + services.lost_events.by_earlier_daemons()
    return Health(
        version=__version__,
        pid=os.getpid(),
        host=socket.gethostname(),
        home=printable(str(home.root)),
        socket=printable(str(home.socket)),
        started_at=services.started_at,
        control=home.control_switch.exists(),
        backlog=len(recorder.queue),
        refused={limit: count for limit, count in refused.items() if count},
        problems=services.problems.current(),
        build_time=current_build().time,
    )
