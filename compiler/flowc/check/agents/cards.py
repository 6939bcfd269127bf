"""A2A agents against their cards: a file of the project, or the copy in the lock."""

from collections.abc import Iterator, Mapping
from typing import Any

from flowc import ir
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes import agents as codes
from flowc.diagnostics.codes.loading import IGNORED_SETTING
from flowc.diagnostics.wording import some_of
from flowc_runtime.agents import cards
from flowc_runtime.spec.environment import address_variable


def check(project: ir.Project) -> Iterator[Diagnostic]:
    for name, agent in project.agents.items():
        if not isinstance(agent, ir.ExternalAgent):
            continue
        if (source := agent.card_source) is None:
            if "configuration.agent_card" not in agent.keys and not project.partial:
                yield codes.MISSING_CARD.at(
                    agent.keys.get("configuration", agent.name.span),
                    f"`{name}` is an A2A agent, and has no `agent_card`",
                    help="under `configuration:`, add `agent_card:` with a file or a URL",
                )
        elif agent.card is not None:
            yield from _card(agent, source, agent.card)
        elif "://" in source.text and not _is_http(source.text):
            message = f"the card of `{name}` is not at an http:// or https:// URL"
            yield codes.INVALID_CARD.at(source.span, message)
        elif _is_http(source.text) and (locked := project.lock.cards.get(name)):
            yield from _card(agent, source, locked)


def _card(
    agent: ir.ExternalAgent, source: ir.Name, card: Mapping[str, Any]
) -> Iterator[Diagnostic]:
    its_card = f"the card of `{agent.name.text}`"
    if not (offered := cards.interfaces(card)):
        yield codes.INVALID_CARD.at(
            source.span,
            f"{its_card} does not say where the agent listens",
            help="a card has a `url`, or a list of `supportedInterfaces` that each have one",
        )
        return
    if (interface := cards.usable_interface(card)) is None:
        bindings = some_of(dict.fromkeys(it.binding for it in offered))
        yield codes.UNSUPPORTED_TRANSPORT.at(
            source.span,
            f"{its_card} offers only {bindings.replace('`GRPC`', 'gRPC')},"
            " which flowc does not speak",
            help="ask its provider to offer JSON-RPC or HTTP+JSON as well",
        )
    elif card is agent.card and not _is_http(interface.url):  # the lock keeps no address
        message = f"the `url` in {its_card} is not an http:// or https:// URL"
        help = f"correct it, or set {address_variable('agent', agent.name.text)}"
        yield codes.INVALID_CARD.at(source.span, message, help=help, severity="warning")

    if agent.push_url and not cards.offers(card, "pushNotifications"):
        yield codes.PUSH_NOT_OFFERED.at(
            agent.keys.get("configuration.push_notification_url", agent.push_url.span),
            f"{its_card} lacks `pushNotifications`, so each turn will wait for the task",
            help="remove this line, or get a card that has the capability",
        )
    if extensions := _required_extensions(card):
        message = f"{its_card} requires {some_of(extensions)}, and flowc uses no A2A extension"
        yield IGNORED_SETTING.at(source.span, message, help="the agent may refuse every message")
    if "configuration.auth" not in agent.keys and (schemes := _required_schemes(card)):
        yield codes.MISSING_AUTH.at(
            source.span,
            f"{its_card} asks for credentials ({some_of(schemes)}), and none are configured",
            help="under `configuration:`, add `auth:` with `api_key`, `token` or `oauth`",
        )


def _required_extensions(card: Mapping[str, Any]) -> list[object]:
    match card:
        case {"capabilities": {"extensions": list(extensions)}}:
            return [e.get("uri") for e in extensions if isinstance(e, dict) and e.get("required")]
    return []


def _required_schemes(card: Mapping[str, Any]) -> list[str]:
    """Requirements are alternatives, and an empty one lets anyone in."""
    current = card.get("securityRequirements")
    given = current or card.get("security")
    options = [
        option.get("schemes") if current else option
        for option in (given if isinstance(given, list) else ())
        if isinstance(option, Mapping)
    ]
    if not all(isinstance(option, Mapping) and option for option in options):
        return []
    return list(dict.fromkeys(name for option in options for name in option or ()))


def _is_http(url: str) -> bool:
    return url.strip().lower().startswith(("http://", "https://", "${"))
