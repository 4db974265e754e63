"""Findings, and the words that grade them."""

from typing import Any, NamedTuple, TypedDict

from auditkit.model.data import packaged_table
from auditkit.model.text import lower_first
from auditkit.model.wording import WRITTEN, Slots, Wording, of_it

AUDITOR_RULE = "auditor"
READER_RULE = "reader"
BREAKS_A_CALLER = "This can break a caller."
_WORDS = packaged_table("model/finding.toml")
SEVERITIES: dict[str, str] = _WORDS["severities"]
KINDS: dict[str, str] = _WORDS["kinds"]
PRINCIPLES: dict[str, str] = _WORDS["principles"]
STATUSES = ("open", "confirmed", "accepted", "false-positive")
CONFIDENCES = ("high", "medium", "low")
QUALITIES = ("strong", "good", "medium", "thin", "weak")
# In order of precedence: where rules or surfaces disagree, the earlier verdict wins.
VERDICTS = ("fail", "unknown", "pass", "na")


def to_meet(principle: str) -> str:
    """The fix for a miss that no rule has found."""
    return f"Meet this bar: {lower_first(PRINCIPLES[principle])}."


class Correction(TypedDict):
    """The edit that fixes a finding."""

    patch: list[dict[str, Any]]  # a JSON Patch on the tool as it was sent
    safe: bool  # it says only what the schemas and recorded calls hold; any other waits for the auditor
    breaking: bool  # a call that works today may be refused after it


class Ruling(NamedTuple):
    """What the auditor decided."""

    status: str = "open"
    note: str = ""
    decided: bool = False
    earlier: str = ""  # a decision that was made on other evidence
    reworded: tuple[str, ...] = ()  # which of message, fix and why are the auditor's


class Origin(NamedTuple):
    """Where a finding came from, and what has changed since."""

    proposal: str = ""  # what a reader proposes: a "finding", a "rewrite", or a verdict such as "pass"
    reader: str = ""  # who proposed it and when, or what a reader said of a rule's finding
    caution: str = ""  # how its tool has changed since an auditor or a reader wrote it
    change: str = ""  # against the baseline: new, changed or unchanged


class Finding(NamedTuple):
    """One thing to fix. Build it by keyword; the order of its fields means nothing."""

    id: str
    rule: str
    surfaces: tuple[str, ...]
    tool: str | None
    severity: str
    message: str
    fix: str
    why: str = ""
    kind: str = "checklist"
    principle: str | None = None
    decides: bool = True  # whether it fails the tool on its principle
    confidence: str = "high"
    weight: int = 0  # among findings of one severity, the clearer and more harmful weigh more
    pointer: str = ""
    subject: str = ""
    location: str = ""  # FILE:LINE, in documentation or code
    clients: tuple[str, ...] = ()
    evidence: str = ""
    digest: str = ""  # of the whole evidence: a decision holds while this does
    former_digest: str = ""  # what an earlier release made of the same evidence
    wording: Wording = WRITTEN  # the sentences of its case
    slots: Slots = {}  # noqa: RUF012
    edit: Correction | None = None
    ruling: Ruling = Ruling()
    origin: Origin = Origin()

    @property
    def status(self) -> str:
        return self.ruling.status

    @property
    def note(self) -> str:
        return self.ruling.note

    @property
    def decided(self) -> bool:
        return self.ruling.decided

    @property
    def earlier(self) -> str:
        return self.ruling.earlier

    @property
    def reworded(self) -> tuple[str, ...]:
        return self.ruling.reworded

    @property
    def proposal(self) -> str:
        return self.origin.proposal

    @property
    def reader(self) -> str:
        return self.origin.reader

    @property
    def caution(self) -> str:
        return self.origin.caution

    @property
    def change(self) -> str:
        return self.origin.change

    def with_origin(self, **changes: str) -> "Finding":
        return self._replace(origin=self.origin._replace(**changes))

    @property
    def question(self) -> str:
        """What only the owner knows."""
        return of_it(self.wording.question).format_map(self.slots)

    @property
    def gist(self) -> str:
        """The fault as it is told of several tools, if its case can do that."""
        return self.wording.many.format_map({**self.slots, "tools": "These tools"})

    @property
    def parameter(self) -> str:
        """The path of the parameter that it is about, if it is about one."""
        return self.subject if self.pointer.endswith(f"/{self.subject.rpartition('.')[2]}") else ""

    @property
    def is_open(self) -> bool:
        """Whether the owner is asked to fix it."""
        if self.origin.proposal:
            return self.ruling.status == "confirmed" and self.origin.proposal in ("finding", "fail")
        return self.ruling.status in ("open", "confirmed") and not self.hidden

    @property
    def waits(self) -> bool:
        """Whether it is a reader's proposal that the auditor has neither taken nor dropped."""
        return bool(self.origin.proposal) and self.ruling.status == "open"

    @property
    def is_true(self) -> bool:
        """Whether the fault is there, even if it is to stay."""
        if self.origin.proposal:
            return self.origin.proposal in ("finding", "fail") and self.ruling.status in ("confirmed", "accepted")
        return self.ruling.status != "false-positive"

    @property
    def is_written(self) -> bool:
        """Whether an auditor or a reader wrote it. Its `subject` is then shared by its copies on other tools."""
        return self.rule in (AUDITOR_RULE, READER_RULE)

    @property
    def hidden(self) -> bool:
        return self.confidence == "low" and not self.ruling.decided

    @property
    def cause(self) -> str:
        """Findings that one decision can settle share this."""
        return f"{self.rule}:{self.subject}"


def is_routine(finding: Finding) -> bool:
    """Whether it is a miss of the checklist that holds for nearly every server."""
    return finding.kind == "checklist" or (finding.principle is not None and finding.kind != "false-safety")
