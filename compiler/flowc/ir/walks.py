"""The parts of a project that several families of checks go through."""

from collections.abc import Iterator

from flowc import ir
from flowc_runtime import SetSlot
from flowc_runtime.spec import payloads

Place = tuple[str, str]  # a flow's id and a step's name


def tool_calls(project: ir.Project) -> Iterator[ir.CallTool]:
    return (step for _, step in project.own_steps() if isinstance(step, ir.CallTool))


def actions_of(step: ir.Step) -> list[str]:
    """The actions that a step is known to run."""
    if isinstance(step, ir.Collect):
        return [*filter(None, (step.ask_action, step.validate))]
    return [step.action.text] if isinstance(step, ir.RunAction) else []


def own_variations(project: ir.Project) -> Iterator[tuple[str, ir.Variation]]:
    for name, response in project.responses.items():
        if not response.is_default:
            yield from ((name, variation) for variation in response.variations)


def buttons_of(variation: ir.Variation) -> Iterator[ir.Button]:
    for button in variation.buttons:
        yield from (button, *button.translations.values())


def texts_of(variation: ir.Variation) -> Iterator[ir.Text]:
    """Everything in it that is filled in."""
    yield from filter(None, (variation.text, variation.image))
    yield from (*variation.translations.values(), *variation.embedded)
    for button in buttons_of(variation):
        yield from filter(None, (button.title, button.payload))


def set_by_buttons(project: ir.Project, name: str | None) -> Iterator[SetSlot]:
    """What the buttons of a response would set."""
    response = project.responses.get(name or "")
    for variation in response.variations if response else ():
        for button in variation.buttons:
            if button.payload and isinstance(pairs := payloads.parse(button.payload.text), list):
                yield from pairs
