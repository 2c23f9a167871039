"""Send the spans that a backend doesn't have yet, in batches, and log each accepted batch.

A backend rejects a whole request for one bad span, without saying which. The traces in it are
marked as suspects, and the next export sends each alone, so that the bad one blocks no other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from opentelemetry.proto.trace.v1 import trace_pb2

from hookwatch.client import Client
from hookwatch.output.text import count, one_line
from hookwatch.rows import Session
from hookwatch_cli.export.otlp import protocol
from hookwatch_cli.export.otlp.history import outlines, read_sessions
from hookwatch_cli.export.otlp.sender import BadData, Sender
from hookwatch_cli.export.otlp.sent_log import SentLog
from hookwatch_cli.export.otlp.settings import OtlpSettings
from hookwatch_cli.export.otlp.traces import Trace, traces

# Under the 1 MB that proxies often allow.
MAX_BATCH_BYTES = 900_000


@dataclass(slots=True)
class SentTotals:
    turns: int = 0
    spans: int = 0
    rejected_spans: int = 0


@dataclass(slots=True)
class _Batch:
    spans: list[tuple[Session, trace_pb2.Span]] = field(default_factory=list)
    size: int = 0
    # Sessions whose last unsent span is in this batch or an earlier one, with their fingerprints.
    completes: dict[str, str] = field(default_factory=dict)

    @property
    def span_ids(self) -> dict[str, list[bytes]]:
        by_session = defaultdict(list)
        for session, span in self.spans:
            by_session[session.session_id].append(span.span_id)
        return by_session


@dataclass(frozen=True, slots=True)
class _Rejection:
    error: BadData
    span_ids: dict[str, list[bytes]]
    # The request held one suspect trace alone, so that trace is the bad one.
    again: bool


class Exporter:
    def __init__(
        self,
        settings: OtlpSettings,
        sent_log: SentLog,
        retry_for_s: float,
        warn: Callable[[str], None],
    ) -> None:
        self.totals = SentTotals()
        self._settings = settings
        self._sent_log = sent_log
        self._warn = warn
        self._sender = Sender(settings, retry_for_s, warn)
        self._batch = _Batch()
        self._suspects = sent_log.suspects()
        self._rejections: list[_Rejection] = []
        self._incomplete: set[str] = set()

    def export(
        self,
        client: Client,
        *,
        content: bool,
        since: datetime | None,
        on_progress: Callable[[str], None],
    ) -> None:
        wanted = [
            outline
            for outline in outlines(client)
            if not self._sent_log.is_complete(outline.session_id, outline.fingerprint)
            and (since is None or outline.last >= since)
        ]
        for number, (outline, rows) in enumerate(read_sessions(client, wanted, content=content), 1):
            on_progress(f"Sending session {number:,} of {len(wanted):,}")
            sent = self._sent_log.sent(outline.session_id)
            for trace in traces(rows):
                unsent = [span for span in trace.spans if span.id not in sent]
                if unsent and (since is None or trace.started_at >= since):
                    encoded = [protocol.encode_span(one, trace, content=content) for one in unsent]
                    self._add(trace, encoded)
            if since is None or outline.first >= since:
                self._batch.completes[outline.session_id] = outline.fingerprint
        self._flush()
        self._resolve_rejections()

    def _add(self, trace: Trace, spans: list[trace_pb2.Span]) -> None:
        """A trace is split only if no request could hold it."""
        if alone := trace.id in self._suspects:
            self._flush()
        sizes = [span.ByteSize() for span in spans]
        self._make_room(len(spans), sum(sizes))
        for span, size in zip(spans, sizes, strict=True):
            self._make_room(1, size)
            self._batch.spans.append((trace.session, span))
            self._batch.size += size
        if alone:
            self._flush()

    def _make_room(self, spans: int, size: int) -> None:
        if (
            len(self._batch.spans) + spans > self._settings.batch_spans
            or self._batch.size + size > MAX_BATCH_BYTES
        ):
            self._flush()

    def _flush(self) -> None:
        batch, self._batch = self._batch, _Batch()
        receipt = protocol.Receipt()
        if batch.spans:
            settings = self._settings
            body = protocol.encode_request(batch.spans, settings.resource, json=settings.json)
            try:
                receipt = self._sender.send(body)
            except BadData as rejection:
                self._mark_suspect(batch, rejection)
                return
        # Log the batch after a partial success too: OTLP forbids resending rejected spans.
        completes = {
            key: mark for key, mark in batch.completes.items() if key not in self._incomplete
        }
        self._sent_log.record(batch.span_ids, completes)
        self.totals.turns += sum(not span.parent_span_id for _, span in batch.spans)
        self.totals.spans += len(batch.spans)
        self._report(receipt)

    def _mark_suspect(self, batch: _Batch, rejection: BadData) -> None:
        traces = {span.trace_id for _, span in batch.spans}
        self._sent_log.suspect(traces)
        self._incomplete.update(batch.span_ids)
        self._rejections.append(
            _Rejection(rejection, batch.span_ids, again=traces <= self._suspects)
        )

    def _resolve_rejections(self) -> None:
        """Give up on the traces rejected twice, unless nothing at all was accepted.

        A backend that accepts nothing is probably misconfigured, and the traces may be fine.
        """
        for rejection in self._rejections:
            if rejection.again and self.totals.spans:
                self._sent_log.record(rejection.span_ids, {})
                spans = sum(map(len, rejection.span_ids.values()))
                self._report(protocol.Receipt(spans, str(rejection.error)))
        for rejection in self._rejections:
            if not (rejection.again and self.totals.spans):
                raise rejection.error

    def _report(self, receipt: protocol.Receipt) -> None:
        self.totals.rejected_spans += receipt.rejected_spans
        reason = one_line(receipt.message, 400)
        if receipt.rejected_spans:
            rejected = count(receipt.rejected_spans, "span")
            self._warn(f"The backend rejected {rejected} for good: {reason or 'no reason given'}")
        elif reason:
            self._warn(f"The backend warns: {reason}")
