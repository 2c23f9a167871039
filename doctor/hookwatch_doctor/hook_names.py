"""Use today's settings to name the hook behind a run or a wait that was recorded with no name."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import orjson

from hookwatch.claude.contracts import CONTRACTS
from hookwatch.client import Client
from hookwatch.reports.hooks import HookQueries
from hookwatch_doctor.settings.discovery import discover
from hookwatch_doctor.settings.selection import choose_hooks
from hookwatch_doctor.settings.setup import Setup


@dataclass(frozen=True, slots=True)
class Clues:
    """The `clues` column of hook_time.sql."""

    folder: str | None
    event: str | None
    tool_name: str | None
    in_background: bool
    is_http: bool
    # Hooks that have their own run on the same event.
    ruled_out: list[str] | None


def with_names(client: Client, queries: HookQueries) -> HookQueries:
    if client.home is None:
        # The daemon, and so the settings, may be on another machine.
        return queries
    setup_of = cache(discover)
    candidates = {}
    for (text,) in client.sql(queries.clues()):
        clues = Clues(**orjson.loads(text))
        if clues.folder and clues.event in CONTRACTS and os.path.isdir(clues.folder):
            candidates[text] = _candidates(setup_of(Path(clues.folder)), clues)
    return replace(queries, candidates=candidates)


def _candidates(setup: Setup, clues: Clues) -> list[str]:
    """Every hook that may have run. The call's input is not among the clues, so `if` may match."""
    choices = choose_hooks(setup, clues.event or "", {"tool_name": clues.tool_name})
    return sorted(
        {
            choice.hook.text
            for choice in choices
            if choice.runs is not False
            and choice.hook.in_background == clues.in_background
            and (choice.hook.type == "http" or not clues.is_http)
            and not any(map(choice.hook.is_recorded_as, clues.ruled_out or ()))
        }
    )
