"""Which way of understanding text an assistant uses."""

from typing import TYPE_CHECKING

from flowc_runtime.understanding import Understanding

if TYPE_CHECKING:
    from flowc_runtime.host.services import Services


def open_understanding(services: "Services") -> Understanding:
    program, options = services.program, services.options
    has_model = program.endpoints.command_generator.model or options.model is not None
    if options.offline or not has_model:
        from flowc_runtime.understanding.offline import OfflineMatcher

        return OfflineMatcher(program)
    from flowc_runtime.understanding.by_model import ModelUnderstanding

    return ModelUnderstanding(program)
