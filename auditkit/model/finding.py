"""Findings, and the words that grade them."""

from typing import NamedTuple

SEVERITIES = {
    "P0": "Blocks discovery or structured use.",
    "P1": "Likely to make a model fail, or is a promise that the tool does not keep.",
    "P2": "Makes it harder to pick the tool, recover from an error or keep a result small.",
    "P3": "A small improvement.",
}
STATUSES = ("open", "confirmed", "accepted", "false-positive")
CONFIDENCES = ("high", "medium", "low")
QUALITIES = ("strong", "good", "medium", "thin", "weak")
# In order of precedence: where rules or surfaces disagree, the earlier verdict wins.
VERDICTS = ("fail", "unknown", "pass", "na")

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


class Finding(NamedTuple):
    """One thing to fix."""

    id: str
    rule: str
    principle: str | None
    surfaces: tuple[str, ...]
    tool: str | None
    pointer: str
    severity: str
    confidence: str
    message: str
    evidence: str
    fix: str
    why: str
    digest: str  # of the whole evidence: a decision holds while this does
    subject: str = ""
    item: str = ""  # the words of the message that differ among findings of one rule on one tool
    decides: bool = True  # whether it fails the tool on its principle
    clients: tuple[str, ...] = ()
    location: str = ""  # FILE:LINE, for a finding in documentation
    status: str = "open"
    note: str = ""
    decided: bool = False
    change: str = ""  # against the baseline: new, changed or unchanged
    earlier: str = ""  # a decision that was made on other evidence

    @property
    def is_open(self) -> bool:
        """Whether the owner is asked to fix it."""
        return self.status in ("open", "confirmed") and not self.hidden

    @property
    def hidden(self) -> bool:
        return self.confidence == "low" and not self.decided

    @property
    def cause(self) -> str:
        """Findings that one decision can settle share this."""
        return f"{self.rule}:{self.subject}"
