"""The projects that the benchmarks compile."""

import functools
import re
import shutil
import sys
from pathlib import Path

from benchmarks.measuring import FLOWC, run

TRANSFER = Path(__file__).with_name("transfer")


def many_flows(folder, count):
    """The transfer project, and copies of its flow in two files each: steps and domain.

    Each copy has its own slots, responses and conditions, so none is parsed for another.
    """
    if folder.exists():
        return folder
    shutil.copytree(TRANSFER / "data", folder / "data")
    (folder / "domain").mkdir()
    shutil.copy(TRANSFER / "domain.yml", folder / "domain")
    names = re.compile(r"\b(transfer|recipient|amount|confirmed|utter_\w+)\b")
    for source, target in (("data/flows.yml", "data"), ("domain.yml", "domain")):
        text = re.sub(r"  utter_can_do.*\n.*\n", "", (TRANSFER / source).read_text())
        for n in range(1, count):
            copy = names.sub(rf"\1_{n}", text).replace("> 1000", f"> {1000 + n}")
            (folder / target / f"transfer_{n}.yml").write_text(copy)
    return folder


def chain(folder, count):
    """Flows that each ask for a slot of their own, and call the next."""
    flows, slots, responses = [], [], []
    for n in range(count):
        guard = "    if: false\n" * (n > 0)
        call = f"      - call: link_{n + 1}\n" * (n + 1 < count)
        steps = f"    steps:\n      - collect: answer_{n}\n{call}"
        flows.append(f"  link_{n}:\n    description: asks question {n}\n{guard}{steps}")
        slots.append(f"  answer_{n}:\n    type: text\n")
        responses.append(f"  utter_ask_answer_{n}:\n    - text: Question {n}?\n")
    (folder / "data").mkdir(parents=True)
    (folder / "data/flows.yml").write_text(f"flows:\n{''.join(flows)}")
    (folder / "domain.yml").write_text(f"slots:\n{''.join(slots)}responses:\n{''.join(responses)}")
    return folder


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
