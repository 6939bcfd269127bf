"""What a response shows of the slots."""

from flowc import ir
from flowc_runtime.spec import placeholders


def shown_by(project: ir.Project, response: str | None) -> list[str]:
    """The slots that every variation of a response shows, in the order of the first."""
    found = project.responses.get(response or "")
    each = [_shown(variation) for variation in (found.variations if found else ())]
    common = (name for name in (each[0] if each else ()) if all(name in other for other in each))
    return [name for name in common if name in project.slots]


def unknown_in(project: ir.Project, response: str | None) -> set[str]:
    """The names that a response shows, and that are no slot's."""
    found = project.responses.get(response or "")
    names = {name for each in (found.variations if found else ()) for name in _shown(each)}
    return names - project.slots.keys()


def filled_into(project: ir.Project, response: str | None) -> list[str]:
    """The slots whose values go into any variation of a response."""
    found = project.responses.get(response or "")
    names = (name for each in (found.variations if found else ()) for name in _filled_into(each))
    return [name for name in dict.fromkeys(names) if name in project.slots]


def _shown(variation: ir.Variation) -> list[str]:
    # One that is chosen by a slot's value tells that value.
    names = [name.text for name in variation.condition.slots] if variation.condition else []
    names += (test.slot.text for test in variation.equals)
    names += _filled_into(variation)
    return list(dict.fromkeys(names))


def _filled_into(variation: ir.Variation) -> list[str]:
    names: list[str] = []
    for text in variation.texts:
        if text.jinja:
            names += (str(k[1] if k[0] == "slots" and k[1:] else k[0]) for k in text.jinja.paths)
        elif not variation.jinja:
            placeholders.fill(text.text, names.append)
    return names
