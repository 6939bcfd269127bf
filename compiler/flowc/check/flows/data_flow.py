"""What a step reads from a slot, against what the slot may hold there."""

from collections.abc import Hashable, Iterator

from flowc import ir
from flowc.check.flows.reads import Read, is_sound, reads_in
from flowc.check.wording import kind_in, kind_of, spelt
from flowc.diagnostics import Diagnostic, Note
from flowc.diagnostics.codes import data as codes
from flowc.diagnostics.codes.conditions import IMPOSSIBLE_VALUE, MISMATCHED_TYPES
from flowc.diagnostics.suggest import unknown_name
from flowc.diagnostics.wording import some_of
from flowc.facts.paths import Origin, Path, Tested, Value
from flowc.facts.results import RESULT, written
from flowc.facts.slots import SlotFacts, slot_facts
from flowc.facts.values import (
    MISSING,
    NULL,
    UNDER_NULL,
    Constant,
    Content,
    Open,
    at_path,
    can_equal,
)
from flowc.ir.shape import KINDS, Keys, Shape
from flowc_runtime.spec import schema


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if not is_sound(project):
        return
    facts = slot_facts(project)
    # A response that many steps send has its own mistakes once.
    found: dict[Hashable, Diagnostic] = {}
    for flow in project.own_flows():
        for read in reads_in(project, facts, flow):
            slot, keys = read.use.slot, read.use.keys
            if slot == RESULT:  # its fields are checked with the mapping's paths
                if _is_there(read) and (unset := _maybe_null(facts, flow, read)):
                    found.setdefault(unset.span, unset)
            elif field := _unknown_field(project, read):
                found.setdefault(field.span, field)
            elif unset := _always_null(facts, flow, read):
                found.setdefault((flow.id, slot, ()), unset)
            elif (flow.id, slot, ()) not in found and (unset := _maybe_null(facts, flow, read)):
                found.setdefault((flow.id, slot, keys), unset)
            for value in _impossible_values(project, facts, read):
                found.setdefault(value.span, value)
            if operand := _wrong_operand(project, read):
                found.setdefault(operand.span, operand)
    yield from found.values()


def _is_there(read: Read) -> bool:
    return any(case not in MISSING for case in _contents([*read.state], read.use.keys))


def _always_null(facts: SlotFacts, flow: ir.Flow, read: Read) -> Diagnostic | None:
    """A test is useful if the slot is set even by chance. Any other read counts on a step."""
    use, writers = read.use, facts.writers
    # An author who links here after setting the slot meant it to arrive by that link.
    by_link = (
        any(v.origin and v.origin.how == "reset" and not v.by_chance for v in read.state)
        and not writers.does(flow.id.text, "collects", use.slot)
        and not any(each.lasting for each in writers.shared(use.slot))
    )
    takes_chances = (use.verb == "tests" or use.tests) and not by_link
    values = [value for value in read.state if takes_chances or not value.by_chance]
    if use.verb == "reads" or not values or any(value.content != NULL for value in values):
        return None
    if any(value.origin and value.origin.how == "tool" for value in values) or (
        use.tests and any(use.slot in test.slots for test in use.tests)
    ):
        return None
    slot, name = use.slot, flow.id.text
    start = f"{read.reader} {use.verb} `{slot}`"
    shown = read.notes("tested here" if use.verb == "tests" else "shown here, as `None`")
    setters = [
        (by, each.span)
        for by, step in writers.writes(slot)
        for each in step.writes
        if each.text == slot
        and any(v.content != NULL for v in writers.values_of((by.id.text, step.name), slot))
    ]
    # A caller has not ended yet, so it has reset nothing.
    own = [Note(span, "set here") for by, span in setters if by is flow or name in by.called]
    origins = (value.origin for value in values if value.origin)
    resetters = [
        (origin.flow, Note(origin.span, "reset at this link"))
        for origin in origins
        if setters and origin.how == "reset" and origin.flow != name
    ] + [
        (by.id.text, Note(span, "set here, until that flow ends"))
        for by, span in setters
        if not own and writers.resets(by.id.text, slot)
    ]
    if resetters and not writers.does(name, "collects", slot):
        resetter, note = resetters[0]
        return codes.SLOT_WAS_RESET.at(
            read.span,
            f"{start}, but `{resetter}` resets it when it ends",
            help=f"list `{slot}` in the `persisted_slots` of `{resetter}`, or collect it here",
            notes=(note, *shown),
        )
    return codes.SLOT_NEVER_SET.at(
        read.span,
        f"{start}, but it can only be null at this point",
        help="collect or set it first, or give it an `initial_value`",
        notes=(*own[:1], *shown),
    )


