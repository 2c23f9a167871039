"""Write a query's result to a file on the machine where the dashboard runs."""

from __future__ import annotations

import os
from pathlib import Path

from hookwatch.errors import HookwatchError
from hookwatch.output.formats import Batches, render
from hookwatch.protocol.columns import Column

FORMATS = {".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".md": "markdown", ".txt": "table"}


def save(name: str, columns: tuple[Column, ...], batches: Batches) -> Path:
    """The extension picks the format. No file is overwritten, and none is left half written."""
    path = Path(os.path.expanduser(name)).absolute()
    if (form := FORMATS.get(path.suffix.lower())) is None:
        raise HookwatchError(f"End the file's name in one of {', '.join(FORMATS)}.")
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise HookwatchError(f"{path} exists; choose another name.") from None
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.writelines(render(form, columns, batches))
    except BaseException:
        path.unlink()
        raise
    return path
