"""A log of bounded size, with secrets masked."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from hookwatch.output.text import printable

MAX_LOG_BYTES = 1 << 20
MAX_ENTRY_CHARACTERS = 16_000


class _MaskingFormatter(logging.Formatter):
    def __init__(self, mask: Callable[[str], str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        return self._mask(printable(super().format(record)))[:MAX_ENTRY_CHARACTERS]


def start_logging(path: Path, mask: Callable[[str], str]) -> None:
    # On a full disk, don't print a traceback for every entry that can't be written.
    logging.raiseExceptions = False
    handlers: list[logging.Handler] = [
        RotatingFileHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8")
    ]
    if sys.stderr.isatty():
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(_MaskingFormatter(mask))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("hookwatch_daemon").setLevel(logging.INFO)
    logging.captureWarnings(True)
