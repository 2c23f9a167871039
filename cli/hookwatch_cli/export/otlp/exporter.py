"""Send what a destination lacks, in batches, and note each batch once it is taken.

A backend refuses a whole request for one bad span, without saying which. The traces of such a
request are suspects: the next export sends each by itself, so that the bad one holds up no other.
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
from hookwatch_cli.export.otlp.history import histories, outlines
from hookwatch_cli.export.otlp.ledger import Ledger
from hookwatch_cli.export.otlp.sender import BadData, Sender
from hookwatch_cli.export.otlp.settings import Settings
from hookwatch_cli.export.otlp.traces import Trace, traces

# Under the 1 MB that proxies often allow.
MAX_BATCH_BYTES = 900_000


@dataclass(slots=True)
class Totals:
    turns: int = 0
    spans: int = 0
    rejected_spans: int = 0


@dataclass(slots=True)
class _Batch:
    spans: list[tuple[Session, trace_pb2.Span]] = field(default_factory=list)
    size: int = 0
    # Sessions whose last unsent span is in this batch or an earlier one, with their fingerprints.
    settles: dict[str, str] = field(default_factory=dict)

    @property
    def span_ids(self) -> dict[str, list[bytes]]:
        by_session = defaultdict(list)
        for session, span in self.spans:
            by_session[session.session_id].append(span.span_id)
        return by_session


@dataclass(frozen=True, slots=True)
class _Refusal:
    error: BadData
    span_ids: dict[str, list[bytes]]
    # It was of a suspect, sent by itself.
    again: bool


class Exporter:
    def __init__(
        self, settings: Settings, ledger: Ledger, patience_s: float, warn: Callable[[str], None]
    ) -> None:
        self.totals = Totals()
        self._settings = settings
        self._ledger = ledger
        self._warn = warn
        self._sender = Sender(settings, patience_s, warn)
        self._batch = _Batch()
        self._suspects = ledger.suspects()
        self._refusals: list[_Refusal] = []
        self._unsettled: set[str] = set()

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
            if not self._ledger.is_settled(outline.session_id, outline.fingerprint)
            and (since is None or outline.last >= since)
        ]
        for number, (outline, history) in enumerate(histories(client, wanted, content=content), 1):
            on_progress(f"Sending session {number:,} of {len(wanted):,}")
            sent = self._ledger.sent(outline.session_id)
            for trace in traces(history):
                unsent = [span for span in trace.spans if span.id not in sent]
                if unsent and (since is None or trace.started_at >= since):
                    encoded = [protocol.encode_span(one, trace, content=content) for one in unsent]
                    self._add(trace, encoded)
            if since is None or outline.first >= since:
                self._batch.settles[outline.session_id] = outline.fingerprint
        self._flush()
        self._judge_refusals()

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
            except BadData as refusal:
                self._set_aside(batch, refusal)
                return
        # After a partial success too: the protocol forbids sending rejected spans again.
        settles = {key: mark for key, mark in batch.settles.items() if key not in self._unsettled}
        self._ledger.record(batch.span_ids, settles)
        self.totals.turns += sum(not span.parent_span_id for _, span in batch.spans)
        self.totals.spans += len(batch.spans)
        self._tell(receipt)

    def _set_aside(self, batch: _Batch, refusal: BadData) -> None:
        traces = {span.trace_id for _, span in batch.spans}
        self._ledger.suspect(traces)
        self._unsettled.update(batch.span_ids)
        self._refusals.append(_Refusal(refusal, batch.span_ids, again=traces <= self._suspects))

    def _judge_refusals(self) -> None:
        """A backend that takes nothing may be set up wrongly, so then no trace is given up."""
        for refusal in self._refusals:
            if refusal.again and self.totals.spans:
                self._ledger.record(refusal.span_ids, {})
                spans = sum(map(len, refusal.span_ids.values()))
                self._tell(protocol.Receipt(spans, str(refusal.error)))
        for refusal in self._refusals:
            if not (refusal.again and self.totals.spans):
                raise refusal.error

    def _tell(self, receipt: protocol.Receipt) -> None:
        self.totals.rejected_spans += receipt.rejected_spans
        reason = one_line(receipt.message, 400)
        if receipt.rejected_spans:
            rejected = count(receipt.rejected_spans, "span")
            self._warn(f"The backend rejected {rejected} for good: {reason or 'no reason given'}")
        elif reason:
            self._warn(f"The backend warns: {reason}")
