"""Follow the files of live sessions: the transcript, its subagents' and the status file."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hookwatch.events import Event
from hookwatch.live import Problem
from hookwatch_daemon import adapters
from hookwatch_daemon.problems import Problems
from hookwatch_daemon.recording.session_cache import SessionCache
from hookwatch_daemon.recording.transcript_reader import TranscriptReader
from hookwatch_daemon.sources.transcripts import SLICE_BYTES, transcripts_under

# How long an ended session is still followed: its last lines are written after SessionEnd.
LINGER_S = 60.0
# After this long without activity, a session's subagent files are no longer polled.
SUBAGENTS_QUIET_S = 60.0
# A session with 1,000 subagent files has them polled every 10 s.
SUBAGENT_POLLS_PER_S = 100
# A session with more than this to read is "behind": it then gets one slice in each step.
READ_AT_ONCE_BYTES = 4 << 20


@dataclass(slots=True)
class Followed:
    transcript: str | None = None
    # The process whose status file is read. None once the session has ended.
    pid: int | None = None
    active_at: float = field(default_factory=time.monotonic)
    # Old clients keep a subagent's file beside the session's.
    beside: set[str] = field(default_factory=set)
    subagents: list[str] = field(default_factory=list)
    subagent_folders: set[str] = field(default_factory=set)
    listed_at: float = -math.inf
    existed: bool = False
    status_stamp: tuple[str, int, int] | None = None

    @property
    def subagent_folder(self) -> str:
        return adapters.subagent_folder(self.transcript or "")

    @property
    def status_file(self) -> str | None:
        if self.transcript is None or self.pid is None:
            return None
        return adapters.status_file(self.transcript, self.pid)

    def find_transcripts(self) -> list[str]:
        self.listed_at = time.monotonic()
        subagents = [*transcripts_under(self.subagent_folder), *self.beside]
        if subagents != self.subagents:
            self.subagents, self.subagent_folders = subagents, set(map(os.path.dirname, subagents))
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
        # The session of each main transcript and status file, as of the last poll.
        self._sessions_by_file: dict[str, str] = {}
        # The sessions that had an event or a file notification, with the subagent files concerned.
        self._dirty: dict[str, set[str]] = {}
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
        followed.pid = event.client_pid or followed.pid
        files = self._dirty.setdefault(event.session_id, set())
        if agent:
            files.add(agent)
            if not agent.startswith(followed.subagent_folder):
                followed.beside.add(agent)
        if event.agent_id and followed.transcript:
            files.update(adapters.subagent_files(followed.transcript, event.agent_id))

    def follow(self, session: str, transcript: str | None) -> None:
        self._followed[session] = Followed(transcript)

    def follows(self, session: str) -> bool:
        return session in self._followed

    def mark_dirty(self, paths: Iterable[str]) -> None:
        for path in paths:
            main = adapters.main_transcript(path)
            if session := self._sessions_by_file.get(main):
                files = self._dirty.setdefault(session, set())
                if path != main and adapters.is_transcript(path):
                    files.add(path)

    def folders(self) -> set[str]:
        """The folders to get file notifications from."""
        folders = set(map(os.path.dirname, self._sessions_by_file))
        for session in set(self._sessions_by_file.values()) & self._followed.keys():
            folders |= self._followed[session].subagent_folders
        return folders

    def read_dirty(self) -> Iterator[None]:
        """Read the files that are likely to have changed, yielding between slices."""
        dirty, self._dirty = self._dirty, {}
        for session in dirty.keys() | self.behind:
            if (followed := self._followed.get(session)) and followed.transcript:
                if session in self.behind:
                    paths = followed.find_transcripts()
                else:
                    paths = [followed.transcript, *sorted(dirty[session])]
                yield from self._read(session, followed, paths)

    def poll(self, *, thorough: bool) -> Iterator[None]:
        """Check the files of every session. Unless `thorough`, skip those of idle subagents."""
        pids = {watch.session_id: watch.pid for watch in self._sessions.model.watched()}
        dirty, self._dirty, now = self._dirty, {}, time.monotonic()
        by_file = {}
        for session, followed in list(self._followed.items()):
            followed.pid = pids.get(session)
            if followed.transcript is None:
                continue
            active = session in dirty or now - followed.active_at < SUBAGENTS_QUIET_S
            due = now - followed.listed_at >= len(followed.subagents) / SUBAGENT_POLLS_PER_S
            if thorough or (active and due):
                paths = followed.find_transcripts()
            elif active or session in pids:
                paths = [followed.transcript, *sorted(dirty.get(session, ()))]
            else:
                paths = []
            yield from self._read(session, followed, paths)
            if session in pids:
                by_file[followed.transcript] = session
            if status_file := followed.status_file:
                by_file[status_file] = session
        self._sessions_by_file = by_file

    def read_ended(self) -> Iterator[None]:
        """While catching up, read the files of ended sessions before the cache evicts them."""
        for session in [session for session in self._dirty if not self._is_needed(session)]:
            self._dirty.pop(session, None)
            if (followed := self._followed.get(session)) and followed.transcript:
                yield from self._read_transcripts(session, followed, followed.find_transcripts())

    def drop_ended(self) -> None:
        """Stop following sessions that are over. All of their files must have just been read."""
        now = time.monotonic()
        for session, followed in list(self._followed.items()):
            unread = session in self._dirty or session in self.behind
            if now - followed.active_at > LINGER_S and not unread and not self._is_needed(session):
                self._reader.drop([followed.transcript or "", *followed.subagents])
                del self._followed[session]

    def save(self) -> None:
        current = {session: followed.transcript for session, followed in self._followed.items()}
        if current != self._stored:
            self._sessions.batch.followed = self._stored = current

    def _is_needed(self, session: str) -> bool:
        return session in self._sessions.loads or self._sessions.model.needed(session)

    def _read(self, session: str, followed: Followed, paths: list[str]) -> Iterator[None]:
        if not self._sessions.is_loading(session):
            yield from self._read_transcripts(session, followed, paths)
            self._read_status(session, followed)

    def _read_transcripts(
        self, session: str, followed: Followed, paths: list[str]
    ) -> Iterator[None]:
        self._reader.load_positions(paths)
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

    def _read_status(self, session: str, followed: Followed) -> None:
        if (path := followed.status_file) is None:
            return
        try:
            found = os.stat(path)
        except OSError:
            return
        stamp = path, found.st_mtime_ns, found.st_size
        # Two writes within one tick of the file system's clock can leave the same stamp.
        if stamp != followed.status_stamp or abs(time.time() - found.st_mtime) < 2:
            self._sessions.add_signals(adapters.read_status(path, session, self._reader.policy))
            followed.status_stamp = stamp
