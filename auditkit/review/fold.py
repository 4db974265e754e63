"""The one fold of the review: events in, the last word on each thing out. It does not look at the tools."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from auditkit.model.data import Object, digest
from auditkit.review.events import (
    DECIDED,
    FINDING_PARTS,
    Add,
    Decide,
    Edit,
    Event,
    Reaffirm,
    Reword,
    Rewrite,
    Statement,
    Withdraw,
)

# For each of DECIDED, the last event that set it; and under "reaffirm", the one that carried it to new evidence.
Decision = dict[str, Event]


class AddedRow(NamedTuple):
    """A finding of the auditor's own, on one of its tools."""

    finding: Add  # as it was last edited
    tool: str | None
    first_name: str | None
    seen: str  # the tool's digest when the auditor last looked
    fixed: bool = False
    changed_by: str = ""  # the last event


@dataclass
class Said:
    decisions: dict[str, dict[str, Decision]] = field(default_factory=lambda: defaultdict(dict))  # by id, then evidence
    added: dict[str, AddedRow] = field(default_factory=dict)  # by the id of the finding
    latest: dict[tuple[str, str], Statement] = field(default_factory=dict)  # by topic and target

    def rows(self, target: str) -> dict[str, AddedRow]:
        """The one with this id, or all those of this `Add`."""
        return {id_: row for id_, row in self.added.items() if target in (id_, row.finding.id)}


def values(decision: Decision) -> dict[str, str]:
    return {part: getattr(decision[part], part) for part in DECIDED if part in decision}


def is_final(decision: Decision) -> bool:
    """Whether it takes the place of a decision on earlier evidence. A note alone does not."""
    return bool(decision.keys() - {"note"})


def carried_over(decisions: Iterable[Decision]) -> Decision:
    """The last final one of the decisions on a finding, with the notes that were written since."""
    held: Decision = {}
    for decision in decisions:
        old, new = (values(one).get("note", "") for one in (held, decision))
        if is_final(decision):
            held = decision
        elif isinstance(event := decision.get("note"), Decide):
            held = held | {"note": replace(event, note=new if old in new else f"{old}\n{new}".strip())}
    return held


def _decide(said: Said, event: Decide) -> None:
    parts: Decision = {part: event for part in DECIDED if getattr(event, part) is not None}
    for finding, evidence in event.target.items():
        earlier = said.decisions[finding].pop(evidence, {})
        if event.severity and values(earlier).get("status") == "open":
            del earlier["status"]  # a new severity decides what was opened again
        said.decisions[finding][evidence] = earlier | parts


def _set_tools(said: Said, finding: Add, event: Add | Edit) -> None:
    """A finding's id on a tool comes from the tool's first name, so it outlives a rename."""
    held = {row.tool: (id_, said.added.pop(id_)) for id_, row in said.rows(finding.id).items()}
    fixed = bool(held) and all(row.fixed for _, row in held.values())
    tools = event.saw.get("tools", {})
    names: list[str | None] = list(tools)
    for tool in names or [None]:
        name = tool and event.first_names.get(tool, tool)
        id_, row = held.get(tool, (digest(f"{finding.id}{name}"), AddedRow(finding, tool, name, "", fixed)))
        said.added[id_] = row._replace(seen=tools.get(tool or "", ""))


def _edit(said: Said, event: Edit) -> None:
    if "tools" in event.saw and (rows := said.rows(event.target)):
        _set_tools(said, next(iter(rows.values())).finding, event)
    given: Object = {part: getattr(event, part) for part in (*FINDING_PARTS, "severity", "evidence")}
    changes = {part: value for part, value in given.items() if value is not None}
    for id_, row in said.rows(event.target).items():
        fixed = row.fixed if event.fixed is None else event.fixed
        said.added[id_] = row._replace(finding=replace(row.finding, **changes), fixed=fixed, changed_by=event.id)
        for part in changes:  # the edit is later than a rewording or a decision
            said.latest.pop((part, id_), None)
            said.decisions[id_].get("", {}).pop(part, None)


def _reaffirm(said: Said, event: Reaffirm) -> None:
    if event.topic == Decide.kind:
        for finding, evidence in event.saw.get("findings", {}).items():
            decisions = said.decisions[finding]
            since = decisions.pop(evidence, {})
            decisions[evidence] = carried_over([*decisions.values(), since]) | {event.kind: event}
    elif event.topic == Add.kind and (row := said.added.get(event.target)):
        said.added[event.target] = row._replace(seen=event.saw.get("tools", {}).get(row.tool or "", row.seen))
    elif statement := said.latest.get((event.topic, event.target)):
        if isinstance(statement, Rewrite):
            statement = replace(statement, tokens={})  # they were counted on another definition
        said.latest[event.topic, event.target] = replace(statement, saw=event.saw)


def _withdraw(said: Said, event: Withdraw) -> None:
    for id_ in said.rows(event.target):
        del said.added[id_]
    said.latest = {key: statement for key, statement in said.latest.items() if statement.id != event.target}


def fold(events: Iterable[Event]) -> Said:
    said = Said()
    for event in events:
        match event:
            case Decide():
                _decide(said, event)
            case Add():
                _set_tools(said, event, event)
            case Edit():
                _edit(said, event)
            case Reaffirm():
                _reaffirm(said, event)
            case Withdraw():
                _withdraw(said, event)
            case Reword() if event.part in FINDING_PARTS:
                for id_, evidence in event.saw.get("findings", {}).items():
                    said.latest[event.part, id_] = replace(event, target=id_, saw={"findings": {id_: evidence}})
            case Statement():
                said.latest[event.topic, event.target] = event
    return said
