"""JSON Schema for each kind of file, made from the models that load it."""

from typing import Any

from pydantic.json_schema import models_json_schema

from flowc.load.agents import AgentFile
from flowc.load.domain import DomainFile, SlotEquals, Variation
from flowc.load.endpoints import Endpoints
from flowc.load.flows import DataFile, Intent
from flowc.load.guarantees import GuaranteesFile
from flowc.load.model import Model
from flowc.load.steps import STEP_KINDS, Else, If

FILES: dict[str, type[Model]] = {
    "flows": DataFile,
    "domain": DomainFile,
    "endpoints": Endpoints,
    "agent": AgentFile,
    "guarantees": GuaranteesFile,
}
# What `fields.ref` can name: models that a function chooses, unseen by pydantic.
_CHOICES: dict[str, list[type[Model]]] = {
    "Step": [*STEP_KINDS.values()],
    "Branch": [If, Else],
    **{model.__name__: [model] for model in (Intent, SlotEquals, Variation)},
}


def json_schema(kind: str) -> dict[str, Any]:
    """Like the loader, it allows unknown keys, empty values and an empty file."""
    root = FILES[kind]
    models = [root, *(model for models in _CHOICES.values() for model in models)]
    _, generated = models_json_schema([(model, "validation") for model in models])
    available = generated["$defs"]
    for name, choices in _CHOICES.items():
        available.setdefault(name, {"anyOf": [{"x-ref": m.__name__} for m in choices]})
    # A pattern needs no description, and `noop:` needs no value.
    available["NoopStep"]["required"] = ["noop"]
    if "Flow" in available:
        available["Flow"]["required"] = ["steps"]
    used: dict[str, Any] = {}

    def linked(part: Any) -> Any:
        if isinstance(part, list):
            return [linked(item) for item in part]
        if not isinstance(part, dict):
            return part
        part = {key: linked(value) for key, value in part.items()}
        if "x-ref" in part:
            part["$ref"] = f"#/$defs/{part.pop('x-ref')}"
        if (name := part.get("$ref", "").rpartition("/")[2]) and name not in used:
            used[name] = None  # steps refer to themselves
            used[name] = linked(available[name])
        return part

    schema = linked(available[root.__name__])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": f"flowc {kind}",
        "type": ["object", "null"],
        "$defs": dict(sorted(used.items())),
    }
