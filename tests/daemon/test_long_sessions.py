"""A long session is loaded beside the others, and a setting doesn't load it again."""

import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import orjson
import pytest

from hookwatch.home.config import Config, Price, Privacy
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording import session_cache, transcript_follower
from hookwatch_daemon.recording.batch_writer import BatchWriter
from hookwatch_daemon.recording.event_queue import EventQueue
from hookwatch_daemon.recording.pipeline import Pipeline, RecorderContext
from hookwatch_daemon.recording.session_loader import SessionLoader
from hookwatch_daemon.retention.plans import plan_prune
from hookwatch_daemon.settings import Settings
from hookwatch_daemon.sources.spool import Spool
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.database import Database
from tests.daemon.support import append, payload, response_line, transcript_of

pytestmark = pytest.mark.slow


class Recording:
    """The recorder without its thread, so that a test decides when each step runs."""

    def __init__(self, sandbox):
        sandbox.home.create()
        self.home, self.database = sandbox.home, Database(sandbox.home)
        self.database.open(256)
        self.restart()

    def restart(self):
        """As after a kill: whatever was not committed is gone."""
        problems, spool = Problems(lambda: None), Spool(self.home.spool)
        settings = Settings(self.home, problems)
        settings.refresh()
        self.problems, self.updates = problems, []
        context = RecorderContext(
            database=self.database,
            queue=EventQueue(spool, problems),
            writer=BatchWriter(self.database, spool, problems, lambda: None),
            problems=problems,
            settings=settings,
            publish=self.updates.append,
            probes={},
            refused=Counter(),
            wake=lambda: None,
        )
        self.pipeline = Pipeline(context, Config())
        with self.database.cursor() as cursor:
            self.pipeline.follower.resume(lookups.followed_sessions(cursor))

    def step(self):
        """Returns the live rows."""
        self.pipeline.sweep(thorough=True)
        self.pipeline.publish()
        self.pipeline.commit(now=True)
        return [update.rows for update in self.updates if update.rows][-1]

    def finish_loads(self):
        while self.pipeline.sessions.loads:
            self.pipeline.sessions.finish_loads(wait_s=1)
        return self.step()

    def rows(self, query):
        with self.database.cursor() as cursor:
            return cursor.execute(query).fetchall()


@pytest.fixture
def recording(sandbox):
    recording = Recording(sandbox)
    yield recording
    recording.database.close()


@pytest.fixture
def slow_load(monkeypatch):
    """Sessions of over three events load in the background, once the returned event is set."""
    go, restore = threading.Event(), SessionLoader.restore

    def held_restore(self, *arguments):
        if threading.current_thread() is not threading.main_thread():
            go.wait(60)
        return restore(self, *arguments)

    monkeypatch.setattr(session_cache, "QUICK_LOAD_ROWS", 3)
    monkeypatch.setattr(SessionLoader, "restore", held_restore)
    yield go
    go.set()


def call(sandbox, number, events=("PreToolUse", "PostToolUse")):
    for event in events:
        sandbox.spool(payload(event, "long", tool_name="Bash", tool_use_id=f"t{number}"))


@pytest.mark.parametrize("killed", [False, True])
def test_other_sessions_go_on_while_a_long_one_loads(sandbox, recording, slow_load, killed):
    for number in range(3):
        call(sandbox, number)
    call(sandbox, 3, ["PreToolUse"])
    recording.step()
    recording.restart()

    call(sandbox, 3, ["PostToolUse"])
    call(sandbox, 4)
    sandbox.spool(payload("PermissionRequest", "short", tool_name="Bash"))
    live = recording.step()
    assert [row.session_id for row in live.sessions] == ["long", "short"]
    assert [row.session_id for row in live.pending] == ["short"]
    assert "loading" in recording.problems
    assert recording.rows("select count(*) from events") == [(11,)]

    if killed:
        recording.restart()
    slow_load.set()
    recording.finish_loads()
    assert "loading" not in recording.problems
    calls = "select tool_use_id, outcome from tool_calls order by 1"
    assert recording.rows(calls) == [(f"t{number}", "ok") for number in range(5)]
    assert recording.rows("select count(*) from sessions") == [(2,)]


def test_prune_keeps_an_old_session_that_is_resumed_and_still_loading(
    sandbox, recording, slow_load
):
    long_ago = time.time_ns() - 100 * 86400 * 10**9
    for session in ("resumed", "old"):
        for number, event in enumerate(("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")):
            sandbox.spool(payload(event, session), time_ns=long_ago + number * 10**9)
    recording.step()
    recording.restart()

    sandbox.spool(payload("SessionStart", "resumed", source="resume"))
    recording.step()
    assert recording.pipeline.sessions.is_loading("resumed")
    with recording.database.cursor() as cursor:
        plan = plan_prune(cursor, datetime.now(UTC) - timedelta(days=90))
    assert plan.removal.sessions == ["old"]


def test_a_setting_loads_no_session_again(sandbox, recording, monkeypatch):
    path = transcript_of(sandbox, "long")
    sandbox.spool(payload("UserPromptSubmit", "long", transcript_path=str(path)))
    recording.step()
    monkeypatch.delattr(SessionLoader, "fetch")

    prices = {"claude-sonnet-4-6": Price(0, 2, 0, 0, 0)}
    recording.pipeline.configure(Config(privacy=Privacy(metadata_only=True), prices=prices))
    append(path, response_line(1, "long", output=1_000_000))
    recording.step()
    assert recording.rows("select cost_usd from usage") == [(2,)]
    assert recording.rows("select text from messages where role = 'assistant'") == [(None,)]


def test_a_long_transcript_is_read_between_the_events_of_others(sandbox, recording, monkeypatch):
    monkeypatch.setattr(transcript_follower, "READ_AT_ONCE_BYTES", 1)
    path = transcript_of(sandbox, "long")
    for number in range(3):
        line = orjson.loads(response_line(number, "long")) | {"padding": "x" * (1 << 20)}
        append(path, orjson.dumps(line) + b"\n")
    sandbox.spool(payload("SessionStart", "long", transcript_path=str(path)))
    sandbox.spool(payload("PermissionRequest", "short", tool_name="Bash"))
    assert len(recording.step().pending) == 1
    assert recording.rows("select count(*) from usage") == [(1,)]
    for _ in range(3):
        recording.step()
    assert recording.rows("select count(*) from usage") == [(3,)]
    assert "loading" not in recording.problems
