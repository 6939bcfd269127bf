"""The projects that the benchmarks compile."""

import functools
import re
import shutil
import sys
from pathlib import Path

from benchmarks.measuring import FLOWC, run

TRANSFER = Path(__file__).with_name("transfer")
FLOWS_A_FILE = 10


def many_flows(folder, count):
    """The transfer project, and copies of its flow with their own slots and responses."""
    if folder.exists():
        return folder
    shutil.copytree(TRANSFER / "data", folder / "data")
    (folder / "domain").mkdir()
    shutil.copy(TRANSFER / "domain.yml", folder / "domain")
    for first in range(1, count, FLOWS_A_FILE):
        numbers = range(first, min(first + FLOWS_A_FILE, count))
        for source, target in (("data/flows.yml", "data"), ("domain.yml", "domain")):
            text = _numbered_copies(TRANSFER / source, numbers)
            (folder / target / f"more_{first}.yml").write_text(text)
    return folder


def _numbered_copies(file, numbers):
    """Each top-level section of `file`, with its entries repeated under new names."""
    names = r"\b(transfer|recipient|amount|confirmed|utter_(?!can_do)\w+)\b"
    text = re.sub(r"  utter_can_do.*\n.*\n", "", file.read_text())
    return "".join(
        heading + "".join(re.sub(names, rf"\1_{n}", entries) for n in numbers)
        for heading, entries in re.findall(r"(\w+:\n)((?: .*\n)+)", text)
    )


def long_flow(folder, steps):
    """One flow: a question, a branch on its answer, a remark, an assignment, and again."""
    flow, slots, responses = [], [], []
    for n in range(steps // 4):
        flow.append(f"""\
      - collect: answer_{n}
      - noop: true
        next:
          - if: slots.answer_{n} > 10
            then:
              - action: utter_high_{n}
                next: note_{n}
          - else: note_{n}
      - id: note_{n}
        set_slots:
          - last: {n}
""")
        slots.append(f"  answer_{n}:\n    type: float\n")
        responses.append(f"  utter_ask_answer_{n}:\n    - text: Number {n}?\n")
        responses.append(f"  utter_high_{n}:\n    - text: That is above {{last}}.\n")
    (folder / "data").mkdir(parents=True)
    (folder / "data/flows.yml").write_text(
        "flows:\n  survey:\n    description: asks a lot\n    steps:\n" + "".join(flow)
    )
    (folder / "domain.yml").write_text(
        "slots:\n  last:\n    type: float\n    initial_value: 0\n"
        f"{''.join(slots)}responses:\n{''.join(responses)}"
    )
    return folder


@functools.cache
def installed(project, package):
    """Compiles `project` to the folder `package`, and to bytecode as pip would."""
    run(FLOWC, "compile", project, "-o", package)
    run(sys.executable, "-m", "compileall", "-q", package)
    return package.parent
