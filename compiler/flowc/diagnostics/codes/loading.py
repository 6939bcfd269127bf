"""Files and their shape."""

from flowc.diagnostics import Code

NO_PROJECT = Code(
    "no-project",
    "error",
    "No project here",
    "The folder has neither flows under `data/` nor a domain. Name the project's "
    "folder, point `--data` and `--domain` at its files, or start one with `flowc init`. "
    "With a domain, and flows beside it instead of under `data/`, this is a warning.",
)
UNREADABLE_FILE = Code(
    "unreadable-file",
    "error",
    "Unreadable file",
    "The file cannot be opened, or is not text. flowc reads UTF-8, UTF-16 and UTF-32.",
)
MISSING_FILE = Code(
    "missing-file",
    "error",
    "Missing file",
    "A prompt template or an agent card is named, but is not there. Such files are "
    "read at build time, from paths relative to the project's folder. A template's "
    "path that holds `${VAR}` is a warning, and the built-in prompt is used.",
)
INVALID_SYNTAX = Code(
    "invalid-syntax",
    "error",
    "Syntax error",
    "The file is not well-formed YAML, JSON or TOML. In YAML the usual causes are "
    "indentation, a tab, and unquoted text that holds `: ` or starts with `{`. Names "
    "that the file may define are not reported as unknown until it can be read.",
)
MERGE_CONFLICT = Code(
    "merge-conflict",
    "error",
    "Unresolved merge conflict",
    "The file still has the markers that Git writes around a conflict. Keep one side "
    "and delete the markers.",
)
LIMIT_EXCEEDED = Code(
    "limit-exceeded",
    "error",
    "File too large or too deep",
    "A file may have 16 MiB, 1,000,000 values and 128 levels of nesting, and its "
    "aliases may expand to 200,000 values. Split a large file. Give deeply nested "
    "steps an `id` and move them to the top of their flow.",
)
DUPLICATE_KEY = Code(
    "duplicate-key",
    "error",
    "Key given twice",
    "A mapping has the same key twice, so one value would be lost. Often the `- ` "
    "that starts a new step is missing.",
)
DUPLICATE_DEFINITION = Code(
    "duplicate-definition",
    "error",
    "Defined twice",
    "Two flows, sub-agents or MCP servers have one name, or a slot has two types. "
    "Rename or remove one. A slot, a response, a model group or `session_config` may "
    "be repeated exactly; where the two differ otherwise, that is a warning, and the "
    "first in the order of file names is used.",
)
WRONG_SHAPE = Code(
    "wrong-shape",
    "error",
    "Wrong kind of value",
    "A list, a mapping, text, a number or a boolean stands where another is needed. "
    "Look for a missing `- `, or for wrong indentation.",
)
INVALID_VALUE = Code(
    "invalid-value",
    "error",
    "Invalid value",
    "The value is of the right kind, but is not one that this key takes: an unknown "
    "type of slot, an empty list of steps, a timeout of zero.",
)
MISSING_KEY = Code(
    "missing-key",
    "error",
    "Missing key",
    "A required key is absent, misspelt or has no value. A rejection, for one, needs "
    "exactly `if` and `utter`.",
)
UNKNOWN_KEY = Code(
    "unknown-key",
    "warning",
    "Unknown key",
    "The key means nothing here and is ignored. It may be misspelt, or indented under "
    "the wrong parent. A misspelt key is "
    "an error if the project needs what it holds, as with `slot:` for `slots:`; the names "
    "under it are then not reported one by one.",
)
INVALID_STEP = Code(
    "invalid-step",
    "error",
    "Invalid step",
    "A step has exactly one of `action`, `collect`, `set_slots`, `call`, `link` and "
    "`noop`. `if` is not a step: branches go under a step's `next`, and `noop: true` "
    "makes a step that only branches.",
)
UNUSUAL_SHAPE = Code(
    "unusual-shape",
    "warning",
    "Unusual way to write a step",
    "The meaning is clear and flowc follows it, but this is not the documented form, "
    "and Rasa may refuse it or read it otherwise.",
)
UNSUPPORTED = Code(
    "unsupported-feature",
    "warning",
    "Part of Rasa that flowc leaves out",
    "flowc compiles flows. It ignores stories, rules, forms, trained NLU, coexistence "
    "routing, the intentless policy, NLG servers and custom slot classes. What depends on "
    "them will behave differently than under Rasa.",
)
IGNORED_SETTING = Code(
    "ignored-setting",
    "warning",
    "Setting that has no effect",
    "The project configures something that flowc will not do: a channel, an event broker, a "
    "custom component, or a key that does not apply where it stands. The message says what "
    "happens instead. Remove the setting or, if Rasa reads the same file, silence the warning.",
)
CANNOT_START = Code(
    "cannot-start",
    "warning",
    "Setting that the assistant will refuse",
    "The assistant fails on this when it opens: a store that flowc lacks, an address that is "
    "not HTTP, a missing file, an import of something that the project does not have. It is "
    "a warning because the environment may replace the setting, as `FLOWC_STORE_URL` does.",
)
UNKNOWN_CODE = Code(
    "unknown-code",
    "warning",
    "Nothing to silence",
    "A `# flowc: ignore[...]` comment, or `ignore` in `[tool.flowc]`, names a code "
    "that does not exist.",
)
