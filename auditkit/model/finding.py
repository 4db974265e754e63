"""Findings, and the words that grade them."""

from typing import Any, NamedTuple, TypedDict

from auditkit.model.text import lower_first
from auditkit.model.wording import WRITTEN, Slots, Wording, of_it

AUDITOR_RULE = "auditor"
READER_RULE = "reader"
BREAKS_A_CALLER = "This can break a caller."
SEVERITIES = {
    "P0": "Blocks use, or lets a plain call do damage without asking.",
    "P1": "Likely to make a model fail or do harm, or is a promise that the tool does not keep.",
    "P2": "Makes it harder to pick the tool, recover from an error or keep a result small.",
    "P3": "A small improvement.",
}
STATUSES = ("open", "confirmed", "accepted", "false-positive")
CONFIDENCES = ("high", "medium", "low")
QUALITIES = ("strong", "good", "medium", "thin", "weak")
# In order of precedence: where rules or surfaces disagree, the earlier verdict wins.
VERDICTS = ("fail", "unknown", "pass", "na")

# What a finding is about, in the order in which the lead tells those of one severity. Each has a clause
# for the verdict.
KINDS = {
    "auditor": "the auditor found what the rules could not",
    "protocol": "the server departs from the protocol",
    "false-safety": "a call that changes things can pass for a harmless one",
    "risky-default": "leaving an argument out may do harm",
    "runs-anything": "a call can run whatever the model writes",
    "ignored-argument": "an argument can have no effect",
    "error-as-success": "a failure can pass for a success",
    "unwarned-harm": "a call can do harm that its definition does not warn of",
    "exposure": "something private may leak",
    "steering": "the server's text tries to steer the model",
    "sdk": "its SDK has a known fault",
    "stdout-noise": "stray output can break the connection",
    "client": "some clients refuse or cut part of it",
    "docs": "its docs or surfaces disagree on what it offers",
    "contradiction": "a description can mislead a model that follows it",
    "broken-promise": "a result can lack what its definition promises",
    "hidden-argument": "a handler reads an argument that no caller is told of",
    "default-differs": "a stated default is not the real one",
    "silent-limit": "a result can be cut without a word",
    "unclear-write": "a caller cannot tell what a write does to the old value",
    "unbounded-result": "one result may fill a model's context",
    "leftover": "parts of a definition were not written for a caller",
    "dead-end": "a call may need an ID that no tool gives",
    "opaque-input": "a model has to guess the shape of an argument",
    "unstated-convention": "a model has to guess how a value is measured",
    "confusable": "a model may pick the wrong tool",
    "inconsistency": "its tools do not agree on a name or a type",
    "undeclared-constraint": "a call that fits the schema can still be refused",
    "json-as-text": "data comes back only as text",
    "bloat": "its definitions cost more tokens than they need to",
    "other": "a reader found what the rules could not",
    "custom": "it breaks a rule of the auditor's own",
    "checklist": "a definition leaves out what a model needs",
}

PRINCIPLES = {
    "clear-description": "The description says more than the name does",
    "symptom-triggers": "The description says when to use the tool",
    "negative-space": "A tool with a close sibling says when to use the other",
    "sample-prompts": "The definition quotes a request in a user's words",
    "parameter-descriptions": "Each parameter has more than a label",
    "format-examples": "Each ID, date, query or pattern has an example or an exact format",
    "defaults-and-caps": "The description states each default, and each limit has a maximum",
    "handle-recovery": "Each handle says where it comes from",
    "invent-guards": "The description tells the model not to guess a handle",
    "stands-alone": "The description names each enum value, and needs no other tool's text",
    "output-schema": "The tool declares a usable output schema",
    "structured-content": "A call returns valid structured content",
    "high-signal-output": "The result's fields are named and typed",
    "resolved-inputs": "The result says which option values were used",
    "counts-and-truncation": "A list or long text says whether there is more",
    "artifact-handles": "What the tool creates comes back with its ID, path or address",
    "side-effect-annotations": "The annotations say correctly whether the tool writes",
}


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
        is_fault = self.origin.proposal in ("", "finding", "fail")
        return is_fault and not self.waits and self.ruling.status != "false-positive"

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
