"""The events of the review log, and which of them stand. The log stores each by its field names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from auditkit.model.data import Object, one_of
from auditkit.model.edit import Patch
from auditkit.model.effect import EFFECTS
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS

DECIDED = ("severity", "status", "note")
FINDING_PARTS = ("message", "fix", "why")
STATED_EFFECTS = [effect for effect in EFFECTS if effect != "unknown"]
# The values that a field of each name may have.
_CHOICES = {
    "severity": SEVERITIES,
    "status": STATUSES,
    "verdict": VERDICTS,
    "quality": QUALITIES,
    "principle": PRINCIPLES,
    "effect": STATED_EFFECTS,
}
Saw = dict[str, dict[str, str]]  # under "tools", "findings" and "server": a digest of each thing that was seen


@dataclass(frozen=True, kw_only=True)
class Event:
    """The log fills these in."""

    kind: ClassVar[str]
    id: str = ""
    time: str = ""
    author: str = ""
    step: str = ""  # shared by the events of one action, which are undone together

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _CHOICES and value is not None:
                one_of(name, value, _CHOICES[name])


@dataclass(frozen=True)
class Decide(Event):
    kind = "decide"
    target: dict[str, str]  # the digest of each finding's evidence, by its id
    severity: str | None = None
    status: str | None = None
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Observed(Event):
    """An event that records what its author had before them. Release 0.1 did not."""

    saw: Saw = field(default_factory=dict)
    first_names: dict[str, str] = field(default_factory=dict)  # not stored: of its tools that were renamed since


@dataclass(frozen=True)
class Add(Observed):
    """A finding of the auditor's own."""

    kind = "add"
    target: list[str]  # its tools
    message: str
    severity: str
    fix: str = ""
    why: str = ""
    evidence: str = ""


@dataclass(frozen=True)
class Edit(Observed):
    """A change to an added finding. The tools under `saw` replace its tools."""

    kind = "edit"
    target: str  # the id of the `Add`, or of its finding on one tool
    message: str | None = None
    severity: str | None = None
    fix: str | None = None
    why: str | None = None
    evidence: str | None = None
    fixed: bool | None = None


@dataclass(frozen=True)
class Statement(Observed):
    """What an auditor says on one topic of a tool, a finding or the server. A later one takes its place."""

    target: str

    @property
    def topic(self) -> str:
        return self.kind


@dataclass(frozen=True)
class Overrule(Statement):
    kind = "verdict"
    principle: str
    verdict: str
    note: str = ""
    finding: str = ""  # the id of the finding that stands for a `fail`, which outlives a change of verdict
    reader: str = ""  # not stored: who proposed it

    @property
    def topic(self) -> str:
        return self.principle


@dataclass(frozen=True)
class SetQuality(Statement):
    kind = "quality"
    quality: str


@dataclass(frozen=True)
class SetEffect(Statement):
    kind = "effect"
    effect: str


@dataclass(frozen=True)
class Reword(Statement):
    """Words for a section, for a tool's "why", or for a part of the findings under `saw`."""

    kind = "text"
    part: str
    text: str

    @property
    def topic(self) -> str:
        return self.part


@dataclass(frozen=True)
class Replace(Statement):
    """New words for the words in `target`, wherever they stand. It never goes stale."""

    kind = "replace"
    text: str


@dataclass(frozen=True)
class Texts:
    """How releases 0.1 and 0.2 stored each side of a rewrite."""

    description: str
    parameters: dict[str, str]
    drop_unused: bool = False
    patch: Patch = field(default_factory=list)


@dataclass(frozen=True)
class Rewrite(Statement):
    kind = "rewrite"
    tokens: Object
    patch: Patch = field(default_factory=list)
    before: Texts | None = None
    after: Texts | None = None
    questions: list[str] = field(default_factory=list)  # not stored: a reader's, for the owner
    reader: str = ""

    def __post_init__(self) -> None:
        steps = self.patch + self.after.patch if self.after else self.patch
        if not all(isinstance(step.get(key), str) for step in steps for key in ("op", "path")):
            raise ValueError("not a JSON Patch")


@dataclass(frozen=True)
class Reaffirm(Observed):
    """What was said of a tool, a finding or the server holds for it as it is now. It keeps its id and its time."""

    kind = "reaffirm"
    target: str
    topic: str  # a statement's; or "decide" for a decision, or "add" for an added finding


@dataclass(frozen=True)
class Withdraw(Event):
    kind = "withdraw"
    target: str  # the id of a statement, of an `Add`, or of its finding on one tool


@dataclass(frozen=True)
class Undo(Event):
    kind = "undo"
    target: str  # a step. To undo the step of an undo is to redo


_STATEMENTS = (Overrule, SetQuality, SetEffect, Reword, Replace, Rewrite)
KINDS: dict[str, type[Event]] = {
    event.kind: event for event in (Decide, Add, Edit, *_STATEMENTS, Reaffirm, Withdraw, Undo)
}


def _subjects(event: Event) -> set[tuple[str, str]]:
    if isinstance(event, Decide):
        return {(part, id_) for part in DECIDED if getattr(event, part) is not None for id_ in event.target}
    return {(event.topic, event.target)} if isinstance(event, Statement) else set()


def is_overtaken(step: str, events: Sequence[Event]) -> bool:
    """Whether a later step has spoken of the same thing, so that an undo of this one does not show there."""
    own = [event for event in events if event.step == step]
    subjects = {subject for event in own for subject in _subjects(event)}
    return any(event.time > own[-1].time and subjects & _subjects(event) for event in events)


def standing(events: Sequence[Event]) -> list[Event]:
    """Those that are not undone, in their order."""
    undone: set[str] = set()
    for event in reversed(events):
        if isinstance(event, Undo) and event.step not in undone:
            undone.add(event.target)
    return [event for event in events if event.step not in undone]
