"""An OTLP/HTTP backend on loopback that decodes requests with the official protobuf types."""

import base64
import gzip
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Answer:
    # None hangs up without a word.
    status: int | None = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    stall: bool = False


@dataclass
class Received:
    path: str
    headers: object
    body: bytes
    message: ExportTraceServiceRequest
    taken: bool
    at: float

    @property
    def spans(self):
        groups = self.message.resource_spans
        return [span for group in groups for scope in group.scope_spans for span in scope.spans]


def attributes(owner):
    return {pair.key: _value(pair.value) for pair in owner.attributes}


def _value(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    return getattr(value, kind)


def _decode(body, content_type):
    if content_type == "application/x-protobuf":
        return ExportTraceServiceRequest.FromString(body)

    def ids_as_base64(found):
        for key in found.keys() & {"traceId", "spanId", "parentSpanId"}:
            found[key] = base64.b64encode(bytes.fromhex(found[key])).decode()
        return found

    assert content_type == "application/json"
    parsed = json.loads(body, object_hook=ids_as_base64)
    return json_format.ParseDict(parsed, ExportTraceServiceRequest())


class Backend:
    """Gives the `script`'s answers in turn, then `otherwise`; but 400 to a body with `refuses`."""

    def __init__(self, tls=None):
        self.requests = []
        self.script = []
        self.otherwise = Answer()
        self.refuses = None
        self._closing = threading.Event()
        backend = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                backend._answer(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def spans(self):
        return [span for request in self.requests if request.taken for span in request.spans]

    def _answer(self, handler):
        body = handler.rfile.read(int(handler.headers["Content-Length"]))
        if handler.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        answer = self.script.pop(0) if self.script else self.otherwise
        if self.refuses and self.refuses in body:
            answer = Answer(400)
        message = _decode(body, handler.headers["Content-Type"])
        taken = answer.status == 200 and not answer.stall
        self.requests.append(
            Received(handler.path, handler.headers, body, message, taken, time.monotonic())
        )
        if answer.stall:
            self._closing.wait()
        elif answer.status:
            handler.send_response(answer.status)
            headers = {"Content-Type": handler.headers["Content-Type"], **answer.headers}
            for name, value in {**headers, "Content-Length": len(answer.body)}.items():
                handler.send_header(name, value)
            handler.end_headers()
            handler.wfile.write(answer.body)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
