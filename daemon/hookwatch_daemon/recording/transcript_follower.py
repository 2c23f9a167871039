"""Follow the files of live sessions: the transcript, its subagents' and the status file."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hookwatch.events import Event
from hookwatch.live import Problem
from hookwatch_daemon import adapters
from hookwatch_daemon.model import Watch
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.session_cache import SessionCache
from hookwatch_daemon.recording.transcript_reader import TranscriptReader
from hookwatch_daemon.sources.transcripts import SLICE_BYTES, transcripts_under

# How long an ended session is still followed: its last lines are written after SessionEnd.
LINGER_S = 60.0
# After this long without activity, a session's subagent files are no longer polled.
SUBAGENTS_QUIET_S = 60.0
# A session with more than this to read is "behind": it then gets one slice in each step.
READ_AT_ONCE_BYTES = 4 << 20


@dataclass(slots=True)
class Followed:
    transcript: str | None = None
    active_at: float = field(default_factory=time.monotonic)
    # Old clients keep a subagent's file beside the session's.
    beside: set[str] = field(default_factory=set)
    subagents: list[str] = field(default_factory=list)
    existed: bool = False
    status_stamp: tuple[str, int, int] | None = None

    @property
    def subagent_folder(self) -> str:
        return adapters.subagent_folder(self.transcript or "")

    def find_transcripts(self) -> list[str]:
        self.subagents = [*transcripts_under(self.subagent_folder), *self.beside]
        return [self.transcript, *self.subagents] if self.transcript else []


class TranscriptFollower:
    def __init__(
        self, sessions: SessionCache, reader: TranscriptReader, problems: Problems
    ) -> None:
        self._sessions = sessions
        self._reader = reader
        self._problems = problems
        self._followed: dict[str, Followed] = {}
        self._stored: dict[str, str | None] = {}
        # Sessions with a new event, whose files are read without waiting for a notification.
        self.dirty: set[str] = set()
        # Sessions whose transcripts are too long to read in one step.
        self.behind: set[str] = set()

    def resume(self, stored: dict[str, str | None]) -> None:
        self._sessions.load(stored)
        self._stored = stored
        self._followed = {session: Followed(path) for session, path in stored.items()}

    def retain(self, sessions: list[str]) -> None:
        """Keep these sessions loaded, also after a restart, while they have a pending row."""
        self._sessions.load(sessions)
        for session in sessions:
            self._followed.setdefault(session, Followed())

    def note(self, event: Event) -> None:
        assert event.session_id is not None
        followed = self._followed.get(event.session_id)
        if followed is None:
            followed = self._followed[event.session_id] = Followed()
        followed.active_at = time.monotonic()
        transcript, agent = adapters.named_transcripts(event)
        followed.transcript = transcript or followed.transcript
        if agent and not agent.startswith(followed.subagent_folder):
            followed.beside.add(agent)
        self.dirty.add(event.session_id)

    def follows(self, session: str) -> bool:
        return session in self._followed

    def mark_dirty(self, folders: set[str]) -> None:
        self.dirty.update(
            session
            for session, followed in self._followed.items()
            if not folders.isdisjoint(self._folders(followed))
        )

    def folders(self) -> set[str]:
        live = (self._followed.get(watch.session_id) for watch in self._sessions.model.watched())
        return {folder for followed in live if followed for folder in self._folders(followed)}

    def read(self, *, everyone: bool = False, thorough: bool = True) -> Iterator[None]:
        """Read what is new, yielding between the slices of a long file."""
        watches = {watch.session_id: watch for watch in self._sessions.model.watched()}
        dirty, self.dirty, now = self.dirty | self.behind, set(), time.monotonic()
        for session in list(self._followed) if everyone else dirty:
            followed = self._followed.get(session)
            if (
                followed is None
                or followed.transcript is None
                or self._sessions.is_loading(session)
            ):
                continue
            if thorough or session in dirty or now - followed.active_at < SUBAGENTS_QUIET_S:
                paths = followed.find_transcripts()
            else:
                paths = [followed.transcript] if session in watches else []
            yield from self._read_transcripts(session, followed, paths)
            if session in watches:
                self._read_status(watches[session], followed)

    def read_ended(self) -> Iterator[None]:
        """While catching up, read the files of ended sessions before the cache evicts them."""
        for session in [session for session in self.dirty if not self._is_needed(session)]:
            self.dirty.discard(session)
            if (followed := self._followed.get(session)) and followed.transcript:
                yield from self._read_transcripts(session, followed, followed.find_transcripts())

    def drop_ended(self) -> None:
        """Stop following sessions that are over. All of their files must have just been read."""
        now = time.monotonic()
        for session, followed in list(self._followed.items()):
            lingered = (
                now - followed.active_at > LINGER_S and session not in self.dirty | self.behind
            )
            if lingered and not self._is_needed(session):
                self._reader.drop([followed.transcript or "", *followed.subagents])
                del self._followed[session]

    def save(self) -> None:
        current = {session: followed.transcript for session, followed in self._followed.items()}
        if current != self._stored:
            self._sessions.batch.followed = self._stored = current

    def _is_needed(self, session: str) -> bool:
        return session in self._sessions.loads or self._sessions.model.needed(session)

    def _read_transcripts(
        self, session: str, followed: Followed, paths: Iterable[str]
    ) -> Iterator[None]:
        budget = SLICE_BYTES if session in self.behind else READ_AT_ONCE_BYTES
        self.behind.discard(session)
        for path in paths:
            try:
                while read := self._reader.advance(path):
                    budget -= read.size
                    followed.active_at = time.monotonic()
                    self._sessions.keep([session])
                    if read.restarted:
                        self._problems.notice(
                            "transcript", f"{path} was truncated or replaced, and was read again"
                        )
                    if budget <= 0:
                        self.behind.add(session)
                        return
                    if not read.more:
                        break
                    yield
                followed.existed |= path == followed.transcript
            except FileNotFoundError:
                if path == followed.transcript and followed.existed and self._find_moved(followed):
                    moved = followed.find_transcripts()
                    yield from self._read_transcripts(session, followed, moved)
            except OSError as error:
                message = f"can't read the transcript {path}: {error.strerror}"
                fix = "Make it readable. Until then, its session's costs and states are rougher."
                self._problems.report(Problem("transcript", "warning", message, fix), for_s=5)

    def _find_moved(self, followed: Followed) -> bool:
        assert followed.transcript is not None
        followed.existed = False
        if found := adapters.find_moved(followed.transcript):
            followed.transcript = found
        else:
            message = f"{followed.transcript} is gone; what was read from it is kept"
            self._problems.notice("transcript", message)
        return bool(found)

    def _read_status(self, watch: Watch, followed: Followed) -> None:
        assert followed.transcript is not None
        path = f"{adapters.status_folder(followed.transcript)}/{watch.pid}.json"
        try:
            found = os.stat(path)
        except OSError:
            return
        stamp = path, found.st_mtime_ns, found.st_size
        # Two writes within one tick of the file system's clock can leave the same stamp.
        if stamp != followed.status_stamp or abs(time.time() - found.st_mtime) < 2:
            self._sessions.add_signals(
                adapters.read_status(path, watch.session_id, self._reader.policy)
            )
            followed.status_stamp = stamp

    def _folders(self, followed: Followed) -> list[str]:
        if followed.transcript is None:
            return []
        return [
            adapters.status_folder(followed.transcript),
            followed.subagent_folder,
            *{os.path.dirname(path) for path in (followed.transcript, *followed.subagents)},
        ]
