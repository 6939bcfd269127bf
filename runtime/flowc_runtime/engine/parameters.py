"""Asking again for a slot that a tool would refuse, or that it requires and was cleared.

The new value is a correction like any other, so a confirmation of the old one comes again.
"""

from flowc_runtime.engine import collecting, corrections, ownership, trail
from flowc_runtime.engine.context import TurnContext
from flowc_runtime.engine.state import Frame
from flowc_runtime.engine.way_back import TOO_LATE, way_back
from flowc_runtime.spec.flow import FlowStep, Parameter


def ask_for_refused(ctx: TurnContext, frame: Frame, step: FlowStep) -> bool:
    """Whether the call has to wait for a new value. If it is too late for one, it is made."""
    root = trail.locate(ctx.state.stack, frame)[0]
    for parameter in step.parameters if root.user else ():
        name, value = parameter.slot, ctx.slots[parameter.slot]
        if not (wanted := collecting.unmet(ctx, name, parameter.schema)):
            continue
        answers = [
            it.value for it in root.passed.values() if (it.kind, it.name) == ("collect", name)
        ]
        is_overwritten = (
            bool(answers) and value not in answers
        )  # a step would replace a new one too
        if is_overwritten or (way := way_back(ctx, root, name, value)) is TOO_LATE:
            continue
        if answers and way:
            collecting.refuse(ctx, name, wanted)
            corrections.go_back(ctx, root, way)
        else:
            ownership.set_aside(ctx)
            collecting.refuse(ctx, name, wanted)
            _ask(ctx, parameter)
        return True
    return False


def ask_for_cleared(ctx: TurnContext, root: Frame) -> bool:
    """Whether a flow that was set aside needs an answer before it can go on.

    One that has collected the slot goes back to that question by itself.
    """
    assert root.aside is not None
    frames = ctx.state.stack
    for name, value in root.aside.lasting.items():
        old = root.aside.own.get(name)
        if value is not None or old is None or trail.has(root, "collect", name):
            continue
        path = trail.locate(frames, trail.innermost(frames, root))[1]
        parameter = ctx.program.outlines.needs(path, name) if path else None
        if parameter and way_back(ctx, root, name, old) is not TOO_LATE:
            if ctx.slots[name] is not None:
                ownership.restore(ctx, name, None)
            _ask(ctx, parameter)
            return True
    return False


def _ask(ctx: TurnContext, parameter: Parameter) -> None:
    ctx.state.stack.append(
        collecting.refill(ctx, parameter.slot, parameter.ask, parameter.ask_action)
    )
