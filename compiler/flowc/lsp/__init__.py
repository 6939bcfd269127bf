"""The language server: the compiler's passes, run on what is being typed."""
