"""The two small languages inside a project: conditions and output paths.

The trees are in `flowc_grammar.conditions` and `flowc_grammar.paths`.
"""

from flowc_grammar.errors import ParseError, RegexError
from flowc_grammar.parser import parse_condition
from flowc_grammar.paths import parse_path
from flowc_grammar.templates import Placeholder, Template, Text, parse_template

__all__ = [
    "ParseError",
    "Placeholder",
    "RegexError",
    "Template",
    "Text",
    "parse_condition",
    "parse_path",
    "parse_template",
]
