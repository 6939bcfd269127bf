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
SLOT_MAY_BE_UNSET = Code(
    "slot-may-be-unset",
    "warning",
    "Slot that may be unset",
    "On some path to this step the slot is null: a branch skips its question, a link "
    "resets it, or a tool's result may lack the field. A response would show `None`, "
    "and a call that requires it would fail. The notes show the path. Test the slot "
    "first, or set it on every path. flowc says nothing where an action that it cannot "
    "read may have set the slot.",
)
NO_VARIATION_FITS = Code(
    "no-variation-fits",
    "warning",
    "No variation fits",
    "Every variation of the response has a condition, and the slot can have a value here "
    "for which none holds. The user would be told that something went wrong.",
)
UNKNOWN_FIELD = Code(
    "unknown-field",
    "warning",
    "Unknown field",
    "The slot holds a tool's result or a constant here, and that has no such field. A "
    "test of it is false, and a template shows nothing or fails.",
)
REFUSED_VALUE = Code(
    "refused-value",
    "warning",
    "Value that the tool refuses",
    "A constant, or another tool's result, reaches a parameter whose schema does not "
    "allow it, so the call would fail. A user's answer needs no check of yours: one that "
    "the schema refuses is asked for again.",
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
