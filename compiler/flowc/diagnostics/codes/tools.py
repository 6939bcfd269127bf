"""Tool calls."""

from flowc.diagnostics import Code

UNCHECKED_TOOLS = Code(
    "unchecked-tools",
    "warning",
    "Unchecked tools",
    "A build never asks a server anything: it reads tool schemas from `flowc.lock`. "
    "Until the server is in the lock, a wrong tool, parameter or path fails only in "
    "a conversation. Start the server, run `flowc lock` and commit the file.",
)
UNKNOWN_TOOL = Code(
    "unknown-tool",
    "error",
    "Unknown tool",
    "By `flowc.lock`, the server has no tool of this name. Mend the name, or run "
    "`flowc lock` if the tool is new.",
)
UNKNOWN_PARAMETER = Code(
    "unknown-parameter",
    "error",
    "Unknown parameter",
    "The tool's input schema has no such parameter. A server would refuse the call, "
    "or drop the value without a word.",
)
DUPLICATE_PARAMETER = Code(
    "duplicate-parameter",
    "error",
    "Parameter given twice",
    "Two entries of `mapping.input` name the same parameter, and only one value can "
    "be sent. Rename or remove one.",
)
MISSING_PARAMETER = Code(
    "missing-parameter",
    "error",
    "Missing parameter",
    "The tool requires a parameter that `mapping.input` does not give, so every call "
    "would be refused. Inputs are slots: for a constant, use a slot with an "
    "`initial_value`.",
)
PARAMETER_TYPE = Code(
    "parameter-type",
    "error",
    "Wrong type for a parameter",
    "The slot's type is not one that the parameter takes. It is a warning where some "
    "values get through: text is converted to a number if it spells one, and a number "
    "or a boolean to text. A `float` slot suits an `integer` parameter.",
)
VALUE_OUTSIDE_ENUM = Code(
    "value-outside-enum",
    "warning",
    "Value that the tool does not take",
    "The parameter takes a fixed list of values, and the slot can hold "
    "another. Such an answer is refused and asked for again. Letter case counts. It is an "
    "error if the tool takes none of the slot's values.",
)
UNKNOWN_RESULT_FIELD = Code(
    "unknown-result-field",
    "error",
    "Unknown result field",
    "The tool's result has nothing at this path, so the slot would always be null. "
    "Python servers wrap a result that is not an object in a field named `result`. "
    "In a Jinja2 mapping that has a fallback, this is a warning.",
)
NO_OUTPUT_SCHEMA = Code(
    "no-output-schema",
    "warning",
    "Tool with no output schema",
    "A tool with no output schema usually returns text alone. `structuredContent` is "
    "then read from the text if that is a JSON object; otherwise the call fails. Map "
    "`result.content`, give the tool a return type, or describe its result under "
    "`[tool.flowc.result-schemas]`.",
)
UNCHECKED_PATH = Code(
    "unchecked-path",
    "warning",
    "Unchecked path",
    "The output schema allows any field here (`dict[str, Any]` does), so it cannot "
    "show that this one exists. Give the tool a precise return type, or describe its "
    "result under `[tool.flowc.result-schemas]`.",
)
RESULT_TYPE = Code(
    "result-type",
    "warning",
    "Wrong type for a slot",
    "A tool's value is stored as it comes, so conditions on the slot would see a type "
    'that they do not expect: `"4"` is not `4`. Change the slot\'s type, or convert '
    "the value with a Jinja2 filter such as `float` or `string`.",
)
CORRECTION_PAST_CALL = Code(
    "correction-past-call",
    "warning",
    "Call that a correction cannot undo",
    "A correction rewinds a flow to the question that it answers, and runs the steps "
    "after it again. flowc does not repeat a tool that may have effects: the user is "
    "told that it is too late. Ask everything before the call, or `link` to another "
    "flow after it. If a second call is harmless, have the tool declare itself "
    "read-only, or list it in `[tool.flowc] repeatable-tools`.",
)
UNKNOWN_TOOL_IN_SETTINGS = Code(
    "unknown-tool-in-settings",
    "warning",
    "Setting for an unknown tool",
    "An entry of `repeatable-tools` or `result-schemas` in `[tool.flowc]` names no "
    "tool of the project's servers, so it has no effect.",
)
UNCALLABLE_TOOL = Code(
    "uncallable-tool",
    "warning",
    "Tool that cannot be called",
    "The tool's `execution.taskSupport` is `required`: its server runs it only as an MCP task, "
    "and flowc makes plain calls. Every call fails.",
)
INVALID_META_KEY = Code(
    "invalid-meta-key",
    "warning",
    "`_meta` key that MCP does not allow",
    "A key of `meta_map` is a name of letters, digits, `-`, `_` and `.` that starts and ends "
    "with a letter or digit, after an optional prefix such as `com.example/`. `progressToken`, "
    "and prefixes such as `io.modelcontextprotocol/`, belong to the protocol. A server may "
    "refuse or misread any other.",
)
