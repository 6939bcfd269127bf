"""Changes around the flows, which no scripted conversation can show: models, access, Python.

These messages name what has changed and never give its value, which may be a secret.
"""

import ast
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from flowc import ir
from flowc.diagnostics import Span
from flowc.diagnostics.wording import listed, some_of
from flowc.diff.changes import Change, Kind
from flowc.diff.content import content, differing
from flowc.diff.wording import joined
from flowc.ir import lock
from flowc.lock.drift import describe_drift
from flowc_runtime.spec.config import ModelGroup

# Parts of a project that are compared elsewhere, or that follow from others.
_ELSEWHERE = {
    *("flows", "slots", "responses", "actions", "settings", "repeatable_tools", "language"),
    *("agents", "servers", "endpoints", "lock", "python", "guarantees", "assumptions"),
    *("root", "intents", "model_groups", "providers", "actions_module", "command_prompt"),
    *("rephrase_prompt", "implementations", "action_effects", "hook_effects", "definitions"),
    "candidates",
    *("references", "partial"),
}
_ENDPOINTS: dict[str, tuple[Kind, str]] = {
    "command_generator": ("understanding", "the command generator"),
    "rephraser": ("understanding", "the rephraser"),
    "actions": ("access", "the action endpoint"),
    "store": ("access", "the tracker store"),
    "callback_url": ("access", "the callback channel"),
    "search": ("understanding", "the search"),
}
_OTHERS: dict[str, tuple[Kind, str]] = {
    "additional_languages": ("wording", "the list of languages"),
    "knowledge": ("understanding", "what the search reads"),
}
_AGENT_KEYS: dict[str, Kind] = {
    **dict.fromkeys(("description", "prompt", "model"), "understanding"),
    **dict.fromkeys(("include_date_time", "timezone"), "understanding"),
    **dict.fromkeys(("connections", "confirm", "deny", "auth"), "access"),
    **dict.fromkeys(("card_source", "card", "push_url"), "access"),
}


def compare(old: ir.Project, new: ir.Project) -> Iterator[Change]:
    # One model group may serve several users, and is one cause.
    yield from dict.fromkeys(_changes(old, new))


def _changes(old: ir.Project, new: ir.Project) -> Iterator[Change]:
    for name in {**new.agents, **old.agents}:
        yield from _agent(name, old.agents.get(name), new.agents.get(name))
    for name in {**new.servers, **old.servers}:
        before, now = old.servers.get(name), new.servers.get(name)
        if before is None or now is None:
            span = (now or old.servers[name]).name.span
            yield Change("access", None, span, f"the server `{name}` is {'new' if now else 'gone'}")
        elif keys := differing(before.config, now.config):
            yield Change(
                "access", None, now.name.span, f"the server `{name}` has another {joined(keys)}"
            )
    for key in differing(old.endpoints, new.endpoints, but=["mcp_servers"]):
        kind, what = _ENDPOINTS.get(key, ("access", f"the endpoint `{key}`"))
        before, now = getattr(old.endpoints, key), getattr(new.endpoints, key)
        parts = differing(before, now) if hasattr(before, "_fields") and now else []
        groups = [_in_group(getattr(before, part), getattr(now, part)) for part in parts]
        yield from filter(None, groups)
        if (
            parts := [it for it, group in zip(parts, groups, strict=True) if not group]
        ) or not groups:
            detail = f": {joined(parts)}" if parts else ""
            yield Change(kind, None, None, f"{what} has changed{detail}")
    locked = Span(lock.FILE_NAME, 1, 1, 1, 1)
    yield from (
        Change("access", None, locked, it) for it in describe_drift(old.lock, new.lock, new)
    )
    for tool in {**new.lock.supplied, **old.lock.supplied}:
        shapes = [it.lock.supplied.get(tool) for it in (old, new)]
        if len({content(it and it[0].reduced) for it in shapes}) > 1:
            yield Change(
                "access", None, None, f"the result schema of `{'.'.join(tool)}` has changed"
            )
    if "private_slots" in differing(old.settings, new.settings):
        yield Change("access", None, None, "other slots are now private")
    yield from _python(old, new)
    for key in differing(old, new, but=_ELSEWHERE):
        kind, what = _OTHERS.get(key, ("unknown", f"the project's `{key}`"))
        yield Change(kind, None, None, f"{what} has changed")


def _agent(name: str, old: ir.Agent | None, new: ir.Agent | None) -> Iterator[Change]:
    if old is None or new is None:
        if agent := new or old:
            message = f"the agent `{name}` is {'new' if new else 'gone'}"
            yield Change("access", None, agent.name.span, message)
        return
    for key in differing(old, new, but=("name", "keys")):
        if group := _in_group(getattr(old, key, None), getattr(new, key, None)):
            yield group
            continue
        kind = _AGENT_KEYS.get(key, "unknown")
        message = f"the `{key}` of the agent `{name}` has changed"
        if key in _LISTS:
            said = [
                f"{verb.format(when)} {listed(sorted(names), 'and')}"
                for verb, names_in in _LISTS[key].items()
                for was, now in [[names_in(getattr(it, key, ())) for it in (old, new)]]
                for when, names in (("now", now - was), ("no longer", was - now))
                if names
            ]
            if not said:
                continue
            message = f"the agent `{name}` {joined(said)}"
        written = (span for path, span in new.keys.items() if path.rpartition(".")[2] == key)
        yield Change(kind, None, next(written, new.name.span), message)


def _in_group(old: object, new: object) -> Change | None:
    """If two values that differ are one model group."""
    if isinstance(old, ModelGroup) and isinstance(new, ModelGroup) and old.id == new.id:
        return Change("understanding", None, None, f"the model group `{new.id}` has changed")
    return None


def _names(names: Iterable[ir.Name]) -> set[str]:
    return {name.text for name in names}


def _offered(connections: Iterable[ir.Connection]) -> set[str]:
    return {
        f"{it.server.text}.{tool}"
        for it in connections
        for tool in ({"*"} if it.include_tools is None else _names(it.include_tools))
    }


def _excluded(connections: Iterable[ir.Connection]) -> set[str]:
    return {f"{it.server.text}.{t}" for it in connections for t in _names(it.exclude_tools or ())}


_LISTS: dict[str, dict[str, Callable[[Any], set[str]]]] = {
    "confirm": {"{} needs the user's yes for": _names},
    "deny": {"is {} denied": _names},
    "connections": {"is {} offered": _offered, "{} excludes": _excluded},
}


def _python(old: ir.Project, new: ir.Project) -> Iterator[Change]:
    """Comments, layout and a file's name do not count."""
    before, now = (
        {module.file: ast.dump(module.tree) for module in it.python.modules.values()}
        for it in (old, new)
    )
    for file in sorted({*before, *now}):
        was, code = before.get(file), now.get(file)
        if (
            was == code
            or (was is None and code in before.values())
            or (code is None and was in now.values())
        ):
            continue
        defined = {
            action
            for it in (old, new)
            for action, at in it.implementations.items()
            if at.module.file == file
        }
        flows = sorted(
            {flow.id.text for flow, step in new.own_steps() if defined.intersection(step.actions)}
        )
        used = f", which {some_of(flows)} {'run' if flows[1:] else 'runs'}," if flows else ""
        message = f"the Python in this file{used} has changed, and flowc does not run it"
        yield Change(
            "unknown", flows[0] if len(flows) == 1 else None, Span(file, 1, 1, 1, 1), message
        )