def _maybe_null(facts: SlotFacts, flow: ir.Flow, read: Read) -> Diagnostic | None:
    use = read.use
    if use.verb in ("tests", "reads"):
        return None
    # Jinja2 takes a field that is left out for an empty list, but cannot look inside one.
    may_be_left_out = use.verb == "goes through" and len(use.keys) == 1
    failing = (NULL, UNDER_NULL) if may_be_left_out else MISSING
    missing = [
        (value, path, case)
        for case, value, path in read.cases()
        if case in failing and not (use.keys and _is_counted(facts, read, value, path))
    ]
    if not missing:
        return None
    value, path, case = min(missing, key=lambda each: each[0].by_chance)
    keys = () if value.content == NULL else use.keys
    name = written((use.slot, *keys))
    state = "unset" if not keys else "null" if case == NULL else "missing"
    return codes.SLOT_MAY_BE_UNSET.at(
        read.span,
        f"{read.reader} {use.verb} `{name}`, which may be {state} here",
        help=_how_to_guard(facts, flow, read, value, name),
        notes=(*way_there(value, path), *read.notes("read here")),
    )


def _is_counted(facts: SlotFacts, read: Read, value: Value, path: Path) -> bool:
    """Whether an item is read behind a test of what the same call computed, such as a length."""
    if not value.origin or not any(isinstance(key, int) for key in read.use.keys):
        return False
    call = facts.writers.flows[value.origin.flow].steps.get(value.origin.step or "")
    outputs = call.outputs if isinstance(call, ir.CallTool) else ()
    computed = {output.slot.text for output in outputs if output.source.jinja} - {read.use.slot}
    return any(isinstance(fact, Tested) and fact.slots & computed for fact in path.facts)


def way_there(value: Value, path: Path) -> Iterator[Note]:
    if origin := value.origin:
        message = {
            "start": f"unset when `{origin.flow}` starts",
            "reset": f"reset when `{origin.flow}` ends",
            "set": "set to null here",
            "code": "cleared here",
        }.get(origin.how, f"stored here, and {origin.why}" if origin.why else "stored here")
        if value.content != NULL:
            message = {"answer": "asked for here", "start": "its initial value"}.get(
                origin.how, "stored here"
            )
        yield Note(origin.span, message + ", in another flow or run" * value.by_chance)
    yield from path.turns


def _how_to_guard(facts: SlotFacts, flow: ir.Flow, read: Read, value: Value, name: str) -> str:
    origin = value.origin
    # A field that is left out is not null, so only its truth tells.
    test = f"slots.{name} is not null" if name == read.use.slot else f"slots.{name}"
    guard = f"reach this step only `if: {test}`"
    if read.use.slot == RESULT:
        return f"give it a fallback with `({name} or ...)`"
    if read.use.in_jinja and read.span != read.use.span:
        guard = f"wrap it in `{{% if {name} %}}`"
    elif read.use.in_jinja:
        guard = f"give it a fallback with `(slots.{name} or ...)`"
    if origin is None or value.content != NULL:
        return guard
    if origin.how == "tool":
        return f"{guard}, or end the mapping with a fallback: `or ...`"
    if origin.how == "reset":
        return f"{guard}, or list it in the `persisted_slots` of `{origin.flow}`"
    if (
        origin.how == "start"
        and origin.flow == flow.id.text
        and facts.writers.entered_at[origin.flow]
    ):
        return f"{guard}, or give `{origin.flow}` `if: false` so that only other flows start it"
    return f"{guard}, or collect it on every path"


def _unknown_field(project: ir.Project, read: Read) -> Diagnostic | None:
    """A key that none of the slot's values has, where each of them is known."""
    use = read.use
    held = [value for value in read.state if value.content != NULL]
    if not use.keys or (
        kind_in(project.slots[use.slot])
        and use.verb == "tests"
        and not use.in_jinja
        and project.slots[use.slot].type != "text"
    ):
        return None  # the slot's own type rules it out, and that is reported
    for depth, key in enumerate(use.keys):
        found = _contents(held, use.keys[:depth])
        owners = [content for content in found if content not in MISSING]
        if any(case not in MISSING for case in _contents(held, use.keys[: depth + 1])):
            continue
        if not owners or not isinstance(key, str) or all(map(_is_placeholder, held)):
            return None
        fields = sorted({name for owner in owners for name in _fields(owner)})
        if key in fields:
            return None  # it is there, and always null
        owner = written((use.slot, *use.keys[:depth]))
        stored = next((value.origin for value in held if value.origin), None)
        return unknown_name(
            codes.UNKNOWN_FIELD,
            use.span,
            f"`{owner}` has no field `{key}` here",
            key,
            fields,
            otherwise=f"it has {some_of(fields)}" if fields else f"it is {_described(owners[0])}",
            notes=_stored_at(stored),
        )
    return None


