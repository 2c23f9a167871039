"""hookwatch's Python API. Start with `hookwatch.connect()`."""

from hookwatch.client import Client, connect
from hookwatch.errors import DaemonUnavailable, HookwatchError, QueryError
from hookwatch.version import __version__

__all__ = ["Client", "DaemonUnavailable", "HookwatchError", "QueryError", "__version__", "connect"]
