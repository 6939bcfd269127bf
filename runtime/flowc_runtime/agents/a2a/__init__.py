"""Delegating to external agents over the A2A protocol."""

from flowc_runtime.agents.a2a.opening import connect
from flowc_runtime.agents.a2a.runner import A2ARunner

__all__ = ["A2ARunner", "connect"]
