"""The sentences in which a finding is told, and how their slots are filled."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

Slots = Mapping[str, str]
LISTED_SLOTS = frozenset({"parameter", "item"})


class Wording(NamedTuple):
    """Whole sentences, with slots in braces. `{tool}` becomes the tool's name, or "it" where that is plain already.

    Findings on one tool that differ only in `{parameter}` and `{item}` are told in one sentence, so those two must
    read well as a list. Findings on several tools are told together if they agree on `shared_slots`.
    """

    one: str  # the fault, in one tool or in the server
    many: str = ""  # the same fault in `{tools}`
    harm: str = ""  # what it can lead to; it follows `one` or `many`
    fix: str = ""  # if empty, the rule's `Need:`
    fix_many: str = ""  # if empty, the `fix` that the tools share, or else the rule's `Need:`
    question: str = ""  # what only the owner knows
    guess: bool = False  # it is inferred from words, says "may" or "seems", and ranks below what is proved
    covers: tuple[str, ...] = ()  # rules whose finding on the same tool and subject this fix mends too
    severity: str = ""  # if it is not the rule's
    kind: str = ""  # likewise
    weight: int = 0  # among findings of one severity, the clearer and more harmful weigh more

    @property
    def own_slots(self) -> frozenset[str]:
        """Those of the sentences for one tool."""
        return slots_in(self.one + self.harm + self.fix) - {"tool"}

    @property
    def shared_slots(self) -> frozenset[str]:
        """Those of the sentences for many tools."""
        return slots_in(self.many + self.harm + self.fix_many) - {"tools"}


# For a finding that comes as finished text: from a notebook's rule, an auditor or a reader.
WRITTEN = Wording("")


@cache
def slots_in(template: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<!\{)\{(\w+)\}", template))


@cache
def of_it(template: str) -> str:
    """The template for a place that has named the tool already."""
    return re.sub(r"(^|(?<=[.?] ))\{tool\}", "It", template).replace("{tool}", "it")
