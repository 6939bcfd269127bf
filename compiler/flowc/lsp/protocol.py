"""The compiler's records as the protocol's, with columns in the client's units."""

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from flowc.diagnostics import Diagnostic, Fix, Span
from flowc.lsp.completion import Completion
from flowc.lsp.names import describe, is_builtin
from flowc.lsp.places import Kind
from flowc.lsp.snapshot import Snapshot

_ICON = types.CompletionItemKind
_ICONS: dict[Kind, types.CompletionItemKind] = {
    "action": _ICON.Function,
    "agent": _ICON.Class,
    "flow": _ICON.Module,
    "operand": _ICON.Variable,
    "response": _ICON.Constant,
    "slot": _ICON.Variable,
    "step": _ICON.Reference,
    "tool": _ICON.Method,
    "value": _ICON.EnumMember,
}


class Translator:
    def __init__(self, snapshot: Snapshot, codec: PositionCodec) -> None:
        self._snapshot = snapshot
        self._units = codec.client_num_units

    def offset(self, file: str, position: types.Position) -> int:
        source, column, units = self._snapshot.source(file), 1, 0
        for character in source.line(position.line + 1):
            if (units := units + self._units(character)) > position.character:
                break
            column += 1
        return source.offset(position.line + 1, column)

    def range(self, span: Span) -> types.Range:
        source = self._snapshot.source(span.file)

        def position(line: int, column: int) -> types.Position:
            return types.Position(line - 1, self._units(source.line(line)[: column - 1]))

        return types.Range(position(*span[1:3]), position(*span[3:]))

    def uri(self, file: str) -> str:
        return from_fs_path(str(self._snapshot.path(file))) or ""

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri(span.file), self.range(span))

    def edit(self, fix: Fix) -> types.TextEdit:
        return types.TextEdit(self.range(fix.span), fix.replacement)

    def diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        return types.Diagnostic(
            range=self.range(found.span),
            message="\n".join(filter(None, (found.message, found.help))),
            severity=types.DiagnosticSeverity[found.severity.title()],
            code=found.code.name,
            source="flowc",
            related_information=[
                types.DiagnosticRelatedInformation(self.location(span), message)
                for span, message in found.notes
            ],
        )

    def quick_fix(self, found: Diagnostic, fix: Fix) -> types.CodeAction:
        written = " ".join(fix.replacement.split())
        return types.CodeAction(
            title=f"Change to `{written}`" if written else "Remove this",
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[self.diagnostic(found)],
            is_preferred=True,
            edit=types.WorkspaceEdit({self.uri(fix.span.file): [self.edit(fix)]}),
        )

    def completion(self, found: Completion) -> types.CompletionItem:
        project, named = self._snapshot.names, found.named
        summary, details = describe(project, named)
        return types.CompletionItem(
            label=named.name,
            kind=_ICONS.get(named.kind, _ICON.Field),
            detail=summary,
            documentation=details or None,
            sort_text=f"{is_builtin(project, named):d}{named.name}",
            text_edit=self.edit(found.edit),
            additional_text_edits=found.also and [self.edit(found.also)],
            insert_text_mode=types.InsertTextMode.AsIs,
        )
