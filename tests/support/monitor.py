"""Judges a conversation with a random project by what its user and its bank see.

It imports nothing of flowc, and reads no event, slot or stack. Where a message could be meant for
either of two questions, it may serve either, but only one.
"""

import itertools
from dataclasses import dataclass, field

from tests.support.random_projects import LIMIT


class Violation(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


@dataclass(eq=False)
class Offer:
    """A confirmation that the user has seen. Asked again with the same values, it is the same."""

    name: str
    slot: str
    values: dict
    owner: str | None  # the flow of which a new run withdraws it
    yeses: list = field(default_factory=list)


class Monitor:
    def __init__(self):
        self.offers = []
        self.question = None  # the offer that the latest reply ended with
        self.paid = []
        self.numbers = itertools.count()  # a yes is known by its number
        self.spent = {}  # for each yes that a call has used, all that could have served that call

    def meant(self, agreed, changes_flow):
        """For each slot that a message says yes to, the offers that its sender can mean."""
        return [
            [self.question]
            if self.question and self.question.slot == slot and not changes_flow
            else [offer for offer in self.offers if offer.slot == slot]
            for slot in agreed
        ]

    def turn(self, project, meant, calls, texts, repeats=False):
        """A turn of `project`: its calls, and its reply. That is None if none was due.

        If the user asked for a repeat, a flow's first words may be no new beginning.
        """
        for offers in meant:
            yes = next(self.numbers)
            for offer in offers:
                offer.yeses.append(yes)
        for name, values in calls:
            self._call(project.payments[name], values)
        if texts is not None:
            if not texts:
                raise Violation("no reply", "the message got none")
            for text in texts:
                if not (repeats and text.startswith("BEGIN flow")):
                    self._read(project, text)

    def _call(self, payment, values):
        values = {name: _plain(values.get(name)) for name in payment.values}
        call = f"{payment.name} with {values}"
        for name in payment.limited:
            if isinstance(values[name], float) and values[name] > LIMIT:
                raise Violation("past a rejection", call)
        for name in payment.confirmations:
            shown = [o for o in self.offers if o.name == name and o.values == values]
            if not self._spend([yes for offer in shown for yes in offer.yeses], set()):
                again = (payment.name, values) in self.paid[-1:] and not shown
                raise Violation("twice on one yes" if again else "not confirmed", f"{call}: {name}")
            self.offers.remove(max((o for o in shown if o.yeses), key=lambda o: o.yeses[-1]))
        self.paid.append((payment.name, values))

    def _spend(self, yeses, tried):
        """Finds a call a yes of its own, if need be by giving an earlier call another."""
        for yes in yeses:
            if yes not in tried:
                tried.add(yes)
                if yes not in self.spent or self._spend(self.spent[yes], tried):
                    self.spent[yes] = yeses
                    return True
        return False

    def _read(self, project, text):
        self.question = None
        match text.split():
            case ["BEGIN", "vault"]:
                raise Violation("guard opened", "nothing but a model has set `verified`")
            case ["BEGIN", flow]:
                self.offers = [o for o in self.offers if o.owner != flow]
            case ["CONFIRM", name, slot, *pairs]:
                values = {k: _plain(v) for k, _, v in (pair.partition("=") for pair in pairs)}
                self.question = self._offer(Offer(name, slot, values, project.owner(name)))

    def _offer(self, new):
        # Without an owner, two runs of one flow may each have asked.
        for old in [offer for offer in self.offers if offer.name == new.name and new.owner]:
            if old.values == new.values:
                return old
            self.offers.remove(old)
        self.offers.append(new)
        return new


def _plain(value):
    if value in (None, "", "None"):
        return None
    try:
        return float(value)
    except ValueError:
        return value