def _is_placeholder(value: Value) -> bool:
    """An initial value with no fields stands in for what the application will set."""
    return value.origin is not None and value.origin.how == "start" and not _fields(value.content)


def _contents(values: list[Value], keys: Keys) -> list[Content]:
    return [case for value in values for case, _ in at_path(value.content, keys, {})]


def _fields(content: Content) -> list[str]:
    if isinstance(content, Constant):
        return [*content.value] if isinstance(content.value, dict) else []
    return [*content.fields] if isinstance(content, Shape) else []


def _described(content: Content) -> str:
    if isinstance(content, Shape):
        return f"of type {content.describe()}"
    return str(kind_of(content.value)) if isinstance(content, Constant) else "unknown"


def _stored_at(origin: Origin | None) -> tuple[Note, ...]:
    return (Note(origin.span, "its value comes from here"),) if origin else ()


def _wrong_operand(project: ir.Project, read: Read) -> Diagnostic | None:
    """A test that no value from a tool can pass, such as `> 5` of a text."""
    use = read.use
    if not use.operand or (not use.keys and project.slots[use.slot].type != "any"):
        return None  # the slot's own type decides, and is checked elsewhere
    held = [value for value in read.state if value.content != NULL]
    stored = next((v.origin for v in held if v.origin and v.origin.how == "tool"), None)
    cases = [case for case in _contents(held, use.keys) if case not in MISSING]
    if not (stored and cases) or any(_kinds(case) & use.operand.kinds for case in cases):
        return None
    return MISMATCHED_TYPES.at(
        use.span,
        f"`{written((use.slot, *use.keys))}` is {_described(cases[0])} here,"
        f" so {use.operand.test} is never true of it",
        help="test another part of the result, or convert it in the mapping with a filter",
        notes=_stored_at(stored),
    )


def _kinds(content: Content) -> frozenset[str]:
    if isinstance(content, Constant):
        return frozenset([schema.kind_of(content.value)])
    return content.kinds if isinstance(content, Shape) else KINDS


def _impossible_values(project: ir.Project, facts: SlotFacts, read: Read) -> Iterator[Diagnostic]:
    """A literal that the slot never equals: not here, and not by any step elsewhere."""
    if not (use := read.use).compared:
        return
    slot = project.slots.get(use.slot)  # none for a mapping's `RESULT`
    held = [value for value in read.state if value.content != NULL]
    written_here = [v for v in held if not slot or (v.origin and v.origin.how in ("set", "tool"))]
    if not written_here or any(isinstance(v.content, Open) for v in held):
        return
    is_result = not slot or any(v.origin and v.origin.how == "tool" for v in held)
    elsewhere = [each.value for each in facts.writers.shared(use.slot)]
    known = [value for value in (*held, *elsewhere) if not isinstance(value.content, Open)]
    cases = [case for case in dict.fromkeys(_contents(known, use.keys)) if case not in MISSING]
    constants = [case.value for case in cases if isinstance(case, Constant)]
    name, notes = written((use.slot, *use.keys)), _stored_at(written_here[0].origin)
    for literal, span in use.compared:
        if not cases or (slot and literal == slot.initial):
            continue
        if any(can_equal(case, literal) for case in cases):
            continue
        if (
            slot
            and not use.keys
            and not use.in_jinja
            and (
                kind_in(slot) not in (None, kind_of(literal))
                or (slot.values and literal not in slot.values)
            )
        ):
            continue  # the slot's own type rules it out, and that is reported
        if len(constants) < len(cases):
            shape = next(case for case in cases if isinstance(case, Shape))
            message = f"`{name}` is {_described(shape)} here, and never `{spelt(literal)}`"
            yield MISMATCHED_TYPES.at(
                span,
                message,
                help="compare it with a value that the tool's schema allows",
                notes=notes,
            )
        elif isinstance(literal, str) or (
            is_result and not any(type(c) is bool for c in constants)
        ):
            yield unknown_name(
                IMPOSSIBLE_VALUE,
                span,
                f"`{name}` is never `{spelt(literal)}` here",
                spelt(literal),
                map(spelt, constants),
                otherwise=f"it can be {some_of(map(spelt, constants), 12)}",
                notes=notes,
            )
