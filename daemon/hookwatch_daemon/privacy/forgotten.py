"""The sessions and projects that were erased, known by their hashes alone."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass(frozen=True, slots=True)
class Forgotten:
    """Each maps a digest to the Unix time up to which nothing may be recorded."""

    sessions: Mapping[str, float] = field(default_factory=dict)
    projects: Mapping[str, float] = field(default_factory=dict)


def digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]


def load_forgotten(cursor: DuckDBPyConnection) -> Forgotten:
    found: dict[str, dict[str, float]] = {"session": {}, "project": {}}
    rows = cursor.execute("SELECT kind, digest, epoch(until) FROM internal.forgotten").fetchall()
    for kind, name, until in rows:
        found[kind][name] = max(math.inf if until is None else until, found[kind].get(name, 0))
    return Forgotten(found["session"], found["project"])
