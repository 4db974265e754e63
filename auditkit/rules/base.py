"""What a rule is: a function that yields faults, under a docstring that explains it."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from auditkit.model.data import AuditError, one_of
from auditkit.model.finding import CONFIDENCES, KINDS, PRINCIPLES, SEVERITIES, Correction
from auditkit.model.text import code
from auditkit.model.tool import Parameter
from auditkit.model.wording import WRITTEN, Slots, Wording, of_it, slots_in

THEMES = {
    "load": "Work with every client",
    "trust": "Say what each tool can change, run or expose",
    "know": "Make it clear which tools exist",
    "agree": "Make each definition agree with itself",
    "choose": "Help a model pick the right tool",
    "name": "Make the names clear and consistent",
    "call": "Help a model fill in the arguments",
    "read": "Return results that a model can use",
    "cost": "Spend fewer tokens",
}
# What a surface may lack: evidence, or a part of each definition that its kind of file cannot hold.
NEEDS = ("code", "calls", "inputSchema", "constraints", "annotations", "outputSchema", "title")
# A rule that decides a principle yields its verdict, unless it yields a fault. If none does, the verdict is unknown.
PASS: Literal["pass"] = "pass"
NA: Literal["na"] = "na"
UNKNOWN: Literal["unknown"] = "unknown"


class Fault(NamedTuple):
    """What a rule yields. `subject` tells apart two faults at one place, and groups the same fault across tools."""

    message: str
    fix: str = ""
    pointer: str = ""
    evidence: str = ""
    subject: str = ""
    severity: str = ""
    confidence: str = ""
    decides: bool = True  # False for a nested field, which does not fail the tool
    tool: str | None = None  # for a rule that reads whole surfaces
    clients: tuple[str, ...] = ()
    location: str = ""
    surfaces: tuple[str, ...] = ()
    basis: str = ""  # what else it rests on beside the evidence: a change in either reopens a decision
    kind: str = ""  # if it is not the rule's
    weight: int = 0
    source: str = ""  # shown after the evidence, but no part of it: our own sources must not reopen a decision
    former: str = ""  # the evidence as an earlier release had it, so that decisions made then still apply
    edit: Correction | None = None
    wording: Wording = WRITTEN
    slots: Slots = {}  # noqa: RUF012


_FAULT_FIELDS = frozenset(Fault._fields)


@cache
def _templates(case: Wording) -> tuple[str, str, frozenset[str]]:
    """Those of a finding's message and fix, and the slots that any sentence of the case needs."""
    sentences = " ".join([case.one, case.many, case.harm, case.fix, case.fix_many, case.question])
    return of_it(f"{case.one} {case.harm}".rstrip()), of_it(case.fix), slots_in(sentences) - {"tool", "tools"}


class Case(Wording):
    """One of the things that a rule can find. A keyword is a field of `Fault` or, failing that, a slot."""

    def fault(self, pointer: str = "", evidence: str = "", **more: Any) -> Fault:
        slots = {name: more.pop(name) for name in more.keys() - _FAULT_FIELDS}
        message, fix, needed = _templates(self)
        if not needed <= slots.keys():
            raise KeyError(f"No value for {needed - slots.keys()} in “{self.one}”")
        return Fault(
            message.format_map(slots), fix.format_map(slots), pointer, evidence, wording=self, slots=slots, **more
        )

    def at(self, place: Parameter, **more: Any) -> Fault:
        """A fault in a parameter, whose name fills `{parameter}`."""
        usual = {"parameter": code(place.path), "subject": place.path, "decides": not place.nested}
        return self.fault(place.pointer, place.prose, **(usual | more))


Faults = Iterable[Fault | Literal["pass", "na", "unknown"]]


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[..., Faults]
    scope: str  # the name of the function's first parameter: tool, surface or surfaces
    theme: str
    severity: str
    principle: str | None
    confidence: str
    needs: str
    title: str
    why: str
    need: str
    done: str
    kind: str
    bad: str
    good: str
    fixed: str


def rule(
    severity: str = "P2",
    *,
    theme: str = "call",
    principle: str | None = None,
    confidence: str = "high",
    kind: str = "checklist",
    needs: str = "",
) -> Callable[[Callable[..., Faults]], Rule]:
    """Make a rule of a function that takes `(tool, surface)`, `(surface)` or `(surfaces)` and yields `Fault`s.

    The docstring gives the title, then why it matters, then any of `Need:`, `Done:`, `Source:`, `Bad:`, `Good:` and
    `Fixed:`, which is `Bad:` after the edits. Where a surface lacks what the rule `needs`, its verdict is unknown.
    """

    def define(check: Callable[..., Any]) -> Rule:
        name = check.__name__.replace("_", "-")
        takes = list(inspect.signature(check).parameters)
        if takes not in (["tool", "surface"], ["surface"], ["surfaces"]):
            raise AuditError(f"The rule {name} must take (tool, surface), (surface) or (surfaces).")
        title, _, rest = (inspect.getdoc(check) or name).partition("\n")
        why, *labelled = (
            " ".join(part.split()) for part in re.split(r"^(Need|Done|Source|Bad|Good|Fixed):", rest, flags=re.M)
        )
        parts = dict(zip(labelled[::2], labelled[1::2], strict=True))
        return Rule(
            name=name,
            check=check,
            scope=takes[0],
            theme=one_of("theme", theme, THEMES),
            severity=one_of("severity", severity, SEVERITIES),
            principle=principle and one_of("principle", principle, PRINCIPLES),
            confidence=one_of("confidence", confidence, CONFIDENCES),
            kind=one_of("kind", kind, KINDS),
            needs=needs and one_of("need", needs, NEEDS),
            title=title.rstrip("."),
            why=f"{why} See {parts['Source']}." if "Source" in parts else why,
            need=parts.get("Need", "Fix it as the finding describes."),
            done=parts.get("Done", f"The rule `{name}` finds nothing."),
            bad=parts.get("Bad", ""),
            good=parts.get("Good", ""),
            fixed=parts.get("Fixed", ""),
        )

    if callable(severity):
        raise AuditError('Call the decorator with a severity: @rule("P2").')
    return define
