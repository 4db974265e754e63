"""What a rule is: a function that yields faults, under a docstring that explains it."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from auditkit.model.data import AuditError, one_of
from auditkit.model.finding import CONFIDENCES, KINDS, PRINCIPLES, SEVERITIES
from auditkit.model.tool import Parameter

THEMES = {
    "load": "Work with every client",
    "trust": "Say what each tool can change, run or expose",
    "know": "Make it clear which tools exist",
    "agree": "Make each definition agree with itself",
    "choose": "Help a model pick the right tool",
    "call": "Help a model fill in the arguments",
    "read": "Return results that a model can use",
    "cost": "Spend fewer tokens",
}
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
    item: str = ""  # the words of the message that vary, if they are more than the subject in backticks
    decides: bool = True  # False for a nested field, which does not fail the tool
    tool: str | None = None  # for a rule that reads whole surfaces
    clients: tuple[str, ...] = ()
    location: str = ""
    surfaces: tuple[str, ...] = ()
    basis: str = ""  # what else it rests on beside the evidence: a change in either reopens a decision
    kind: str = ""  # if it is not the rule's
    gist: str = ""  # for the lead: what follows the names of the tools, such as "can run any command"
    weight: int = 0
    source: str = ""  # shown after the evidence, but no part of it: our own sources must not reopen a decision
    former: str = ""  # the evidence as an earlier release had it, so that decisions made then still apply


Faults = Iterable[Fault | Literal["pass", "na", "unknown"]]


def at_parameter(
    parameter: Parameter, message: str, fix: str, item: str = "", severity: str = "", **more: Any
) -> Fault:
    decides = not parameter.nested
    return Fault(
        message,
        fix,
        parameter.pointer,
        parameter.prose,
        parameter.path,
        severity,
        "",
        item,
        decides,
        basis=item,
        **more,
    )


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[..., Faults]
    scope: str  # the name of the function's first parameter: tool, surface or surfaces
    theme: str
    severity: str
    principle: str | None
    confidence: str
    title: str
    why: str
    need: str
    done: str
    kind: str
    bad: str
    good: str


def rule(
    severity: str = "P2",
    *,
    theme: str = "call",
    principle: str | None = None,
    confidence: str = "high",
    kind: str = "checklist",
) -> Callable[[Callable[..., Faults]], Rule]:
    """Make a rule of a function that takes `(tool, surface)`, `(surface)` or `(surfaces)` and yields `Fault`s.

    The docstring gives the title, then why it matters, then any of `Need:`, `Done:`, `Source:`, `Bad:` and `Good:`.
    """

    def define(check: Callable[..., Any]) -> Rule:
        name = check.__name__.replace("_", "-")
        takes = list(inspect.signature(check).parameters)
        if takes not in (["tool", "surface"], ["surface"], ["surfaces"]):
            raise AuditError(f"The rule {name} must take (tool, surface), (surface) or (surfaces).")
        title, _, rest = (inspect.getdoc(check) or name).partition("\n")
        why, *labelled = (
            " ".join(part.split()) for part in re.split(r"^(Need|Done|Source|Bad|Good):", rest, flags=re.M)
        )
        parts = dict(zip(labelled[::2], labelled[1::2], strict=True))
        return Rule(
            name, check, takes[0], one_of("theme", theme, THEMES), one_of("severity", severity, SEVERITIES),
            principle and one_of("principle", principle, PRINCIPLES), one_of("confidence", confidence, CONFIDENCES),
            title.rstrip("."), why + (f" See {parts['Source']}." if "Source" in parts else ""),
            parts.get("Need", "Fix it as the finding describes."),
            parts.get("Done", f"The rule `{name}` finds nothing."), one_of("kind", kind, KINDS),
            parts.get("Bad", ""), parts.get("Good", ""),
        )  # fmt: skip

    if callable(severity):
        raise AuditError('Call the decorator with a severity: @rule("P2").')
    return define
