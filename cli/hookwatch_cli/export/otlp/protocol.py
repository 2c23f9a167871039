"""OTLP's messages, in either of its HTTP encodings."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import orjson
from google.protobuf import json_format
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from hookwatch.events import EPOCH
from hookwatch.rows import Session
from hookwatch.version import __version__
from hookwatch_cli.export.otlp.spans import AGENT_NAME, Span, Value
from hookwatch_cli.export.otlp.traces import Trace

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
SAMPLED = 1


@dataclass(frozen=True, slots=True)
class Receipt:
    rejected_spans: int = 0
    message: str = ""


def encode_span(span: Span, trace: Trace, *, content: bool) -> trace_pb2.Span:
    start = _nanoseconds(span.start)
    encoded = trace_pb2.Span(
        trace_id=trace.id,
        span_id=span.id,
        parent_span_id=span.parent,
        flags=SAMPLED,
        name=span.name,
        kind=trace_pb2.Span.SPAN_KIND_CLIENT if span.remote else trace_pb2.Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=start,
        # A clock can jump back.
        end_time_unix_nano=max(start, _nanoseconds(span.end)),
        attributes=_attributes(
            {
                "gen_ai.conversation.id": trace.session.session_id,
                "session.id": trace.session.session_id,
                "error.type": span.error,
                **span.attributes,
                **(span.content if content else {}),
            }
        ),
    )
    if span.error:
        encoded.status.code = trace_pb2.Status.STATUS_CODE_ERROR
        encoded.status.message = (content and span.error_text) or ""
    return encoded


def encode_request(
    spans: Sequence[tuple[Session, trace_pb2.Span]], resource: Mapping[str, str], *, json: bool
) -> bytes:
    origins = defaultdict(list)
    for session, span in spans:
        origins[session.host, session.client_version].append(span)
    request = ExportTraceServiceRequest()
    for (host, version), own in origins.items():
        group = request.resource_spans.add()
        found = {"service.name": AGENT_NAME, "service.version": version, "host.name": host}
        group.resource.attributes.extend(_attributes({**found, **resource}))
        scope = group.scope_spans.add(spans=own).scope
        scope.name, scope.version = "hookwatch", __version__
    return _as_json(request) if json else bytes(request.SerializeToString())


def decode_receipt(body: bytes, content_type: str) -> Receipt:
    """For a 2xx response. The request was accepted even if this body can't be parsed."""
    response = ExportTraceServiceResponse()
    with suppress(DecodeError, json_format.ParseError, ValueError):
        if content_type == JSON:
            json_format.Parse(body, response, ignore_unknown_fields=True)
        else:
            response.ParseFromString(body)
    return Receipt(response.partial_success.rejected_spans, response.partial_success.error_message)


def decode_error(body: bytes, content_type: str) -> str:
    if content_type == PROTOBUF:
        # A google.rpc.Status, whose type is in another package. Its second field is the message.
        with suppress(DecodeError):
            for found in UnknownFieldSet(Empty.FromString(body)):
                if found.field_number == 2 and isinstance(found.data, bytes):
                    return found.data.decode(errors="replace")
    return "" if content_type == "text/html" else body.decode(errors="replace")


def _as_json(request: ExportTraceServiceRequest) -> bytes:
    """OTLP departs from protobuf's own JSON: enums are numbers, and ids are hex."""
    message = json_format.MessageToDict(request, use_integers_for_enums=True)
    for group in message["resourceSpans"]:
        for span in group["scopeSpans"][0]["spans"]:
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = base64.b64decode(span[key]).hex()
    return orjson.dumps(message)


def _attributes(values: Mapping[str, Value | None]) -> list[KeyValue]:
    return [
        KeyValue(key=k, value=_value(value)) for k, value in values.items() if value is not None
    ]


def _value(value: Value) -> AnyValue:
    match value:
        case bool():
            return AnyValue(bool_value=value)
        case int():
            return AnyValue(int_value=max(-(2**63), min(value, 2**63 - 1)))
        case float():
            return AnyValue(double_value=value)
        case list():
            return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    return AnyValue(string_value=value)


def _nanoseconds(time: datetime) -> int:
    return max(0, min((time - EPOCH) // timedelta(microseconds=1) * 1000, 2**63 - 1))
