"""`flowc explain`: what a diagnostic's code means."""

import argparse
import textwrap

from flowc.diagnostics.codes import all_codes, families
from flowc.diagnostics.suggest import suggest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", metavar="CODE", nargs="?", help="a code (default: list them all)")


def run(args: argparse.Namespace) -> int:
    if args.code is None:
        print(_listing())
        return 0
    codes = all_codes()
    code = codes.get(args.code.lower().replace("_", "-"))
    if code is None:
        near = suggest(args.code, codes)
        help = f"did you mean `{near.name}`?" if near else "`flowc explain` lists them"
        args.parser.error(f"no check is named `{args.code}`; {help}")
        return 2
    print(f"{code.severity}[{code.name}]: {code.title}\n\n{_wrapped(code.explanation)}")
    if code.severity == "warning":
        print(f"\nTo silence it on one line, add `# flowc: ignore[{code.name}]`.")
    return 0


def _listing() -> str:
    width = max(map(len, all_codes()))
    return "\n\n".join(
        "\n".join([family, *(f"  {c.name:{width}}  {c.severity:7}  {c.title}" for c in codes)])
        for family, codes in families().items()
    )


def _wrapped(markdown: str) -> str:
    """Prose filled to the usual width, with examples left as they are."""
    return "\n\n".join(
        paragraph
        if paragraph.startswith(("```", " ", "-"))
        else textwrap.fill(paragraph, 79, break_on_hyphens=False, break_long_words=False)
        for paragraph in markdown.strip().split("\n\n")
    )
