"""The compiler: load, resolve, check and emit, and the `flowc` command."""

__version__ = "1.1.0"
