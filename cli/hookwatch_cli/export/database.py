"""Save a consistent copy of the database, for tools that can't open the live file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import duckdb

from hookwatch.client import Client
from hookwatch.errors import HookwatchError
from hookwatch_cli.export.download import Download
from hookwatch_cli.export.lock import locked


def export_database(client: Client, target: Path, tables: Sequence[str]) -> None:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.part")
    with locked(draft) as file:
        try:
            _check_replaceable(target)
            file.truncate()
            with Download(client, {"format": "duckdb", "tables": tables}) as download:
                for part in download:
                    download.save(part, file)
            os.fsync(file.fileno())
        except BaseException:
            draft.unlink()
            raise
        draft.replace(target)


def _check_replaceable(target: Path) -> None:
    log = target.with_name(f"{target.name}.wal")
    if log.exists():
        # DuckDB would replay it into the new file.
        raise HookwatchError(f"{target} is in use or has unsaved changes in {log.name}")
    if not target.exists() or (target.is_file() and not target.stat().st_size):
        return
    refusal = f"{target} is not a copy that hookwatch made; remove it or choose another name"
    if not target.is_file():
        raise HookwatchError(refusal)
    try:
        settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(target.absolute(), read_only=True, config=dict(settings)) as copy:
            copy.execute("SELECT copied_at FROM internal.export LIMIT 0")
    except duckdb.Error as error:
        if "lock" in str(error).split(f'"{target.absolute()}"')[0]:
            refusal = f"{target} is open in another program; close it or choose another name"
        raise HookwatchError(refusal) from None
