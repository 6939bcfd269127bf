"""Logs, spans and metrics."""

import json
import logging

import pytest

from flowc_runtime.server.logs import JsonFormatter
from flowc_runtime.server.telemetry import OpenTelemetry

pytestmark = pytest.mark.anyio


async def fail_to_book(client):
    await client.say("/StartFlow(trip)")
    await client.say("/SetSlots(city=Atlantis)")


@pytest.mark.parametrize(("mask", "shown"), [(True, "***"), (False, "Atlantis")])
async def test_a_failure_is_logged_with_its_place_and_no_slot_values(serve, caplog, mask, shown):
    caplog.handler.setFormatter(JsonFormatter([], mask_values=mask))
    await fail_to_book(await serve())
    [entry] = [e for e in map(json.loads, caplog.text.splitlines()) if e["level"] == "error"]
    assert entry["conversation_id"] == "ada"
    assert entry["message"].startswith("data/flows.yml:8: ")
    assert f"no way to '{shown}'" in entry["message"]
    assert ("Atlantis" in caplog.text) != mask


async def test_no_message_can_mask_the_line_that_alerts_look_for(serve, caplog):
    caplog.handler.setFormatter(JsonFormatter([], mask_values=True))
    client = await serve()
    slow = await client.begin_slow_turn()
    await client.gateway.finish(0)
    await slow
    await (await serve()).say("book", headers={"Idempotency-Key": "1"})
    assert "a turn was cut off around the action book," in caplog.text


def test_secrets_are_masked_wherever_they_turn_up():
    text = "sk-12345 at postgresql://ada:p@ss@db/x and https://api.test/v1?token=abc failed"
    record = logging.makeLogRecord({"msg": text})
    entry = json.loads(JsonFormatter(["sk-12345", None, ""], False).format(record))
    assert entry["message"] == (
        "*** at postgresql://ada:***@db/x and https://api.test/v1?*** failed"
    )


async def test_spans_nest_and_each_kind_has_a_histogram(serve):
    pytest.importorskip("opentelemetry.sdk")
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter, reader = (TracerProvider(), InMemorySpanExporter(), InMemoryMetricReader())
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    await fail_to_book(await serve(OpenTelemetry(provider, MeterProvider([reader]))))

    spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
    [action] = [span for span in spans.values() if span.name == "action book"]
    step = spans[action.parent.span_id]
    assert (step.name, spans[step.parent.span_id].name) == ("step trip.book", "turn")
    assert not action.status.is_ok and "error.type" in action.attributes
    assert not any("Atlantis" in span.to_json() for span in spans.values())

    metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    counts = {m.name: sum(point.count for point in m.data.data_points) for m in metrics}
    assert (counts["flowc.turn.duration"], counts["flowc.action.duration"]) == (2, 1)
