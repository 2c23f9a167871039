"""Derive sessions that are new to hookwatch in other processes, so that an import uses every core.

A worker runs the same reader, policy and model as the daemon, and returns a finished batch.
It exits when its stdin closes, so none outlives a killed daemon.
"""

from __future__ import annotations

import gc
import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from hookwatch.home.config import Price, Privacy
from hookwatch_daemon.model import Model, encode_signal
from hookwatch_daemon.privacy import Forgotten, Policy
from hookwatch_daemon.recording.jobs.row_transport import decode_rows, encode_rows
from hookwatch_daemon.sources.transcripts import Position, read_slice, store_position
from hookwatch_daemon.store.batch import Batch

log = logging.getLogger(__name__)

# Each takes about 80 MB, and the daemon's one writer can't keep up with more.
MAX_WORKERS = 3


@dataclass(frozen=True, slots=True)
class Rules:
    privacy: Privacy
    forgotten: Forgotten
    prices: Mapping[str, Price]


class Derived(NamedTuple):
    # Everything but the rows.
    batch: Batch
    rows: bytes


class ImportWorkers:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.count = min(MAX_WORKERS, os.cpu_count() or 1)
        self._threads = ThreadPoolExecutor(self.count, "import")
        log.info("%d import workers started", self.count)
        self._own = threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []

    def derive(self, paths: list[str]) -> Future[Batch | None]:
        """None if anything failed; the daemon reads those files itself and reports the error."""
        return self._threads.submit(self._ask, paths)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
            process.wait()

    def _ask(self, paths: list[str]) -> Batch | None:
        try:
            if not hasattr(self._own, "process"):
                command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()"]
                pipe, null = subprocess.PIPE, subprocess.DEVNULL
                self._own.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=null)
                self._processes.append(self._own.process)
                pickle.dump(self.rules, self._own.process.stdin)
            pickle.dump(paths, self._own.process.stdin)
            self._own.process.stdin.flush()
            answer: Derived | str = pickle.load(self._own.process.stdout)
        except (OSError, EOFError, pickle.PickleError) as error:
            log.info("an import worker has exited: %r", error)
            return None
        if isinstance(answer, str):
            log.warning("an import worker failed: %s", answer)
            return None
        answer.batch.change([], decode_rows(answer.rows))
        return answer.batch


def _derive(paths: list[str], policy: Policy, prices: Mapping[str, Price]) -> Derived:
    model, batch, days = Model(prices), Batch(), set[tuple[str, date]]()
    for path in paths:
        position, more = Position(), True
        while more:
            read = read_slice(path, position, policy, finished=True)
            position, more = read.position, read.more
            store_position(batch, path, read)
            for signal in read.signals:
                for new in model.absorb(signal):
                    batch.add_signal(new.session_id, new.ts, encode_signal(new))
                    days.add((new.session_id, new.ts.date()))
    batch.days = sorted(days)
    return Derived(batch, encode_rows(model.changes().added))


def serve() -> None:
    os.nice(5)
    # One garbage collection after each batch is cheaper than many during it.
    gc.disable()
    rules: Rules = pickle.load(sys.stdin.buffer)
    policy = Policy(rules.privacy, rules.forgotten)
    with suppress(EOFError):
        while True:
            paths = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps(_derive(paths, policy, rules.prices), protocol=5)
            except Exception:
                answer = pickle.dumps(traceback.format_exc(limit=-3))
            sys.stdout.buffer.write(answer)
            sys.stdout.buffer.flush()
            gc.collect(0)
