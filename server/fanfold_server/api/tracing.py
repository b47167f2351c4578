"""OpenTelemetry spans for unary calls and a read's stages. It needs the `tracing` extra.

A span holds no ID, text or token: only the method and how it ended.
"""

from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from fanfold_server.api.call import Call, Parse, Serve
from fanfold_server.infra.errors import CallError
from fanfold_server.infra.telemetry import metrics

_EXPORT_SECONDS = 2


class Tracing:
    def __init__(self, endpoint: str, share: float) -> None:
        self._provider = TracerProvider(
            ParentBasedTraceIdRatio(share),
            Resource.create({"service.name": "fanfold"}),
            shutdown_on_exit=False,
        )
        exporter = OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("fanfold")
        self._propagator = TraceContextTextMapPropagator()

    def close(self) -> None:
        """Blocks while the last spans are sent."""
        self._provider.shutdown()

    def around(self, method: str, serve: Serve) -> Serve:
        async def traced(data: bytes, call: Call, parse: Parse, queued: float) -> bytes:
            parent = self._propagator.extract(dict(call.invocation_metadata() or ()))
            with self._tracer.start_as_current_span(
                *(method, parent, SpanKind.SERVER, {"rpc.system": "grpc"}),
                record_exception=False,
                set_status_on_exception=False,
            ) as span:
                if span.is_recording():
                    metrics.stage_tracer.set(self._trace_stage)
                try:
                    return await serve(data, call, parse, queued)
                except CallError as error:
                    span.set_status(StatusCode.ERROR, error.status.name)
                    raise

        return traced

    def _trace_stage(self, stage: str, start_ns: int, end_ns: int) -> None:
        self._tracer.start_span(stage, start_time=start_ns).end(end_ns)
