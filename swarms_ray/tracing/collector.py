"""Sends spans to the collector that the environment names, in batches, from a thread."""

import atexit
import os
import threading
import warnings
from collections import deque
from random import Random

from opentelemetry import trace
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import Decision

from swarms_ray.tracing.endpoint import Endpoint
from swarms_ray.tracing.otlp import Ids, encode
from swarms_ray.tracing.span import Sink, Span

_SECONDS_BETWEEN_BATCHES = 1.0
_BATCH = 512
_MOST_WAITING = 65_536

# A program that seeds `random` must not repeat its ids.
_ids = Random()


class Collector:
    """A collector that is slow or down costs spans, and never holds up or fails a run."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._resource = Resource.create()
        if str(self._resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            self._resource = self._resource.merge(Resource({SERVICE_NAME: "swarms-ray"}))
        self._sampler = TracerProvider(resource=self._resource, shutdown_on_exit=False).sampler
        self._waiting: deque[Span] = deque()
        self._sending = threading.Lock()
        self._batch_is_full = threading.Event()
        self._has_warned = False
        threading.Thread(target=self._keep_sending, name="swarms-ray-spans", daemon=True).start()
        atexit.register(self.flush)

    def begin_trace(self) -> Sink | None:
        """None if the sampler leaves this run out."""
        outer = trace.get_current_span().get_span_context()
        trace_id = outer.trace_id if outer.is_valid else _ids.getrandbits(128)
        choice = self._sampler.should_sample(None, trace_id, "invoke_workflow")
        if choice.decision is not Decision.RECORD_AND_SAMPLE:
            return None
        return _Trace(
            self, trace_id.to_bytes(16), outer.span_id.to_bytes(8) if outer.is_valid else b""
        )

    def add(self, span: Span) -> None:
        waiting = len(self._waiting)
        if waiting >= _MOST_WAITING:
            self._warn("it is too slow")
            return
        self._waiting.append(span)
        if waiting == _BATCH:
            self._batch_is_full.set()

    def flush(self) -> None:
        with self._sending:
            left = len(self._waiting)
            while left > 0:
                batch = [self._waiting.popleft() for _ in range(min(left, _BATCH))]
                left -= len(batch)
                if problem := self._endpoint.send(encode(self._resource, batch)):
                    # The rest would each wait as long to fail, and the program may be exiting.
                    self._waiting.clear()
                    self._warn(problem)
                    return

    def _keep_sending(self) -> None:
        while True:
            self._batch_is_full.wait(_SECONDS_BETWEEN_BATCHES)
            self._batch_is_full.clear()
            self.flush()

    def _warn(self, problem: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            message = f"Spans for the OpenTelemetry collector were dropped: {problem}."
            warnings.warn(message, RuntimeWarning, stacklevel=1)


class _Trace:
    never_blocks = True

    def __init__(self, collector: Collector, trace_id: bytes, outer_id: bytes) -> None:
        self._collector = collector
        self._trace_id = trace_id
        self._outer_id = outer_id

    def start(self, span: Span) -> None:
        parent_id = span.parent.handle.span if span.parent else self._outer_id
        span.handle = Ids(self._trace_id, _ids.randbytes(8), parent_id)

    def finish(self, span: Span) -> None:
        self._collector.add(span)


def collector_at(url: str) -> Collector | None:
    """None if the environment turns OTLP traces off. Raises ConfigError for a bad setting."""
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if disabled or "otlp" not in (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp"):
        return None
    return Collector(Endpoint(url))
