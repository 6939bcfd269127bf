"""Models that the runtime would not know how to reach."""

from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.models import UNSUPPORTED_PROVIDER
from flowc.diagnostics.suggest import unknown_name
from flowc_runtime.models.providers import PROVIDERS


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for provider in project.providers:
        if provider.text.lower() not in PROVIDERS and "${" not in provider.text:
            yield unknown_name(
                UNSUPPORTED_PROVIDER,
                provider.span,
                f"flowc does not know how to reach the provider `{provider.text}`",
                provider.text,
                PROVIDERS,
                otherwise="give as `api_base` its OpenAI-compatible address, or that of a "
                "gateway such as LiteLLM's proxy",
            )
