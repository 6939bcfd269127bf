"""Parses conditions and output mappings, and binds the slots that they name."""

from collections.abc import Iterable

from flowc import ir
from flowc.diagnostics import Code, Diagnostic
from flowc.diagnostics.codes.conditions import INVALID_CONDITION, INVALID_REGEX
from flowc.diagnostics.codes.names import INVALID_MAPPING
from flowc.load import Text, steps
from flowc.resolve.scope import Scope, text_of
from flowc_grammar import ParseError, RegexError, parse_condition, parse_path
from flowc_grammar import conditions as tree


def condition(scope: Scope, written: Text) -> ir.Condition:
    source = text_of(written)
    try:
        parsed = parse_condition(source.text)
    except ParseError as error:
        code = INVALID_REGEX if isinstance(error, RegexError) else INVALID_CONDITION
        scope.report(unparsed(code, source, error))
        return ir.Condition(source, None)
    slots = []
    for node in tree.walk(parsed):
        match node:
            case tree.Name(parts=("slots", str(slot), *_)):
                start = node.start + len("slots.")
                name = ir.Name(slot, source.at(start, start + len(slot)))
                slots.append(scope.use("slot", name))
    return ir.Condition(source, parsed, tuple(slots))


def unparsed(code: Code, source: ir.Text, error: ParseError) -> Diagnostic:
    return code.at(source.at(error.start, error.end), error.message, help=error.advice)


def rejections(scope: Scope, written: Iterable[steps.Rejection]) -> tuple[ir.Rejection, ...]:
    return tuple(
        ir.Rejection(condition(scope, each.condition), scope.use("response", each.utter))
        for each in written
    )


def tool_output(scope: Scope, written: steps.Output) -> ir.ToolOutput:
    path = parse_path(str(written.value))
    source = text_of(written.value, None if path else "mapping")
    if source.jinja and (error := source.jinja.error):
        cause = getattr(error, "message", None) or "it is nested too deeply"
        message = f"this is neither a path nor a Jinja2 expression: {cause.rstrip('.')}"
        help = "a path looks like `result.structuredContent.rows[0].id`"
        scope.report(INVALID_MAPPING.at(source.span, message, help=help))
    return ir.ToolOutput(scope.use("slot", written.slot), source, path)
