"""Results as JUnit XML."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flowc.diagnostics.text import render_text
from flowc.testing.cases import Result
from flowc.testing.display import Display, why_skipped
from flowc.testing.loading import Suite

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(results: Sequence[Result], suite: Suite, display: Display) -> str:
    """A suite for each file. A file that cannot be loaded is one case in error."""
    root = Element("testsuites", name="flowc")
    files: dict[str, Element] = {}

    def add(file: str, name: str, line: int, seconds: float) -> Element:
        if file not in files:
            files[file] = SubElement(root, "testsuite", name=file)
        place = {"classname": file, "file": file, "line": str(line)}
        return SubElement(files[file], "testcase", place, name=name, time=f"{seconds:.3f}")

    for result in results:
        case = add(result.case.file, result.case.key, result.case.span.line, result.seconds)
        if result.failures:
            failure = SubElement(case, "failure", message=result.failures[0].message)
            failure.text = display.details(result)
        elif result.unjudged:
            SubElement(case, "skipped", message=why_skipped(result))
    for file, errors in suite.errors.items():
        case = add(file, file, errors[0].span.line, 0)
        error = SubElement(case, "error", message=errors[0].message)
        error.text = render_text(errors, suite.sources)
    for group in (root, *files.values()):
        tags = Counter(element.tag for element in group.iter())
        group.attrib |= {total: str(tags[tag]) for total, tag in _TOTALS.items()}
        seconds = sum(float(case.attrib["time"]) for case in group.iter("testcase"))
        group.set("time", f"{seconds:.3f}")
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
