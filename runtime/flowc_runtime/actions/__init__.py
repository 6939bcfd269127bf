"""Running custom actions: functions, rasa-sdk classes and action servers."""

from flowc_runtime.engine.ports import ActionResult, Actions

__all__ = ["ActionResult", "Actions"]
