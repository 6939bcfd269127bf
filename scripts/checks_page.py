"""Writes docs/checks.md from the codes, which `flowc explain` reads too."""

from pathlib import Path

from flowc.diagnostics.codes import families

INTRODUCTION = """\
# Checks

<!-- Written by scripts/checks_page.py from compiler/flowc/diagnostics/codes. -->

An **error** has no sensible meaning, or is certain to fail when reached. A **warning** is
probably a mistake, and [can be silenced](diagnostics.md#silencing-a-warning).
`flowc explain CODE` prints an entry. Each code links to an example of its message.
"""


def page() -> str:
    lines = [INTRODUCTION]
    for family, codes in families().items():
        lines += [f"## {family}", "", "| Code | Severity | Meaning |", "|---|---|---|"]
        for code in codes:
            link = f"[`{code.name}`](../golden/checks/{code.name}/diagnostics.txt)"
            meaning = " ".join(code.explanation.split()).replace("|", "\\|")
            lines.append(f"| {link} | {code.severity} | **{code.title}.** {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/checks.md").write_text(page(), "utf-8")
