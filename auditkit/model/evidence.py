"""The types of the evidence in an audit folder: docs' claims, calls and routing runs. Each is stored as JSON."""

from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from auditkit.model.data import Json, Object
from auditkit.model.effect import Effect
from auditkit.model.handler import CodeFacts


class Mention(TypedDict):
    name: str
    line: int


class ClaimedParameter(Mention):
    text: str


class ListedTool(Mention):
    excused: bool  # the document says that it is optional, or gone
    parameters: list[ClaimedParameter]
    words: list[str]


class ClaimedCount(TypedDict):
    line: int
    count: int
    text: str


class Document(TypedDict):
    """What one file claims about the tools."""

    file: str
    counts: list[ClaimedCount]
    listed: list[ListedTool]
    mentions: list[Mention]
    seen: list[str]  # the real tools that it names anywhere
    partial: bool  # it does not mean to list them all


class Call(TypedDict):
    """One call as it came back: with a `result`, or a `failure` and its `error`."""

    arguments: Object
    ms: int
    cold_start_ms: int
    result: NotRequired[Json]
    failure: NotRequired[str]
    error: NotRequired[str]
    elicitation: NotRequired[Json]  # the parameters of the server's request for the user's input


class Probe(TypedDict):
    """What is kept of one call."""

    version: int
    tool: str
    definition: str  # its digest
    arguments: Object
    arguments_valid: bool
    outcome: str
    ms: int
    cold_start_ms: int
    text: str
    data: Json
    structured: bool
    json_as_text: bool
    schema_errors: list[list[str]]
    longest_list: int
    says_more: bool
    tokens: int
    tokens_exact: bool
    content: list[str]
    surface: str
    at: str
    secrets: NotRequired[list[str]]  # where the result held one; the values are not kept
    annotation_errors: NotRequired[list[list[str]]]  # of the content blocks
    elicitation: NotRequired[Object]
    # By the auditor's `expects` of that time, how the values missed it. Only a call that is kept as a shape has this.
    unmet: NotRequired[dict[str, list[list[str]]]]


class Prompt(TypedDict):
    prompt: str
    tool: str


class RankedPrompt(Prompt):
    ranked: list[str]
    ranked_without_names: list[str]
    counted: bool


Confusion = TypedDict("Confusion", {"tool": str, "with": str, "times": int})


class RoutingScore(TypedDict):
    prompts: int
    top1: int
    top5: int
    confused: list[Confusion]


class Choice(TypedDict):
    picked: str | None  # None if the model called no tool
    arguments: str  # as the model wrote them
    invalid: str  # why the call would fail, if it would


class ChosenPrompt(Prompt):
    before: Choice
    after: Choice | None  # with the corrected definitions


class ChoiceScore(TypedDict):
    top1: int
    no_call: int
    invalid: int
    confused: list[Confusion]


class ChoiceRun(TypedDict):
    """The tools that a model picked."""

    surface: str
    model: str
    definitions: str  # a digest of the tools as they were sent
    tools: int
    offered: int  # with each prompt
    renamed: dict[str, str]  # the names that the API would refuse, and what was sent for them
    not_counted: int
    before: ChoiceScore
    after: ChoiceScore | None
    results: list[ChosenPrompt]


class RoutingRun(TypedDict):
    surface: str
    ranker: str
    definitions: str  # a digest of all that the ranker read
    with_names: RoutingScore
    without_names: RoutingScore
    results: list[RankedPrompt]
    choices: NotRequired[ChoiceRun]  # if a model was asked; it is stored apart


class NotebookRule(TypedDict):
    name: str
    title: str
    need: str
    done: str
    theme: str
    findings: list[Object]  # the fields of each finding, and `definition`: the digest of its tool


@dataclass
class Evidence:
    docs: list[Document] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)
    routing: list[RoutingRun] = field(default_factory=list)
    notebook_rules: list[NotebookRule] = field(default_factory=list)
    choices: list[ChoiceRun] = field(default_factory=list)
    code: list[CodeFacts] = field(default_factory=list)
    effects: dict[str, Effect] = field(default_factory=dict)  # by tool: an auditor's, or a reader's once confirmed
