"""Open the DuckDB file, hand out connections, and classify its errors."""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from hookwatch.errors import DaemonUnavailable, HookwatchError
from hookwatch.home.paths import Home, make_private_folder
from hookwatch_daemon.store import tombstones, whole_rows
from hookwatch_daemon.store.large_values import LargeValues
from hookwatch_daemon.store.migrate import LATEST, migrate, schema_version

CATALOG = "hookwatch"
# DuckDB rewrites the last row group as it fills, and reads whole groups. Its default of 122,880
# rows of payloads makes both take seconds.
ROW_GROUP_SIZE = 8192
# A row group's text column ends in a part-filled block, which wastes much at the usual 256 KiB.
BLOCK_SIZE = 64 << 10
# Pinned, so that a newer DuckDB doesn't write a file that an older hookwatch can't open.
STORAGE_VERSION = "v2.0.0"
NEW_FILE = f"BLOCK_SIZE {BLOCK_SIZE}, STORAGE_VERSION '{STORAGE_VERSION}'"
READERS_GRACE_S = 5.0

_DAMAGE = re.compile(
    "not a valid DuckDB database|corrupt|checksum|replaying WAL|could not read (enough|all) bytes"
    "|failed to deserialize",
    re.IGNORECASE,
)


class NewerDatabase(HookwatchError):
    def __init__(self, path: Path, detail: str) -> None:
        super().__init__(
            f"{path} was written by a newer hookwatch ({detail}) and is left untouched; "
            "upgrade hookwatch. Events wait in the spool meanwhile."
        )


class DatabaseGone(Exception):
    """The open file was deleted or replaced."""


def is_locked(error: BaseException) -> bool:
    return isinstance(error, duckdb.Error) and "Could not set lock" in str(error)


class Database:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._log = Path(f"{home.database}.wal")
        self.large_values = LargeValues(home.large_values)
        self._has_functions = False
        self.readers_grace_s = READERS_GRACE_S
        self._root: DuckDBPyConnection | None = None
        self._inode: int | None = None
        self._readers: set[DuckDBPyConnection] = set()
        self._changed = threading.Condition()
        # The error for readers while the database is closed. If None, they wait for it to open.
        self._refusal: str | None = None

    @property
    def is_open(self) -> bool:
        return self._root is not None

    def open(self, memory_mb: int) -> None:
        make_private_folder(self._home.staging)
        if self._home.database.exists():
            self._refuse_newer()
        else:
            self._create()
        root = self._attach(self._home.database, f"ROW_GROUP_SIZE {ROW_GROUP_SIZE}", memory_mb)
        try:
            migrate(root)
            tombstones.synchronize(root, self._home)
            root.execute("SET allowed_directories = [?]", [f"{self._home.staging}/"])
            root.execute("SET allowed_configs = ['TimeZone', 'max_vacuum_tasks']")
            root.execute("SET enable_external_access = false")
            root.execute("SET lock_configuration = true")
        except BaseException:
            root.close()
            raise
        with self._changed:
            self._root, self._refusal, self._has_functions = root, None, False
            self._inode = self._home.database.stat().st_ino
            self._changed.notify_all()

    def close(self, refusal: str | None = None) -> bool:
        """Return False if a query ignores its interrupt, and so keeps the file open."""
        with self._changed:
            root, self._root, self._refusal = self._root, None, refusal
            self._changed.notify_all()
            deadline = time.monotonic() + self.readers_grace_s
            while self._readers and time.monotonic() < deadline:
                self.interrupt_readers()
                self._changed.wait(0.05)
            if self._readers:
                return False
        if root is not None:
            with suppress(duckdb.Error):
                root.close()
        return True

    def is_in_place(self) -> bool:
        """False once the file was deleted or replaced, after which a commit would be lost."""
        try:
            return self._home.database.stat().st_ino == self._inode
        except OSError:
            return False

    def is_damage(self, error: BaseException) -> bool:
        """Whether the file is corrupt. An "invalidated" database only needs reopening."""
        words = str(error).replace(str(self._home.root), "")
        return (
            isinstance(error, duckdb.Error) and not is_locked(error) and bool(_DAMAGE.search(words))
        )

    def set_aside(self, *, log_only: bool = False) -> None:
        """Rename the damaged files, so that the database can open without them."""
        prefix = f"damaged-{datetime.now():%Y%m%d-%H%M%S-%f}-"
        others = () if log_only else (self._home.large_values, self._home.database)
        for path in (self._log, *others):
            with suppress(FileNotFoundError):
                path.rename(path.with_name(prefix + path.name))

    @contextmanager
    def cursor(self) -> Iterator[DuckDBPyConnection]:
        """For the recorder and the writer, which are never interrupted."""
        if self._root is None:
            raise duckdb.ConnectionException("the database is closed")
        with self._root.cursor() as cursor:
            yield cursor.execute(f"USE {CATALOG}")

    @contextmanager
    def reader(self) -> Iterator[DuckDBPyConnection]:
        """A connection for one thread's queries. It waits while the database reopens."""
        with self._changed:
            self._changed.wait_for(lambda: self._root is not None or self._refusal, timeout=60)
            if self._root is None:
                raise DaemonUnavailable(self._refusal or "the database is being rewritten")
            cursor = self._root.cursor()
            self._readers.add(cursor)
        try:
            yield cursor.execute(f"USE {CATALOG}")
        finally:
            with self._changed:
                self._readers.discard(cursor)
                self._changed.notify_all()
                with suppress(duckdb.Error):
                    cursor.close()

    def prepare_whole_rows(self) -> bool:
        """Make the SQL of `whole_rows` usable. False if there are no large values to need it."""
        if not self.large_values.in_use():
            return False
        # Not at start-up: DuckDB imports numpy for this, which takes 35 MB.
        with self._changed:
            if self._root is not None and not self._has_functions:
                whole_rows.register_functions(self._root, self.large_values)
                self._has_functions = True
        return True

    def interrupt_readers(self) -> None:
        with self._changed:
            for cursor in self._readers:
                with suppress(duckdb.Error):
                    cursor.interrupt()

    def _create(self) -> None:
        # Build it elsewhere: a file left half written by a kill or a full disk would look corrupt.
        draft = self._home.staging / "new.duckdb"
        draft.unlink(missing_ok=True)
        self._attach(draft, NEW_FILE, 256).close()
        self._log.unlink(missing_ok=True)
        draft.rename(self._home.database)

    def _refuse_newer(self) -> None:
        # Read-only, because merely opening the file for writing would checkpoint it.
        try:
            with self._attach(self._home.database, "READ_ONLY", 256) as probe:
                version = schema_version(probe)
        except duckdb.IOException as error:
            if "with version number" in str(error) or "newer version" in str(error):
                raise NewerDatabase(self._home.database, "a later DuckDB format") from None
            raise
        if version > LATEST:
            raise NewerDatabase(self._home.database, f"schema {version}; this one knows {LATEST}")

    def _attach(self, file: Path, option: str, memory_mb: int) -> DuckDBPyConnection:
        connection = duckdb.connect(
            config={
                "memory_limit": f"{memory_mb}MiB",
                "storage_compatibility_version": STORAGE_VERSION,
                "threads": min(4, os.cpu_count() or 1),
                "temp_directory": str(self._home.root / "hookwatch.duckdb.tmp"),
                "max_temp_directory_size": "8GiB",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        path = str(file).replace("'", "''")
        try:
            connection.execute(f"ATTACH '{path}' AS {CATALOG} (TYPE duckdb, {option})")
            return connection.execute(f"USE {CATALOG}")
        except BaseException:
            connection.close()
            raise
