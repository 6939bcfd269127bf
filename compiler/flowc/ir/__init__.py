"""The resolved project, which the checks, the emitter and the editor read."""

# ruff: noqa: F401
# mypy: implicit-reexport

from flowc.ir.domain import (
    SLOT_TYPES,
    Button,
    IntentMapping,
    Response,
    Slot,
    SlotEquals,
    Validation,
    Variation,
)
from flowc.ir.flows import (
    Assignment,
    Branch,
    CallAgent,
    CallFlow,
    CallTool,
    Collect,
    Edge,
    Flow,
    Link,
    Listen,
    Noop,
    Place,
    Rejection,
    RunAction,
    RunComputed,
    Say,
    SetSlots,
    Step,
    ToolInput,
    ToolOutput,
)
from flowc.ir.guarantees import Assumptions, Confirmed, Guarantee
from flowc.ir.project import Kind, Project, Reference, Symbol
from flowc.ir.python import PythonEffects
from flowc.ir.services import Agent, Connection, ExternalAgent, Knowledge, ReActAgent, Server
from flowc.ir.text import Condition, Name, Template, Text
