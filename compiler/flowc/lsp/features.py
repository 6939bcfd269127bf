"""Answers the editor's requests."""

from typing import NamedTuple

from lsprotocol import types

from flowc.fix import fixed
from flowc.load import ProjectPaths
from flowc.lsp import navigation
from flowc.lsp.completion import completions
from flowc.lsp.names import Named, describe
from flowc.lsp.protocol import Translator
from flowc.lsp.server import Server
from flowc.lsp.snapshot import Snapshot

_Positioned = (
    types.CompletionParams | types.DefinitionParams | types.HoverParams | types.ReferenceParams
)


def create_server(given: ProjectPaths | None = None) -> Server:
    """With no project `given`, it finds each file's own."""
    server = Server(given)
    server.feature(types.INITIALIZED)(lambda _: server.poll())
    for method in (
        types.TEXT_DOCUMENT_DID_OPEN,
        types.TEXT_DOCUMENT_DID_CHANGE,
        types.TEXT_DOCUMENT_DID_SAVE,
        types.TEXT_DOCUMENT_DID_CLOSE,
    ):
        server.feature(method)(lambda params: server.changed(params.text_document.uri))
    server.feature(
        types.TEXT_DOCUMENT_COMPLETION,
        types.CompletionOptions(trigger_characters=[" ", ".", "{", "("]),
    )(_completion)
    server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION,
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    )(_quick_fixes)
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    server.feature(types.TEXT_DOCUMENT_REFERENCES)(_references)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    return server


class _Target(NamedTuple):
    snapshot: Snapshot
    translate: Translator
    named: Named
    range: types.Range


def _target(ls: Server, params: _Positioned) -> _Target | None:
    """The known name under the cursor."""
    if not (located := ls.locate(params.text_document.uri)):
        return None
    snapshot, file = located
    translate = ls.translator(snapshot)
    offset = translate.offset(file, params.position)
    if not (found := navigation.named_at(snapshot, file, offset)):
        return None
    named, place = found
    span = snapshot.source(file).span(place.start, place.end)
    return _Target(snapshot, translate, named, translate.range(span))


def _definition(ls: Server, params: types.DefinitionParams) -> list[types.Location]:
    if not (target := _target(ls, params)):
        return []
    spans = navigation.definitions(target.snapshot, target.named)
    return [target.translate.location(span) for span in spans]


def _references(ls: Server, params: types.ReferenceParams) -> list[types.Location]:
    if not (target := _target(ls, params)):
        return []
    with_definition = params.context.include_declaration
    spans = navigation.references(target.snapshot, target.named, with_definition)
    return [target.translate.location(span) for span in spans]


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    if not (target := _target(ls, params)):
        return None
    summary, details = describe(target.snapshot.names, target.named)
    # Not Markdown: a tool's description is somebody else's text.
    text = f"{target.named.name}: {summary}\n\n{details}".rstrip()
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text), target.range)


def _completion(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    if not (located := ls.locate(params.text_document.uri)):
        return []
    snapshot, file = located
    translate = ls.translator(snapshot)
    offset = translate.offset(file, params.position)
    return [translate.completion(each) for each in completions(snapshot, file, offset)]


def _quick_fixes(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    if not (located := ls.locate(params.text_document.uri)):
        return []
    snapshot, file = located
    first, last = params.range.start.line + 1, params.range.end.line + 1
    return [
        ls.translator(snapshot).quick_fix(each, each.fix)
        for each in snapshot.analysis.diagnostics
        if each.fix
        and each.span.file == file
        and each.span.line <= last
        and each.span.end_line >= first
        and fixed(snapshot.source(each.fix.span.file), [each.fix])[1]
    ]
