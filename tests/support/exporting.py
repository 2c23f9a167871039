"""The daemon's export and SQL routes over a database that a test edits row by row."""

import asyncio
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import duckdb
from aiohttp import web
from click.testing import CliRunner

from hookwatch.home.config import Config
from hookwatch.home.paths import Home
from hookwatch_cli.main import hookwatch
from hookwatch_daemon.api import export, sql
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.services import SERVICES
from hookwatch_daemon.store.database import Database

START = datetime(2026, 3, 1, 12, tzinfo=UTC)


def at(seconds=0, *, days=0):
    return START + timedelta(days=days, seconds=seconds)


def read(folder, table, file_format="parquet", columns="*"):
    """As a user would."""
    with duckdb.connect() as reader:
        reader.execute("SET TimeZone = 'UTC'")
        function = "read_parquet" if file_format == "parquet" else "read_json"
        query = f"SELECT {columns} FROM {function}(?) ORDER BY ALL"
        return reader.execute(query, [f"{folder}/{table}/**/*.{file_format}"]).fetchall()


class Machine:
    def __init__(self, root):
        self.home = Home(root)
        self.home.create()
        self.database = Database(self.home)
        self.database.open(256)
        app = web.Application()
        app[SERVICES] = SimpleNamespace(
            home=self.home,
            config=Config(),
            database=self.database,
            problems=Problems(lambda: None),
            recorder=SimpleNamespace(settle=lambda **_: asyncio.sleep(0)),
        )
        export.setup(app)
        sql.setup(app)
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._listen())
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    async def _listen(self):
        await self._runner.setup()
        await web.UnixSite(self._runner, str(self.home.socket)).start()

    def execute(self, query, *parameters):
        with self.database.cursor() as cursor:
            return cursor.execute(query, parameters).fetchall()

    def add(self, table, **row):
        row = {"session_id": "s", **row}
        marks = ", ".join("?" * len(row))
        self.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())

    def add_session(self, session_id="s", **row):
        defaults = {"host": "laptop", "started_at": at(), "state": "idle"}
        self.add("sessions", session_id=session_id, **defaults | row)

    def export(self, *args, env=None, code=0):
        argv = ["export", "--socket", self.home.socket, *args]
        done = CliRunner().invoke(hookwatch, list(map(str, argv)), env=env, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.database.close()
