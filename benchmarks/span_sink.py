"""An OTLP endpoint on loopback that keeps what it is sent, to be counted off the clock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class SpanSink:
    def __init__(self) -> None:
        self._bodies: list[bytes] = []

    @contextmanager
    def listening(self) -> Iterator[str]:
        """Gives the endpoint's URL."""
        bodies = self._bodies

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                bodies.append(self.rfile.read(int(self.headers["content-length"])))
                self.send_response(200)
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, format: str, *values: object) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()

    def take_model_spans(self) -> int:
        """How many spans of model calls have come since this was last asked."""
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

        requests = [service.ExportTraceServiceRequest.FromString(body) for body in self._bodies]
        self._bodies.clear()
        return sum(
            span.name.startswith("chat")
            for request in requests
            for resource in request.resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        )
