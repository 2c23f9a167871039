"""The daemon's live state as the API returns it: status, health, prompts and import progress."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from hookwatch.rows import LimitPeriod, Permission, Session, StopLoop


@dataclass(slots=True)
class Problem:
    """Something wrong with hookwatch itself. An error means that events aren't being stored."""

    key: str
    severity: Literal["error", "warning"]
    message: str
    fix: str

    @property
    def with_fix(self) -> str:
        stop = "" if self.message.endswith((".", "?")) else "."
        return f"{self.message}{stop} {self.fix}"


@dataclass(slots=True)
class Health:
    version: str
    pid: int
    host: str
    home: str
    socket: str
    started_at: datetime
    control: bool
    backlog: int
    refused: dict[str, int]
    problems: list[Problem]
    # When the daemon's code was installed, in milliseconds since 1970.
    build_time: int = 0


@dataclass(slots=True)
class Spender:
    session_id: str
    title: str | None
    project: str | None
    # At API prices. The plan's own weighting of tokens isn't known.
    cost_usd: float


@dataclass(slots=True)
class LimitUse:
    """The latest reading of one of a subscription's limits."""

    period: LimitPeriod
    used_percent: float
    resets_at: datetime | None
    read_at: datetime
    # When the present pace uses it up. None if that is not before the reset.
    runs_out_at: datetime | None
    # The sessions that spent the most in this period, largest first.
    spenders: list[Spender]


@dataclass(slots=True)
class Status:
    sessions: list[Session]
    pending: list[Permission]
    loops: list[StopLoop]
    daemon: Health
    # Ids of the rows in `pending` that hookwatch can answer.
    answerable: list[str] = field(default_factory=list)
    # Ids of the rows in `loops` that hookwatch will end at their next Stop.
    breaking: list[str] = field(default_factory=list)
    # Loops that were capped or broken, so never passed their hook, until the user has seen them.
    flagged_loops: list[StopLoop] = field(default_factory=list)
    # Ids of the rows in `sessions` whose mod is listening, so that `Client.send` can reach them.
    reachable: list[str] = field(default_factory=list)
    limits: list[LimitUse] = field(default_factory=list)


@dataclass(slots=True)
class Delivery:
    """`queued` means that a busy session has the prompt, but has not taken it yet."""

    session_id: str
    state: Literal["delivered", "queued"]


@dataclass(slots=True)
class Prompt:
    """A pending permission request in full. Secrets are not masked while it can be answered."""

    permission: Permission
    input: Any
    suggestions: list[Any]
    answerable: bool
    why_not: str | None


@dataclass(slots=True)
class Decision:
    behavior: Literal["allow", "deny"]
    message: str | None = None
    # Index into the prompt's suggestions, for "allow always".
    suggestion: int | None = None
    # For AskUserQuestion: each question's text, mapped to its answer.
    answers: dict[str, str] | None = None
    # For a plan: the permission mode to continue in, such as `acceptEdits`.
    mode: str | None = None


@dataclass(slots=True)
class DamagedLine:
    file: str
    line: int
    fault: str


@dataclass(slots=True)
class ImportProgress:
    total_bytes: int = 0
    done_bytes: int = 0
    files: int = 0
    unchanged_files: int = 0
    sessions: int = 0
    events: int = 0
    damaged_lines: int = 0
    # The first few only; the `damaged_lines` table has them all.
    damaged: list[DamagedLine] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    finished: bool = False
