"""OpenTelemetry spans and metrics. Nothing of it is imported until it is configured."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider

log = logging.getLogger("flowc.server")

_BUCKETS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class OpenTelemetry:
    """A `Tracer` for `Assistant.open`. It uses the global providers unless given others."""

    def __init__(
        self, spans: "TracerProvider | None" = None, meters: "MeterProvider | None" = None
    ) -> None:
        from opentelemetry import metrics, trace

        self._error = trace.StatusCode.ERROR
        self._tracer = trace.get_tracer("flowc", tracer_provider=spans)
        meter = metrics.get_meter("flowc", meter_provider=meters)
        self._durations = {
            kind: meter.create_histogram(
                f"flowc.{kind}.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS
            )
            for kind in ("turn", "step", "tool", "action", "agent", "model")
        }

    @contextmanager
    def span(self, kind: str, name: str) -> Iterator[None]:
        attributes, started = {"flowc.name": name}, time.perf_counter()
        # An exception's text may quote a slot, so only its type is recorded.
        with self._tracer.start_as_current_span(
            kind if kind == name else f"{kind} {name}",
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            except BaseException as error:
                attributes["error.type"] = type(error).__name__
                span.set_status(self._error)
                raise
            finally:
                span.set_attributes(attributes)
                self._durations[kind].record(time.perf_counter() - started, attributes)


def start(service: str, closing: ExitStack) -> OpenTelemetry | None:
    """The tracer that the environment asks for, if any. `closing` sends what is left."""
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    if "opentelemetry.sdk.trace" in sys.modules:  # as under `opentelemetry-instrument`
        from opentelemetry import trace

        if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            return OpenTelemetry()
    if not (_has_endpoint("TRACES") or _has_endpoint("METRICS")):
        return None
    try:
        return _export_over_http(service, closing)
    except ImportError:
        log.warning(
            "an OTLP endpoint is set, but nothing is sent to it: install"
            " opentelemetry-sdk and opentelemetry-exporter-otlp-proto-http"
        )
        return None


def _has_endpoint(signal: str) -> bool:
    names = ("OTEL_EXPORTER_OTLP_ENDPOINT", f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
    return any(map(os.environ.get, names))


def _export_over_http(service: str, closing: ExitStack) -> OpenTelemetry:
    from opentelemetry.exporter.otlp.proto.http import metric_exporter, trace_exporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = os.environ.get("OTEL_SERVICE_NAME", service)
    resource = Resource.create({"service.name": name})
    spans, readers = TracerProvider(resource=resource), []
    if _has_endpoint("TRACES"):
        spans.add_span_processor(BatchSpanProcessor(trace_exporter.OTLPSpanExporter()))
    if _has_endpoint("METRICS"):
        exporter = metric_exporter.OTLPMetricExporter()
        readers.append(PeriodicExportingMetricReader(exporter))
    meters = MeterProvider(readers, resource)
    closing.callback(spans.shutdown)
    closing.callback(meters.shutdown)
    return OpenTelemetry(spans, meters)
