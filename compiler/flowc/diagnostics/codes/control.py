"""Flow of control."""

from flowc.diagnostics import Code

UNREACHABLE_STEP = Code(
    "unreachable-step",
    "warning",
    "Unreachable step",
    "No path from the flow's first step leads here. Give the step an `id` and name "
    "it in a `next`, or remove it.",
)
FLOW_NEVER_STARTS = Code(
    "flow-never-starts",
    "warning",
    "Flow that nothing starts",
    "A flow with `if: false`, or a `pattern_*` that is not built in, starts only "
    "by `call`, `link` or `nlu_trigger`.",
)
ENDLESS_LOOP = Code(
    "endless-loop",
    "warning",
    "Loop that never waits",
    "A turn that runs 1,000 steps without waiting for the user ends in "
    "`pattern_internal_error`. A `collect` waits only while its slot is null. A loop "
    "with no way out at all is an error, unless a custom action in it might leave it.",
)
RECURSIVE_CALL = Code(
    "recursive-call",
    "warning",
    "Recursive call",
    "Each call adds a frame to the stack, and slots are shared and not reset until "
    "the outermost flow ends. To repeat steps, go back to one with `next`.",
)
BRANCH_FALLS_THROUGH = Code(
    "branch-falls-through",
    "warning",
    "Branch falls into another",
    "A step with no `next` goes on to the step listed after it, even if that one "
    "starts another branch. Write `next` to end the branch, or to say that it is meant.",
)
MISSING_NEXT = Code(
    "missing-next",
    "warning",
    "Step that needs a `next`",
    "When a nested list runs out, flowc goes on after the step that holds it. Rasa "
    "does not document this, so say where to go. A `noop` is there only for its `next`.",
)
MISSING_ELSE = Code(
    "missing-else",
    "warning",
    "Branches with no `else`",
    "When no branch holds, flowc goes on after the step that has them. Rasa does "
    "not document this, so say where to go.",
)
MISPLACED_LINK = Code(
    "misplaced-link",
    "warning",
    "Link that Rasa refuses",
    "A `link` ends its flow, so it takes no `next` and does not belong in a flow "
    "that is called. Only some patterns can be linked to, and "
    "`pattern_internal_error` may not link.",
)
MISPLACED_CALL = Code(
    "misplaced-call",
    "warning",
    "Call that Rasa refuses",
    "Under Rasa a pattern neither calls a flow nor is called. flowc runs the call.",
)
TWO_QUESTIONS = Code(
    "two-questions",
    "warning",
    "Collect with two questions",
    "A slot is asked for by a response or by `action_ask_<slot>`. Rasa refuses a "
    "project that has both.",
)
NEEDLESS_PERSISTENCE = Code(
    "needless-persistence",
    "warning",
    "Slot that needs no persisting",
    "A flow resets only the slots of its `collect` and `set_slots` steps and those "
    "of the flows that it calls. Rasa refuses any other in `persisted_slots`, and "
    "refuses `reset_after_flow_ends` beside it.",
)
INVALID_FLOW_ID = Code(
    "invalid-flow-id",
    "warning",
    "Flow id that Rasa refuses",
    "A flow's id has letters, digits, `_` and `-`, and does not start with `-`. A "
    "model may fail to start a flow with any other id. Put a readable label in `name`.",
)
