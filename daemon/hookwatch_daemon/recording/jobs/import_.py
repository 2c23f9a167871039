"""Import history through the same reader, model and writer as live sessions."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, wait

from hookwatch.live import DamagedLine, ImportProgress
from hookwatch.output.text import printable
from hookwatch_daemon import adapters
from hookwatch_daemon.recording.jobs.import_workers import ImportWorkers, Rules
from hookwatch_daemon.recording.jobs.job import Job
from hookwatch_daemon.recording.jobs.rebuild import rebuild_session
from hookwatch_daemon.recording.pipeline import Pipeline
from hookwatch_daemon.sources.import_files import ImportFiles
from hookwatch_daemon.sources.spool import Spool
from hookwatch_daemon.sources.transcripts import SLICE_BYTES
from hookwatch_daemon.store import lookups
from hookwatch_daemon.store.batch import Batch

LISTED_DAMAGE = 50
# The daemon reads less than this itself, in less time than workers take to start.
BULK_FROM_BYTES = 16 << 20
BUNDLE_BYTES = 4 << 20
# The daemon reads a larger session itself, as a worker would hold all of its rows at once.
LARGEST_BUNDLE_BYTES = 100 << 20
_FILES_PER_STEP = 200
_WAIT_FOR_WORKER_S = 0.02


class Import(Job):
    def __init__(self, files: ImportFiles) -> None:
        super().__init__()
        self.progress = ImportProgress(
            total_bytes=files.size, unreadable=list(map(printable, files.unreadable))
        )
        self._sizes = files.sizes
        self._files_by_session = files.sessions
        self._spooled = deque(files.spooled)
        self._planned = False
        # Files for the daemon to read itself, and for workers, in bundles of whole sessions.
        self._transcripts = deque[str]()
        self._bundles = deque[list[str]]()
        self._deriving = deque[tuple[list[str], Future[Batch | None]]]()
        self._workers: ImportWorkers | None = None
        self._sessions: set[str] = set()
        # The sessions that the files belong to, newest first, and the stored ones with a new file.
        self._given: list[str] = []
        self._to_reread: set[str] = set()
        self._read_of_file = 0

    def step(self, pipeline: Pipeline) -> bool:
        if not self._planned:
            self._plan(pipeline)
        elif self._spooled:
            self._import_spooled_session(pipeline)
        elif self._bundles or self._deriving:
            self._import_bundle(pipeline)
        elif self._transcripts:
            self._import_transcripts(pipeline)
        elif not self._rebuild_stale(pipeline):
            self._list_deferred_calls(pipeline)
            return False
        self.progress.sessions = len(self._sessions)
        return True

    def close(self) -> None:
        if self._workers is not None:
            self._workers.close()
            self._workers = None

    def _plan(self, pipeline: Pipeline) -> None:
        pipeline.reader.load_positions(self._sizes)
        new = set(filter(pipeline.reader.is_new, self._sizes))
        owners = {path: adapters.owners(path)[0] for path in self._sizes}
        with pipeline.database.cursor() as cursor:
            stored = lookups.session_days(cursor, {owner for owner in owners.values() if owner})
        in_order = itertools.chain.from_iterable(self._files_by_session)
        named = (
            name for path in in_order for name in (owners[path], pipeline.reader.session_in(path))
        )
        self._given = list(dict.fromkeys(filter(None, named)))
        # A new file can be the backup of a transcript that was gone when the parser changed.
        self._to_reread = {owner for path in new if (owner := owners[path]) and owner in stored}
        self._planned = True
        if self._size_of(new) < BULK_FROM_BYTES:
            new.clear()
        for paths in self._files_by_session:
            # A subagent's file whose path names no session is read after all the sessions.
            whole = new.issuperset(paths) and adapters.owners(paths[0])[0] is not None
            if not whole or self._size_of(paths) > LARGEST_BUNDLE_BYTES:
                self._transcripts += paths
            elif self._bundles and self._size_of(self._bundles[-1]) < BUNDLE_BYTES:
                self._bundles[-1] += paths
            else:
                self._bundles.append(paths)

    def _import_bundle(self, pipeline: Pipeline) -> None:
        rules = Rules(pipeline.config.privacy, pipeline.forgotten, pipeline.config.prices)
        if self._workers is None or self._workers.rules != rules:
            # What was derived under an earlier config may hold what is now excluded.
            self.close()
            self._bundles.extendleft(paths for paths, _ in self._deriving)
            self._deriving.clear()
            self._workers = ImportWorkers(rules)
        while self._bundles and len(self._deriving) < 2 * self._workers.count:
            paths = self._bundles.popleft()
            self._deriving.append((paths, self._workers.derive(paths)))
        paths, derived = self._deriving[0]
        if not wait([derived], _WAIT_FOR_WORKER_S).done:
            return
        batch = derived.result()
        if batch is not None and pipeline.sessions.adopt(batch):
            pipeline.reader.drop(paths)
            self._sessions.update(batch.signals)
            self._note_damage([DamagedLine(row.file, row.line, row.fault) for row in batch.damage])
            self.progress.files += len(paths)
            self.progress.done_bytes += self._size_of(paths)
        else:
            self._transcripts += paths
        self._deriving.popleft()

    def _import_transcripts(self, pipeline: Pipeline) -> None:
        budget = SLICE_BYTES
        while self._transcripts and budget > 0:
            budget -= self._import_slice(pipeline, self._transcripts[0])
            budget -= SLICE_BYTES // _FILES_PER_STEP

    def _rebuild_stale(self, pipeline: Pipeline) -> bool:
        """Bring the sessions in the given files up to date. Returns whether more is left."""
        sessions = pipeline.sessions
        sessions.mark_stale(self._to_reread, reread=True)
        self._to_reread = set()
        if sessions.loads:
            sessions.finish_loads(wait_s=_WAIT_FOR_WORKER_S)
        elif stale := next(
            filter(sessions.stale.__contains__, [*self._given, *self._sessions]), None
        ):
            rebuild_session(pipeline, stale)
        else:
            # Committing compares forks, which can start more loads.
            pipeline.commit(now=True)
            return bool(sessions.loads)
        return True

    def _list_deferred_calls(self, pipeline: Pipeline) -> None:
        """A deferred call can still be resumed, so it is pending although its session has ended."""
        with pipeline.database.cursor() as cursor:
            waiting = lookups.sessions_with_pending(cursor)
        pipeline.follower.retain(waiting)

    def _size_of(self, paths: Iterable[str]) -> int:
        return sum(map(self._sizes.__getitem__, paths))

    def _note_damage(self, damaged: list[DamagedLine]) -> None:
        self.progress.damaged_lines += len(damaged)
        self.progress.damaged += damaged[: LISTED_DAMAGE - len(self.progress.damaged)]

    def _import_slice(self, pipeline: Pipeline, path: str) -> int:
        progress, read = self.progress, None
        try:
            read = pipeline.reader.advance(path, finished=True)
            progress.unchanged_files += read is None and not self._read_of_file
        except OSError as error:
            progress.unreadable.append(printable(f"{path}: {error.strerror}"))
        if read is not None:
            self._read_of_file += read.size
            progress.done_bytes += read.size
            self._note_damage(read.damaged)
            sessions = {signal.session_id for signal in read.signals}
            self._sessions |= sessions
            if read.more:
                pipeline.sessions.keep(sessions)
                return read.size
        progress.done_bytes += self._sizes[path] - self._read_of_file
        progress.files += 1
        self._read_of_file = 0
        pipeline.reader.drop([self._transcripts.popleft()])
        return read.size if read else 0

    def _import_spooled_session(self, pipeline: Pipeline) -> None:
        """Import a whole session in one step, so that it never shows as running."""
        files, chunk = self._spooled[0], {}
        for file in sorted(files, key=lambda file: file.name):
            try:
                if envelope := Spool(file.parent).read(file.name):
                    chunk[envelope.id] = envelope
            except OSError as error:
                self.progress.unreadable.append(printable(f"{file}: {error.strerror}"))
        # The check for duplicates only sees committed events.
        if any(event.id in chunk for batch in pipeline.uncommitted() for event in batch.events):
            pipeline.commit(now=True)
        events = pipeline.record(list(chunk.values()), list(chunk))
        sessions = {event.session_id for event in events if event.session_id}
        while any(map(pipeline.sessions.is_loading, sessions)):
            pipeline.sessions.finish_loads(wait_s=_WAIT_FOR_WORKER_S)
        pipeline.sessions.derive(announce=False)
        for watch in pipeline.sessions.model.watched():
            if watch.session_id in sessions:
                pipeline.end_process(watch, just_now=False)
        self._sessions |= sessions
        self.progress.events += len(events)
        self.progress.done_bytes += sum(self._spooled.popleft().values())
