"""The agent card of `serve --a2a`, with the address at which its callers reach it."""

import re
import zlib

from a2a import types
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from flowc_runtime.agents.card_fetching import WELL_KNOWN_PATHS
from flowc_runtime.net.credentials import http_url
from flowc_runtime.server.gateway import Gateway, json_response
from flowc_runtime.spec.patterns import is_pattern

PATH = "/a2a"


def routes(gateway: Gateway) -> list[BaseRoute]:
    if public := gateway.host.services.address("a2a"):
        public = http_url(public, "this agent").rstrip("/").removesuffix(PATH)

    async def card(request: Request) -> Response:
        url = (public or _base_url(request)) + PATH
        response = json_response(agent_card_to_dict(_card(gateway, url)))
        tag = f'"{zlib.crc32(response.body):08x}"'
        if tag in request.headers.get("If-None-Match", ""):
            response = Response(status_code=304)
        # Private, as one caller's headers must not decide the address that another is given.
        response.headers.update({"ETag": tag, "Cache-Control": "private, max-age=300"})
        return response

    return [
        gateway.route("GET", prefix + path, card, "public")
        for prefix in ("", PATH)
        for path in WELL_KNOWN_PATHS
    ]


def _base_url(request: Request) -> str:
    """As the caller wrote it, by what the outermost proxy says."""
    forwarded = request.headers.get("Forwarded", "").partition(",")[0]

    def said(name: str, shape: str) -> str | None:
        found = re.search(rf'(?:^|;)\s*{name}="?([^";]*)', forwarded, re.IGNORECASE)
        text = found[1] if found else request.headers.get(f"X-Forwarded-{name}", "")
        text = text.partition(",")[0].strip()
        return text if re.fullmatch(shape, text, re.ASCII | re.IGNORECASE) else None

    base = request.base_url
    scheme = (said("proto", "https?") or base.scheme).lower()
    host = said("host", r"[\w.:\[\]-]+") or base.netloc
    prefix = said("prefix", r"/[\w./~-]*") or base.path
    return f"{scheme}://{host}{prefix.rstrip('/')}"


def _card(gateway: Gateway, url: str) -> types.AgentCard:
    skills = [
        types.AgentSkill(
            id=id,
            name=entry.name or id.replace("_", " "),
            description=entry.description or id,
            tags=[id],
        )
        for id, entry in gateway.host.program.entries.items()
        if not is_pattern(id) and entry.guard is not False
    ]
    card = types.AgentCard(
        name=gateway.settings.name,
        description=f"An assistant for: {', '.join(skill.name for skill in skills)}.",
        version="1",
        capabilities=types.AgentCapabilities(streaming=False, push_notifications=False),
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain", "application/json"],
        skills=skills,
    )
    for version in ("1.0", "0.3"):
        card.supported_interfaces.add(url=url, protocol_binding="JSONRPC", protocol_version=version)
    if gateway.settings.token:
        card.security_schemes["token"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes["token"].SetInParent()
    return card
