"""Random projects as a careless author leaves them, each with guarantees that may or may not hold."""

import random

import yaml

from tests.support.random_projects import LIMIT, Flow, random_project

# Each condition as guarantees.yml has it, and as Python that shares nothing with flowc.
CONDITIONS = {
    "slots.{slot} <= 100": lambda s, slot: _is_number(s[slot]) and s[slot] <= LIMIT,
    "not (slots.{slot} > 100)": lambda s, slot: not (_is_number(s[slot]) and s[slot] > LIMIT),
    "slots.{slot} < 100": lambda s, slot: _is_number(s[slot]) and s[slot] < LIMIT,
    "slots.{slot} is not null": lambda s, slot: s[slot] is not None,
    "slots.verified": lambda s, slot: bool(s["verified"]),
    "slots.verified or not (slots.{slot} > 100)": lambda s, slot: (
        bool(s["verified"]) or not (_is_number(s[slot]) and s[slot] > LIMIT)
    ),
    "not (slots.amount > slots.price)": lambda s, slot: (
        not (_is_number(s["amount"]) and _is_number(s["price"]) and s["amount"] > s["price"])
    ),
}


def _is_number(value):
    return isinstance(value, int | float)


class Careless:
    def __init__(self, seed):
        self.rng = rng = random.Random(f"careless {seed}")
        self.project = project = random_project(seed)
        self.by_application = [s for s in ("verified", "price", "amount") if rng.random() < 0.15]
        self.oracles = {}  # by guarantee with `requires`: its test, and its slot
        for _ in range(rng.choice([0, 1, 1, 2, 3, 5])):
            self.slip(project.flows[rng.choice(project.startable)])
        self.hints = []
        if rng.random() < 0.45:
            self.add_logins()
        self.guarantees = {}
        for payment in rng.sample(list(project.payments.values()), min(2, len(project.payments))):
            self.promise(payment)

    @property
    def files(self):
        document = {
            "guarantees": self.guarantees,
            "assume": {"application_sets": self.by_application},
        }
        return self.project.files | {"guarantees.yml": yaml.safe_dump(document)}

    def slip(self, flow):
        rng, steps = self.rng, flow.steps
        last = len(steps) - ("link" in steps[-1] or "next" in steps[-1])
        at, other = rng.randrange(2, max(last, 3)), rng.randint(2, max(last, 2))
        step, slot = steps[at], rng.choice(["amount", "price"])
        added = [
            {"action": "log"},
            {"action": "look_up_price"},
            {"collect": rng.choice(["amount", "note", "payee"])},
            {"collect": "email", "ask_before_filling": True},
            {"set_slots": [{slot: rng.choice([None, 10, 200])}]},
            {"set_slots": [{rng.choice(["ok", "verified"]): rng.choice([None, True])}]},
            {"call": "quote", "writes": slot},
            {"noop": True, "if": f"not (slots.{slot} > 100)"},
            {"noop": True, "if": "not (slots.amount > slots.price)"},
            {"noop": True, "if": "slots.verified"},
            {"collect": "again", "ask_before_filling": True, "if": "slots.again", "else": "top"},
        ]
        match rng.randrange(9):
            case 0:
                step.pop("ask_before_filling", None)
            case 1:
                step.pop("if", None)
                step.pop("else", None)
                step.pop("rejections", None)
            case 2 if at < last:
                steps.insert(min(other, last - 1), steps.pop(at))
            case 3 if "if" in step and "collect" in step:
                step["else"] = "top"
            case _:
                steps.insert(other, rng.choice(added))

    def add_logins(self):
        rng, flows = self.rng, self.project.flows
        kept = {"persisted_slots": ["verified"]}
        say = {"action": "utter_aside"}
        for name in self.project.startable:
            if rng.random() < 0.7:
                flows[name].options["if"] = "slots.verified"
        steps = [{"collect": "note"}, {"action": "log"}, {"set_slots": [{"verified": True}]}, say]
        flows["login"] = Flow(steps[rng.randrange(3) :], kept if rng.random() < 0.85 else {})
        if rng.random() < 0.3:
            flows["logout"] = Flow([{"set_slots": [{"verified": False}]}, say], kept)
        elif rng.random() < 0.5:  # harmless, unless the user logs in while it waits
            steps = [{"collect": "email"}, {"set_slots": [{"verified": False}]}, say]
            flows["give_up"] = Flow(steps[rng.randrange(2) :], kept | {"if": "not slots.verified"})
        self.hints.append("slots.verified")

    def promise(self, payment):
        rng, project = self.rng, self.project
        name, slot = payment.name, payment.values[0]
        is_agent = payment.kind == "agent"
        before = f"agent_{name}" if is_agent and rng.random() < 0.7 else name
        question = project.responses[f"utter_{rng.choice(payment.confirmations)}"][0]["text"]
        values = payment.values if rng.random() < 0.85 else [*payment.values, "note"]
        self.guarantees[f"{name}_confirmed"] = {
            "before": before,
            "confirmed": {"by": question.split()[2], "values": values},
        }
        likely = ["slots.{slot} <= 100", "not (slots.{slot} > 100)"] * bool(payment.limited)
        text = rng.choice([*CONDITIONS, *likely * 3, *self.hints * 4])
        condition = text.format(slot=slot)
        if payment.kind == "tool" and rng.random() < 0.5:
            condition = condition.replace(f"slots.{slot}", f"arguments.{slot}")
        self.guarantees[f"{name}_required"] = {"before": before, "requires": condition}
        self.oracles[f"{name}_required"] = CONDITIONS[text], slot
        if rng.random() < 0.5:
            after = rng.choice(["log", "look_up_price", f"utter_{payment.confirmations[0]}"])
            self.guarantees[f"{name}_after"] = {"before": before, "after": after}
