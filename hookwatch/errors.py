"""Errors whose message is written for the user."""


class HookwatchError(Exception):
    """The command line prints it without a traceback and exits 1."""


class DaemonUnavailable(HookwatchError):
    """The daemon isn't running, can't start, or went away mid-answer."""


class QueryError(HookwatchError):
    """A query was refused, cancelled or failed in DuckDB."""
