"""Flow of data."""

from flowc.diagnostics import Code

SLOT_NEVER_SET = Code(
    "slot-never-set",
    "warning",
    "Slot read before it is set",
    "No step, tool, agent, button or custom action can have set the slot when it is "
    "read here, so it is null. flowc reads the `SlotSet(...)` calls of custom actions "
    "and hooks, and says nothing where it cannot tell what they set.",
)
SLOT_WAS_RESET = Code(
    "slot-was-reset",
    "warning",
    "Slot read after its reset",
    "When a flow ends or links to another, the slots of its `collect` and "
    "`set_slots` steps are reset. List a slot in that flow's `persisted_slots` to keep it.",
)
MISMATCHED_VALUE = Code(
    "mismatched-value",
    "warning",
    "Value that does not fit its slot",
    "A value in `set_slots` or `initial_value` is stored as it is written, with no "
    "conversion. Conditions and tools that expect the slot's type then go wrong.",
)
INDISTINCT_VALUES = Code(
    "indistinct-values",
    "warning",
    "Values that differ only by case",
    "An answer is matched to a categorical slot's `values` ignoring case, so two "
    "that differ in nothing else cannot be told apart.",
)
