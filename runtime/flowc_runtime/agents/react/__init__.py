"""ReAct sub-agents: a model that picks tools until its task is done."""
