"""What is kept of a reader's answer. It is stored as JSON with these keys."""

from typing import NotRequired, TypedDict

from auditkit.model.data import Object

CLAIMS = ("findings", "verdicts", "rewrites", "effects", "disputes")  # the lists of an answer


class Claim(TypedDict):
    tools: list[str]
    parameters: list[str]
    kind: str
    severity: str
    quote: str
    problem: str
    harm: str
    fix: str
    place: NotRequired[str]  # FILE:LINE, if the quote is of code


class ClaimedVerdict(TypedDict):
    tool: str
    principle: str
    verdict: str
    reason: str


class ClaimedRewrite(TypedDict):
    """A reader's words. They become an edit only against the tool as it is when they are used."""

    tool: str
    description: str  # empty, to leave it as it is
    parameters: dict[str, str]  # by path
    questions: list[str]
    flags: list[str]  # what our checks hold against it
    tokens: Object  # before and after


class ClaimedEffect(TypedDict):
    tool: str
    effect: str
    reason: str


class Dispute(TypedDict):
    """Why a rule's finding is false."""

    finding: str
    digest: str  # of its evidence then
    reason: str


class Answer(TypedDict):
    reader: str
    at: str
    read: list[str]  # the tools that the brief held in full
    saw: dict[str, str]  # a digest of each tool that was read or is named
    findings: list[Claim]
    verdicts: list[ClaimedVerdict]
    rewrites: list[ClaimedRewrite]
    effects: list[ClaimedEffect]
    disputes: list[Dispute]
    refused: list[str]  # each claim that did not hold, with the reason
