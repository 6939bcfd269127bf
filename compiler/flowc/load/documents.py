"""The folder of text files that a search answers from."""

from collections.abc import Iterator
from dataclasses import replace

from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.loading import LIMIT_EXCEEDED, UNREADABLE_FILE
from flowc.diagnostics.codes.search import NO_DOCUMENTS
from flowc.diagnostics.source import Source
from flowc.diagnostics.suggest import unknown_name
from flowc.load.config import SearchPolicy
from flowc.load.context import Context
from flowc.load.files import Files, Unreadable, start_of

SUFFIX = ".txt"
MAX_CHARACTERS = 64 * 1024 * 1024  # of all documents together


def read_documents(policy: SearchPolicy | None, context: Context) -> dict[str, str]:
    """Each document's text, by its path. One that cannot be used is left out, with a warning."""
    if policy is None or policy.retriever or policy.outside_store:
        return {}
    source = policy.vector_store and policy.vector_store.source
    files, folder = context.files, context.files.name(source or "docs")
    documents, size, problems = {}, 0, len(context.diagnostics)
    for document in _readable(files, folder, context):
        if (size := size + len(document.text)) > MAX_CHARACTERS:
            message = f"the documents pass {MAX_CHARACTERS >> 20} MiB here, so the rest is left out"
            help = "keep them in a vector store, and search it with an `InformationRetrieval` class"
            span = start_of(document.name)
            context.report(LIMIT_EXCEEDED.at(span, message, help=help, severity="warning"))
            break
        if document.text.strip():
            documents[document.name] = document.text
    if not documents and problems == len(context.diagnostics):
        context.report(_none_found(files, folder, (source or policy.name).span))
    return documents


def _readable(files: Files, folder: str, context: Context) -> Iterator[Source]:
    def leave_out(diagnostic: Diagnostic) -> None:
        message = f"{diagnostic.message}, so it is not searched"
        context.report(replace(diagnostic, severity="warning", message=message))

    try:
        names = list(files.walk(folder, suffixes=(SUFFIX,)))
    except Unreadable as error:
        leave_out(error.diagnostic)
        return
    for name in names:
        try:
            document = files.read(name)
        except Unreadable as error:
            leave_out(error.diagnostic)
            continue
        if "\0" in document.text:
            leave_out(UNREADABLE_FILE.at(start_of(name), "this file is not text"))
        else:
            yield document


def _none_found(files: Files, folder: str, span: Span) -> Diagnostic:
    message = (
        f"`{folder}` has no `{SUFFIX}` documents, so a search says that there is no knowledge base"
    )
    help = "put text files there, or name their folder as `source` under `vector_store`"
    nearby = [name for name in files.beside(folder) if name != folder]
    return unknown_name(NO_DOCUMENTS, span, message, folder, nearby, otherwise=help)
