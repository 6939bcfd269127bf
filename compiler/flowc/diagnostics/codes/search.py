"""Answering from a project's documents."""

from flowc.diagnostics import Code

NO_DOCUMENTS = Code(
    "no-documents",
    "warning",
    "Nothing to search",
    "`EnterpriseSearchPolicy` answers from the `.txt` files under `vector_store.source`, or "
    "under `docs`. They are compiled into the package, so they must be there at build time. "
    "With none, `action_trigger_search` says `utter_no_knowledge_base`.",
)
NEVER_SEARCHED = Code(
    "never-searched",
    "warning",
    "Documents that no flow searches",
    "Only the step `action: action_trigger_search` searches. The default `pattern_search` "
    "says that there is no knowledge base, so define your own, with that step.",
)
