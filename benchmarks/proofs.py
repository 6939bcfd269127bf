"""`flowc verify` on one guarantee among 1,000 flows, as a whole process."""

import shutil
from functools import partial

from benchmarks import projects
from benchmarks.figures import Figure, mebibytes
from benchmarks.measuring import FLOWC, interleaved, peak_memory, process_time

_GUARANTEE = """
guarantees:
  sent_what_was_confirmed:
    before: utter_sent_1
    requires: slots.amount_1 > 0
    confirmed: {by: confirmed_1, values: [recipient_1, amount_1]}
"""


def verify(scratch):
    """The command must succeed, so the guarantee is proved and no flow has a dead end."""
    thousand = projects.many_flows(scratch / "1000 flows", 1000)
    project = shutil.copytree(thousand, scratch / "guaranteed flows")
    (project / "guarantees.yml").write_text(_GUARANTEE)
    flow, question = project / "data/transfer_1.yml", "collect: confirmed_1\n"
    text = flow.read_text().replace(question, f"{question}        ask_before_filling: true\n")
    flow.write_text(text)
    commands = {name: partial(process_time, FLOWC, name, project) for name in ("verify", "check")}
    cost = interleaved(3, commands)
    measure = "Proving a guarantee among 1,000 flows"
    yield Figure(measure, cost["verify"], "checking them", cost["check"])
    size = peak_memory(FLOWC, "verify", project)
    yield Figure("Memory for that proof", size, show=mebibytes)
