"""Reading an A2A agent's card, of any version, as plain data. The compiler does so too."""

from collections.abc import Mapping
from typing import Any, NamedTuple

BINDINGS = ("JSONRPC", "HTTP+JSON")
_SPELLINGS = {"JSON-RPC": "JSONRPC", "REST": "HTTP+JSON"}


class Interface(NamedTuple):
    url: str
    binding: str
    legacy: bool  # it is said to speak a version before 1.0, or none is given
    tenant: str = ""


def interfaces(card: Mapping[str, Any]) -> list[Interface]:
    """Every way to reach the agent, the one that it prefers first."""
    listed = [
        *_objects(card.get("supportedInterfaces")),
        {"url": card.get("url"), "transport": card.get("preferredTransport")},
        *_objects(card.get("additionalInterfaces")),
    ]
    return [_interface(it, card) for it in listed if isinstance(it.get("url"), str)]


def usable_interface(card: Mapping[str, Any]) -> Interface | None:
    return next((it for it in interfaces(card) if it.binding in BINDINGS), None)


def offers(card: Mapping[str, Any], capability: str) -> bool:
    capabilities = card.get("capabilities")
    return isinstance(capabilities, Mapping) and capabilities.get(capability) is True


def _interface(entry: Mapping[str, Any], card: Mapping[str, Any]) -> Interface:
    binding = str(entry.get("protocolBinding") or entry.get("transport") or "JSONRPC")
    unstated = "1.0" if "protocolBinding" in entry else "0.3"
    version = entry.get("protocolVersion") or card.get("protocolVersion") or unstated
    return Interface(
        entry["url"],
        _SPELLINGS.get(binding.upper(), binding.upper()),
        str(version).startswith("0"),
        str(entry.get("tenant") or ""),
    )


def _objects(value: Any) -> list[Mapping[str, Any]]:
    items = value if isinstance(value, list | tuple) else ()
    return [item for item in items if isinstance(item, Mapping)]
