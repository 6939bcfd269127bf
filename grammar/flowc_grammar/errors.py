"""The one error that parsing raises."""


class ParseError(ValueError):
    """What is wrong, where (`text[start:end]`), and what to write instead."""

    def __init__(self, message: str, start: int, end: int, advice: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.start = start
        self.end = end
        self.advice = advice


class RegexError(ParseError):
    """The text after `matches` is not a regular expression."""
