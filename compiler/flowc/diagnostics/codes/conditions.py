"""Conditions."""

from flowc.diagnostics import Code

INVALID_CONDITION = Code(
    "invalid-condition",
    "error",
    "Invalid condition",
    "Conditions have `and`, `or`, `not`, comparisons, `contains` and `matches`. "
    "They have no arithmetic, functions, indexing, `in` or chained comparisons.",
)
INVALID_REGEX = Code(
    "invalid-regex",
    "error",
    "Invalid regular expression",
    "`matches` takes a Python regular expression in quotes. Backslashes reach it "
    "as they are written.",
)
SLOW_REGEX = Code(
    "slow-regex",
    "warning",
    "Slow regular expression",
    "On a text that almost matches, each further character can double the time that Python's "
    "`re` takes. flowc searches in a slower but bounded way instead, and a search that still "
    "takes too long is an error in the conversation.",
)
UNKNOWN_CONTEXT_FIELD = Code(
    "unknown-context-field",
    "warning",
    "Unknown context field",
    "`context` has `flow_id`, `step_id`, and in a pattern that pattern's own "
    "fields. Any other field is undefined: it is false, and equal to no value.",
)
MISSING_SLOTS_PREFIX = Code(
    "missing-slots-prefix",
    "warning",
    "Slot without `slots.`",
    "A condition reads a slot as `slots.name`. The name alone is undefined, "
    "whatever the slot holds.",
)
BARE_WORD = Code(
    "bare-word",
    "warning",
    "Bare word",
    "A word without quotes is looked up as a name, and is undefined. Text needs quotes.",
)
NONE_IS_NOT_NULL = Code(
    "none-is-not-null",
    "warning",
    "`None` is not `null`",
    "In a condition `None` is an undefined name, and an unset slot holds `null`. So "
    "`slots.x is None` is never true, and `slots.x is not None` always is.",
)
MISMATCHED_TYPES = Code(
    "mismatched-types",
    "warning",
    "Mismatched types",
    'Conditions convert nothing: `5` is not `"5"`, and `true` is not `"true"`. '
    "Values of different types are never equal, and neither is the greater.",
)
IMPOSSIBLE_VALUE = Code(
    "impossible-value",
    "warning",
    "Value outside the list",
    "A categorical slot holds one of its `values`, spelt as it is there, so a "
    "comparison with any other value has only one outcome.",
)
MIXED_AND_OR = Code(
    "mixed-and-or",
    "warning",
    "`and` mixed with `or`",
    "`and` does not bind tighter than `or`. Both group to the right, so "
    "`a and b or c` means `a and (b or c)`. Brackets say which is meant.",
)
CONSTANT_CONDITION = Code(
    "constant-condition",
    "warning",
    "Condition with one outcome",
    "The condition is always true, or always false, whatever the slots hold. A "
    "common cause is `slots.x = 1 or 2`, where `2` is a condition of its own.",
)
SHADOWED_BRANCH = Code(
    "shadowed-branch",
    "warning",
    "Branch that is never taken",
    "Branches and rejections are tried in order, and the first that holds wins. "
    "Put the narrower condition first.",
)
