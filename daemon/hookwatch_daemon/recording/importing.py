"""Import history through the same reading, model and writer as live sessions."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from hookwatch.live import ImportProgress
from hookwatch.text import printable
from hookwatch_daemon.recording.jobs import Job
from hookwatch_daemon.sources.history import History
from hookwatch_daemon.sources.spool import Spool
from hookwatch_daemon.sources.transcripts import SLICE_BYTES

if TYPE_CHECKING:
    from hookwatch_daemon.recording.pipeline import Pipeline

LISTED_DAMAGE = 50
_RECALLED_FILES = 500
_FILES_PER_STEP = 200


class Import(Job):
    def __init__(self, history: History) -> None:
        super().__init__()
        self.progress = ImportProgress(
            total_bytes=history.size, unreadable=list(map(printable, history.unreadable))
        )
        self._sizes = history.transcripts
        self._transcripts = deque(history.transcripts)
        self._spooled = deque(history.spooled)
        self._sessions: set[str] = set()
        self._read_of_file = 0

    def step(self, pipeline: Pipeline) -> bool:
        if self._spooled:
            self._take_spooled_session(pipeline)
        else:
            self._take_transcripts(pipeline)
        self.progress.sessions = len(self._sessions)
        return bool(self._spooled or self._transcripts)

    def _take_transcripts(self, pipeline: Pipeline) -> None:
        budget = SLICE_BYTES
        while self._transcripts and budget > 0:
            if self.progress.files % _RECALLED_FILES == 0:
                pipeline.reading.recall(list(self._transcripts)[:_RECALLED_FILES])
            budget -= self._take_slice(pipeline, self._transcripts[0])
            budget -= SLICE_BYTES // _FILES_PER_STEP

    def _take_slice(self, pipeline: Pipeline, path: str) -> int:
        progress, read = self.progress, None
        try:
            read = pipeline.reading.advance(path, finished=True)
            progress.unchanged_files += read is None and not self._read_of_file
        except OSError as error:
            progress.unreadable.append(printable(f"{path}: {error.strerror}"))
        if read is not None:
            self._read_of_file += read.size
            progress.done_bytes += read.size
            progress.damaged_lines += len(read.damaged)
            progress.damaged += read.damaged[: LISTED_DAMAGE - len(progress.damaged)]
            sessions = {signal.session_id for signal in read.signals}
            self._sessions |= sessions
            if read.more:
                pipeline.ledger.keep(sessions)
                return read.size
        progress.done_bytes += self._sizes[path] - self._read_of_file
        progress.files += 1
        self._read_of_file = 0
        pipeline.reading.drop([self._transcripts.popleft()])
        return read.size if read else 0

    def _take_spooled_session(self, pipeline: Pipeline) -> None:
        """A whole session in one step, so that it is never seen live."""
        files, lot = self._spooled[0], {}
        for file in sorted(files, key=lambda file: file.name):
            try:
                if envelope := Spool(file.parent).read(file.name):
                    lot[envelope.id] = envelope
            except OSError as error:
                self.progress.unreadable.append(printable(f"{file}: {error.strerror}"))
        # Only what is committed can be told from what is new.
        if any(event.id in lot for batch in pipeline.uncommitted() for event in batch.events):
            pipeline.commit(now=True)
        events = pipeline.record(list(lot.values()), list(lot))
        sessions = {event.session_id for event in events if event.session_id}
        pipeline.ledger.derive(announce=False)
        for watch in pipeline.ledger.model.watched():
            if watch.session_id in sessions:
                pipeline.end_process(watch, just_now=False)
        self._sessions |= sessions
        self.progress.events += len(events)
        self.progress.done_bytes += sum(self._spooled.popleft().values())
