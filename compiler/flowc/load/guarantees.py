"""`guarantees.yml`: what an assistant must never do."""

from typing import ClassVar

from pydantic import Field

from flowc.load.fields import Str, Strs, StrsByKey
from flowc.load.model import Definitions, Model

_RUNNABLE = "A tool (or `server.tool`), a custom action, an agent or a response"


class Confirmed(Model):
    by: Str = Field(description="The slot of the yes/no question.")
    values: Strs = Field([], description="The slots that must be as the question showed them.")

    noun = "`confirmed`"
    guesses: ClassVar = {"slot": "by", "slots": "values"}


class Guarantee(Model):
    before: Str = Field(description=f"{_RUNNABLE}. The other keys hold whenever it is to run.")
    requires: Str | None = Field(
        None, description="A condition. It may read a tool's `arguments.name`."
    )
    after: Str | None = Field(None, description=f"{_RUNNABLE} that has run in this session.")
    confirmed: Confirmed | None = Field(None, description="The user has said yes to these values.")

    noun = "the guarantee"
    unused = ("description",)
    guesses: ClassVar = {"if": "requires", "condition": "requires", "tool": "before"}


class Assumptions(Model):
    application_sets: Strs = Field([], description="Slots that `bot.set_slots` may set.")
    action_sets: StrsByKey = Field(
        {}, description="By action with no readable source, all the slots that it may set."
    )

    noun = "`assume`"


class GuaranteesFile(Model):
    """What `flowc verify` proves, and the compiled package enforces."""

    guarantees: Definitions[Guarantee] = Field({}, description="By name.")
    assume: Assumptions | None = Field(None, description="What flowc cannot read.")

    noun = "guarantees.yml"
    unused = ("version",)
