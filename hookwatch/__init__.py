"""hookwatch's Python API. Start with `hookwatch.connect()`."""

from hookwatch.client import Client, Stream, connect
from hookwatch.errors import DaemonUnavailable, HookwatchError, QueryError
from hookwatch.events import Event
from hookwatch.live import (
    DamagedLine,
    Decision,
    Delivery,
    Health,
    ImportProgress,
    LimitUse,
    Problem,
    Prompt,
    Spender,
    Status,
)
from hookwatch.protocol.columns import Column
from hookwatch.result import Record, Result
from hookwatch.rows import Permission, Session, StopLoop
from hookwatch.version import __version__

__all__ = [
    "Client",
    "Column",
    "DaemonUnavailable",
    "DamagedLine",
    "Decision",
    "Delivery",
    "Event",
    "Health",
    "HookwatchError",
    "ImportProgress",
    "LimitUse",
    "Permission",
    "Problem",
    "Prompt",
    "QueryError",
    "Record",
    "Result",
    "Session",
    "Spender",
    "Status",
    "StopLoop",
    "Stream",
    "__version__",
    "connect",
]
