"""The lock."""

from flowc.diagnostics import Code

DAMAGED_LOCK = Code(
    "damaged-lock",
    "error",
    "Damaged lock",
    "`flowc.lock` cannot be read, most often after a merge or an edit by hand. "
    "Run `flowc lock`, which writes it again from the live servers.",
)
LOCK_TOO_NEW = Code(
    "lock-too-new",
    "error",
    "Lock from a newer flowc",
    "`flowc.lock` is in a format that this version does not know. Upgrade flowc, "
    "or delete the file and run `flowc lock`.",
)
BAD_RESULT_SCHEMA = Code(
    "bad-result-schema",
    "error",
    "Unreadable result schema",
    "An entry of `[tool.flowc.result-schemas]` is a JSON Schema written as a TOML "
    "table, or the path of a JSON file that holds one, from the project's folder.",
)
