"""A whole project as it was written."""

from dataclasses import dataclass, field
from pathlib import Path

from flowc.diagnostics import Diagnostic
from flowc.diagnostics.source import Source
from flowc.load.agents import AgentFile
from flowc.load.config import Config
from flowc.load.domain import SessionConfig, Slot, Variation
from flowc.load.endpoints import Credentials, Endpoints, McpServer, ModelGroup
from flowc.load.flows import Flow
from flowc.load.nodes import Text
from flowc.load.python import ProjectPython
from flowc.load.reading import Hidden, Slip
from flowc.load.settings import Settings
from flowc.lock import Lock


@dataclass
class Definitions:
    """What the data and domain files define, merged. Each key knows its own place."""

    flows: dict[Text, Flow] = field(default_factory=dict)
    slots: dict[Text, Slot] = field(default_factory=dict)
    # A response with no variations was broken.
    responses: dict[Text, list[Variation]] = field(default_factory=dict)
    actions: list[Text] = field(default_factory=list)
    intents: list[Text] = field(default_factory=list)
    entities: list[Text] = field(default_factory=list)
    forms: list[Text] = field(default_factory=list)
    session_config: SessionConfig | None = None


@dataclass
class LoadedProject:
    root: Path
    own: Definitions
    defaults: Definitions  # flowc's patterns, and the slots and responses that they use
    config: Config
    endpoints: Endpoints
    has_endpoints: bool  # whether there is such a file
    mcp_servers: dict[Text, McpServer]
    model_groups: dict[Text, ModelGroup]
    credentials: Credentials
    agents: dict[Text, AgentFile]
    settings: Settings
    lock: Lock
    python: ProjectPython
    hidden: Hidden  # true if a part was unreadable; `name in hidden` if it may be there
    slips: list[Slip]
    sources: dict[str, Source]
    diagnostics: list[Diagnostic]
