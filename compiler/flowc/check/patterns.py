"""The patterns that the runtime starts, and the fields of `context` in each."""

from flowc_runtime.spec import patterns

_NAMES = (name for name in vars(patterns).values() if isinstance(name, str))
PATTERN_CONTEXT = {n: patterns.CONTEXT.get(n, ()) for n in _NAMES if patterns.is_pattern(n)}
FRAME_FIELDS = frozenset({"flow_id", "step_id"})
ALL_FIELDS = FRAME_FIELDS.union(*PATTERN_CONTEXT.values())
