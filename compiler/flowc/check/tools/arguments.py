"""The constants and results that reach a call, against the tool's input schema."""

from collections.abc import Iterator
from functools import lru_cache

from flowc import ir
from flowc.check.flows.reads import is_sound
from flowc.check.tools.inputs import accepts
from flowc.check.wording import kind_in, kind_of, written
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes.data import REFUSED_VALUE
from flowc.facts.paths import Path, Tested, is_possible
from flowc.facts.slots import slot_facts
from flowc.facts.values import MISSING, NULL, Constant, Content, at_path, split
from flowc.ir.shape import NUMBERS, Shape
from flowc_runtime.spec.schema import expected

_DEPTH = 4  # of fields and items; schemas may be recursive


def check(project: ir.Project) -> Iterator[Diagnostic]:
    if not is_sound(project):
        return
    found: dict[Span, Diagnostic] = {}
    for flow, call in project.own_steps():
        tool = isinstance(call, ir.CallTool) and project.lock.tool(call.server.text, call.tool.text)
        for given in call.inputs if tool and isinstance(call, ir.CallTool) else ():
            wanted = tool.parameters.child(given.param.text) if tool else None
            slot = project.slots.get(given.slot.text)
            # A slot of the wrong type is reported as such.
            if slot and wanted and (not slot.holds.kinds or slot.holds.kinds & wanted.kinds):
                for each in _refused(project, (flow.id.text, call.name), given, slot, wanted):
                    found.setdefault(each.span, each)
    yield from found.values()


def _refused(
    project: ir.Project, place: ir.Place, given: ir.ToolInput, slot: ir.Slot, wanted: Shape
) -> Iterator[Diagnostic]:
    name, param = slot.name.text, given.param.text
    for (content, origin, *_), path in slot_facts(project).before(place, name).items():
        if origin is None or origin.how == "answer" or content == NULL:
            continue
        if isinstance(content, Constant):
            is_reported = (
                not accepts(wanted, content.value)
                if slot.values
                else (kind_in(slot) not in (None, kind_of(content.value)))
            )
            if is_reported or (slot.values and "string" not in wanted.kinds):
                continue
        guards = [f for f in path.facts if isinstance(f, Tested) and name in f.slots]
        if not (flaw := _flaw(content, wanted, name, Path(tuple(guards)), _DEPTH)):
            continue
        if origin.how == "tool":
            test = f"slots.{name}"
            if isinstance(content, Constant):
                test += f" != {written(content.value)}"
            yield REFUSED_VALUE.at(
                given.slot.span,
                f"`{name}` {flaw[0]}, and the parameter `{param}` needs {flaw[1]}",
                help=f"reach this step only `if: {test}`"
                if isinstance(content, Constant)
                else "map the part of the result that fits, or convert it with a filter",
                notes=(Note(origin.span, "its value comes from here"), *path.turns),
            )
        else:
            yield REFUSED_VALUE.at(
                origin.span,
                f"this is sent as `{param}`, which needs {flaw[1]}",
                help="change the value, or replace it before the call",
                notes=(*path.turns, Note(given.slot.span, "sent here")),
            )


@lru_cache(maxsize=4096)  # the parts of a schema are often shared, or recursive
def _flaw(
    content: Content, wanted: Shape, slot: str, path: Path, depth: int
) -> tuple[str, str] | None:
    """What a value may be, and what the parameter takes instead.

    What a result's schema leaves unsaid, such as a pattern, is trusted.
    """
    if isinstance(content, Constant):
        refusal = expected(wanted.reduced, content.value)
        return (f"may be `{written(content.value)}`", refusal) if refusal else None
    if not isinstance(content, Shape) or wanted.is_any or not depth:
        return None
    if len(wanted.alternatives) > 1:
        flaws = [_flaw(content, member, slot, path, depth) for member in wanted.alternatives]
        return None if None in flaws else flaws[0]
    kinds = content.kinds - {"null"}
    if not kinds <= wanted.kinds | (NUMBERS if "number" in wanted.kinds else set()):
        return f"is of type {content.describe()} here", f"the type {wanted.describe()}"
    for bound in (content.reduced.get(word) for word in ("minimum", "maximum")):
        edge = Constant.of(bound)
        is_reached = bound is not None and is_possible(slot, edge, (), path.facts)
        if is_reached and (flaw := _flaw(edge, wanted, slot, path, depth)):
            return flaw
    if path.facts:  # they may be guards of its fields
        return None
    parts: list[tuple[str, list[Content], Shape]] = []
    if kinds == {"array"}:
        parts.append(("an item", split(content.items), wanted.items))
    for key in sorted({*wanted.fields, *wanted.required}) if kinds == {"object"} else ():
        cases = [case for case, _ in at_path(content, (key,), {})]
        if key in wanted.required and any(c in MISSING and c != NULL for c in cases):
            return f"may lack the field `{key}`", "an object that has it"
        if field := wanted.fields.get(key):
            parts.append((f"a field `{key}`", [c for c in cases if c not in MISSING[1:]], field))
    for what, cases, inner in parts:
        for case in cases:
            if flaw := _flaw(case, inner, slot, path, depth - 1):
                return f"has {what} that {flaw[0]}", f"{flaw[1]} there"
    return None
