"""ReAct sub-agents: a model that picks tools until its task is done."""

from flowc_runtime.agents.react.runner import ReActRunner

__all__ = ["ReActRunner"]
