"""The current config, reloaded whenever its file changes."""

from __future__ import annotations

import time

from hookwatch.home.config import Config, ConfigError, load_config
from hookwatch.home.paths import Home
from hookwatch.live import Problem
from hookwatch_daemon.problems import Problems

SETTLE_S = 0.2


class Settings:
    def __init__(self, home: Home, problems: Problems) -> None:
        self.home = home
        self._problems = problems
        self._stamp: tuple[int, ...] | None = None
        # The last valid config. While the file is invalid, recording is paused.
        self.config = Config()
        self.valid = False

    def has_changed(self) -> bool:
        return self._read_stamp() != self._stamp

    def refresh(self) -> None:
        stamp = self._read_stamp()
        if stamp == self._stamp and self.valid:
            return
        # Wait until the file stops changing. While an editor saves it, it is briefly missing or
        # empty, and loading that would record excluded projects.
        while self._stamp is not None and stamp != self._stamp:
            self._stamp = stamp
            time.sleep(SETTLE_S)
            stamp = self._read_stamp()
        self._stamp = stamp
        try:
            self.config, self.valid = load_config(self.home), True
        except ConfigError as error:
            self.valid = False
            fix = "Fix the file. Until then events wait in the spool, and nothing is recorded."
            self._problems.report(Problem("config", "error", str(error), fix))
        else:
            self._problems.clear("config")

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            found = self.home.config.stat()
        except OSError as error:
            return (error.errno or 0, self.home.config.is_symlink())
        return found.st_ino, found.st_size, found.st_ctime_ns
