"""hookwatch's Python API. Start with `hookwatch.connect()`."""

from hookwatch.client import Client, Stream, connect
from hookwatch.errors import DaemonUnavailable, HookwatchError, QueryError
from hookwatch.events import Event
from hookwatch.live import DamagedLine, Decision, Health, ImportProgress, Problem, Prompt, Status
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
    "Event",
    "Health",
    "HookwatchError",
    "ImportProgress",
    "Permission",
    "Problem",
    "Prompt",
    "QueryError",
    "Record",
    "Result",
    "Session",
    "Status",
    "StopLoop",
    "Stream",
    "__version__",
    "connect",
]
