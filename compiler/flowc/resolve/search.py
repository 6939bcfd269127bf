"""`EnterpriseSearchPolicy`: its settings, and its documents as passages."""

import re
from collections.abc import Iterator
from textwrap import wrap

from flowc import ir
from flowc.resolve import endpoints
from flowc.resolve.scope import Scope, data, name_of
from flowc_runtime.spec import config

PASSAGE = 800  # characters, at most; a small embedding model reads little more


def resolve_search(scope: Scope) -> tuple[config.Search | None, ir.Knowledge | None]:
    """There are no settings where there is nothing to search."""
    loaded = scope.loaded
    if (policy := loaded.config.search_policy) is None:
        return None, None
    knowledge = ir.Knowledge(
        policy.name.span,
        {name: tuple(passages(text)) for name, text in loaded.documents.items()},
        name_of(policy.retriever) if policy.retriever else None,
        endpoints.template(policy.prompt_template or policy.prompt),
        name_of(policy.timezone) if policy.timezone else None,
    )
    settings = config.Search(
        endpoints.model(scope, policy.llm, "search"),
        endpoints.model(scope, policy.embeddings, "search_embeddings"),
        endpoints.template_text(knowledge.prompt),
        knowledge.retriever and knowledge.retriever.text,
        data(loaded.endpoints.vector_store) if policy.retriever else {},
        policy.vector_store.threshold if policy.vector_store else 0.0,
        policy.use_generative_llm,
        policy.citation_enabled,
        policy.check_relevancy,
        max(policy.max_messages_in_query, 1),
        policy.max_history,
        policy.include_date_time,
        str(policy.timezone or "UTC"),
    )
    return (settings if knowledge.passages or knowledge.retriever else None), knowledge


def passages(text: str) -> Iterator[str]:
    """A paragraph each, with any heading or question above it. A `Q:` keeps all its `A:`."""
    text = re.sub(r"\r\n?", "\n", text)
    for part in re.split(r"^(?=[ \t]*Q:)", text, flags=re.MULTILINE):
        is_pair = re.match(r"[ \t]*Q:.*?\n\s*A:", part, re.DOTALL)
        if is_pair and len(part) <= 5 * PASSAGE:
            yield part.strip()
            continue
        lead = ""
        for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n", part))):
            lead = f"{lead}\n{paragraph}".lstrip()
            if len(lead) > PASSAGE // 2 or re.search(r"[.!。！][\"'”’)]*$", lead):
                yield from _cut(lead)
                lead = ""
        if lead:
            yield lead


def _cut(paragraph: str) -> Iterator[str]:
    """Between sentences or lines where it can."""
    passage = ""
    for sentence in re.split(r"(?<=[.!?] )|(?<=[。！？\n])", paragraph):
        for piece in (
            wrap(sentence, PASSAGE, drop_whitespace=False)
            if len(sentence) > PASSAGE
            else [sentence]
        ):
            if len(passage) + len(piece) > PASSAGE and passage.strip():
                yield passage.strip()
                passage = ""
            passage += piece
    if passage.strip():
        yield passage.strip()
