"""The differences between two locks, in words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from flowc import ir
from flowc.diagnostics import Span
from flowc.ir.lock import Lock, Tool
from flowc.ir.shape import Shape


def describe_drift(old: Lock, new: Lock, project: ir.Project) -> list[str]:
    """One line for each server, tool or card that differs, with where it is used."""
    lines = []
    for server in sorted({*old.servers, *new.servers}):
        if server not in old.servers or server not in new.servers:
            lines.append(f"{server}: {_presence(server, old.servers, 'server')}")
            continue
        before, after = old.servers[server], new.servers[server]
        for name in sorted({*before, *after}):
            if changes := _tool_changes(before.get(name), after.get(name)):
                uses = _used_at(list(_tool_uses(project, server, name)))
                lines.append(f"{server}.{name}: {'; '.join(changes)}{uses}")
    for agent in sorted({*old.cards, *new.cards}):
        if agent not in old.cards or agent not in new.cards:
            lines.append(f"{agent}: {_presence(agent, old.cards, 'card')}")
        elif changes := list(_data_changes(old.cards[agent], new.cards[agent])):
            calls = [
                step.head
                for _, step in project.own_steps()
                if isinstance(step, ir.CallAgent) and step.agent.text == agent
            ]
            lines.append(f"{agent}: in its card, {', '.join(changes)}{_used_at(calls)}")
    return lines


def _presence(name: str, old: Mapping[str, object], what: str) -> str:
    return f"the project no longer has this {what}" if name in old else f"this {what} is new"


def _tool_changes(old: Tool | None, new: Tool | None) -> list[str]:
    if old is None or new is None:
        return ["the tool is gone" if old else "the tool is new"]

    def differs(key: str) -> bool:
        return _text(old.entry.get(key)) != _text(new.entry.get(key))

    changes = []
    if differs("inputSchema"):
        changes.append(_schema_changes(old.parameters, new.parameters, "parameter"))
    if old.result and new.result and differs("outputSchema"):
        changes.append(_schema_changes(old.result, new.result, "result field"))
    elif differs("outputSchema"):
        changes.append(f"its output schema is {'gone' if old.result else 'new'}")
    if old.repeatable != new.repeatable:
        changes.append(f"it is {'now' if new.repeatable else 'no longer'} repeatable")
    elif differs("annotations"):
        changes.append("its annotations changed")
    if old.needs_task != new.needs_task:
        changes.append(f"it {'now' if new.needs_task else 'no longer'} runs only as a task")
    if differs("description"):
        changes.append("its description changed")
    return changes


def _schema_changes(old: Shape, new: Shape, noun: str) -> str:
    found = ", ".join(_shape_changes(old, new))
    return f"{noun} {found}" if found else f"the description or limits of a {noun} changed"


def _shape_changes(old: Shape, new: Shape) -> Iterator[str]:
    pairs = [("", old, new)]
    seen = {(old, new)}  # schemas may be recursive
    for path, before, after in pairs:
        subject = f"`{path}`" if path else "set"
        if before.kinds != after.kinds:
            yield f"{subject} was {before.describe()} and is now {after.describe()}"
        elif _values(before) != _values(after):
            yield f"{subject} allowed {_values(before)} and now allows {_values(after)}"
        shared = before.kinds & after.kinds
        inner = [(f"{path}[]", before.items, after.items)] if "array" in shared else []
        if "object" in shared:
            prefix = f"{path}." if path else ""
            yield from _field_changes(before, after, prefix)
            kept = (name for name in before.fields if name in after.fields)
            inner += [(prefix + n, before.fields[n], after.fields[n]) for n in kept]
        for entry in inner:
            if entry[1:] not in seen:
                seen.add(entry[1:])
                pairs.append(entry)


def _field_changes(old: Shape, new: Shape, prefix: str) -> Iterator[str]:
    yield from (f"`{prefix}{name}` is gone" for name in old.fields if name not in new.fields)
    for name in new.fields:
        required = name in new.required
        if name not in old.fields:
            yield f"`{prefix}{name}` is new"
        elif required != (name in old.required):
            yield f"`{prefix}{name}` is now {'required' if required else 'optional'}"


def _values(shape: Shape) -> str:
    return " | ".join(sorted(map(_text, shape.enum))) if shape.enum else "any value"


def _data_changes(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in sorted({*old, *new}):
            inner = f"{path}.{key}" if path else key
            if key in old and key in new:
                yield from _data_changes(old[key], new[key], inner)
            else:
                yield f"`{inner}` is {'gone' if key in old else 'new'}"
    elif (was := _text(old)) != (now := _text(new)):
        brief = len(was) + len(now) < 60
        yield f"`{path}` was {was} and is now {now}" if brief else f"`{path}` changed"


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _tool_uses(project: ir.Project, server: str, tool: str) -> Iterator[Span]:
    for _, step in project.own_steps():
        if isinstance(step, ir.CallTool) and (step.server.text, step.tool.text) == (server, tool):
            yield step.tool.span
    yield from (span for _, span in project.offering(server, tool))


def _used_at(spans: list[Span]) -> str:
    places = ", ".join(f"{span.file}:{span.line}" for span in sorted(spans))
    return f"; used at {places}" if places else ""
