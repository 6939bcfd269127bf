"""What the compiler says about a project: one record, several renderers."""

from flowc.diagnostics.record import Code, Diagnostic, Fix, Note, Severity, Span

__all__ = ["Code", "Diagnostic", "Fix", "Note", "Severity", "Span"]
