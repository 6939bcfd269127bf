"""Running the agent of a flow's `call` step: ReAct, or A2A."""

from flowc_runtime.engine.ports import AgentCall, AgentResult, AgentRunner

__all__ = ["AgentCall", "AgentResult", "AgentRunner"]
