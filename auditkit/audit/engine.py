"""Runs rules over surfaces, and gives each finding its id."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Self

from auditkit.audit.facts import Facts
from auditkit.model.data import AuditError, Json, canonical, compact, digest, one_of, step_into, steps
from auditkit.model.evidence import NotebookRule
from auditkit.model.finding import BREAKS_A_CALLER, CONFIDENCES, PRINCIPLES, SEVERITIES, VERDICTS, Finding
from auditkit.model.text import clip, code
from auditkit.model.wording import Wording
from auditkit.reading.index import SurfaceIndex, tools_by_name
from auditkit.reading.tool import ToolReading
from auditkit.rules import RULES
from auditkit.rules.base import UNKNOWN, Fault, Faults, Rule
from auditkit.rules.clients import chosen_clients

_REMOVED_RULES = {"long-job-without-task"}  # a stored audit.toml may still name them
_EVIDENCE_SHOWN = 600
_FOUND_FIELDS = [name for name in Finding._fields if name not in ("ruling", "origin")]
# What the evidence keeps of a finding by a notebook's rule.
_STORED_FIELDS = (
    *("id", "rule", "principle", "surfaces", "tool", "pointer", "subject", "location", "decides", "clients"),
    *("severity", "confidence", "message", "evidence", "fix", "why", "digest"),
)
_HAS_INDEX = re.compile(r"/\d")
_PRECEDENCE = {verdict: rank for rank, verdict in enumerate(VERDICTS)}
_SCOPES = ("tool", "surface", "surfaces")


@dataclass
class Checked:
    """What the rules found, before the auditor's word."""

    findings: dict[str, Finding] = field(default_factory=dict)
    verdicts: dict[str, dict[str, str]] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # rules that could not read a tool
    facts: Facts = field(default_factory=Facts)

    def to_json(self) -> Json:
        """The findings go field by field, and a case that many share is written once."""
        columns = {name: list(map(attrgetter(name), self.findings.values())) for name in _FOUND_FIELDS}
        numbers: dict[Wording, int] = {}
        columns["wording"] = [numbers.setdefault(wording, len(numbers)) for wording in columns["wording"]]
        return [[case._asdict() for case in numbers], columns, self.verdicts, self.skipped, self.facts.to_json()]

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        cases, columns, verdicts, skipped, facts = stored
        wordings = [Wording(**case | {"covers": tuple(case["covers"])}) for case in cases]
        columns["wording"] = [wordings[number] for number in columns["wording"]]
        columns |= {name: map(tuple, columns[name]) for name in ("surfaces", "clients")}
        findings = map(Finding, *(columns[name] for name in _FOUND_FIELDS))
        return cls({finding.id: finding for finding in findings}, verdicts, skipped, Facts.from_json(facts))

    def beyond(self, other: "Checked") -> list[Finding]:
        """Its findings that the other lacks, leaving out those of low confidence."""
        return [f for f in self.findings.values() if f.id not in other.findings and not f.hidden]

    def judge(self, tool: str, principle: str, verdict: str) -> None:
        known = self.verdicts[tool]
        if principle not in known or _PRECEDENCE[verdict] < _PRECEDENCE[known[principle]]:
            known[principle] = verdict

    def add(self, finding: Finding) -> None:
        if same := self.findings.get(finding.id):
            surfaces = tuple(dict.fromkeys(same.surfaces + finding.surfaces))
            finding = (finding if finding.severity < same.severity else same)._replace(surfaces=surfaces)
        self.findings[finding.id] = finding
        if finding.principle and finding.decides and finding.tool in self.verdicts:
            self.verdicts[finding.tool][finding.principle] = "fail"


def _place(sent: Json, pointer: str) -> str:
    """The pointer with each array index replaced by that member's value, so that order does not matter."""
    if not _HAS_INDEX.search(pointer):
        return pointer
    parts = []
    for step in steps(pointer):
        member = step_into(sent, step)
        parts.append(compact(canonical(member)) if isinstance(sent, list) else step)
        sent = member
    return "/".join(parts)


def _finding(
    rule: Rule, fault: Fault, tool: ToolReading | None, surfaces: tuple[str, ...], level: str | None
) -> Finding:
    identity = f"{rule.name}\0{fault.subject}"
    if tool:
        identity += f"\0{tool.name}\0{tool.occurrence}\0{_place(tool.sent, fault.pointer)}"
    case, shown, fix = fault.wording, clip(fault.evidence, _EVIDENCE_SHOWN), fault.fix or rule.need
    edit = fault.edit if tool and not tool.occurrence else None  # of two tools with one name, only the first is mended
    is_moot = rule.kind == "checklist" and tool and tool.is_superseded  # the advice is to stop listing it
    return Finding(
        id=digest(identity),
        rule=rule.name,
        principle=rule.principle,
        kind=fault.kind or case.kind or rule.kind,
        surfaces=fault.surfaces or surfaces,
        tool=tool.name if tool else None,
        pointer=fault.pointer,
        subject=fault.subject,
        location=fault.location,
        severity=level or fault.severity or case.severity or rule.severity,
        confidence="low" if is_moot else fault.confidence or rule.confidence,
        weight=fault.weight + case.weight,
        decides=fault.decides,
        clients=fault.clients,
        wording=case,
        slots=fault.slots,
        message=fault.message,
        fix=f"{fix} {BREAKS_A_CALLER}" if edit and edit["breaking"] else fix,
        why=rule.why,
        edit=edit,
        evidence=f"{shown} ({fault.source})" if fault.source else shown,
        digest=digest(fault.evidence + fault.basis),
        former_digest=fault.former and digest(fault.former + fault.basis),
    )


def _is_unfounded(fault: Fault, tool: ToolReading) -> bool:
    """Whether the fault is about a key that the tool lacks only because its kind of file cannot hold it."""
    return any(key in tool.surface.snapshot.unsaid and key not in tool.raw for key in steps(fault.pointer)[:1])


def _apply(
    checked: Checked, rule: Rule, surfaces: Sequence[SurfaceIndex], tools: Iterable[ToolReading | None] = (None,)
) -> None:
    """Run a rule on each of these tools, or once on the surfaces."""
    surface, names = surfaces[0], tuple(surface.name for surface in surfaces)
    level, principle, check = surface.settings.rules.get(rule.name), rule.principle, rule.check
    if level == "off" or rule.needs in surface.lacks:
        check, tools = lambda *_: [UNKNOWN], tools if principle else ()
    unsaid = surface.snapshot.unsaid
    for tool in tools:
        try:
            found: Faults = check(tool, surface) if tool else check(surface if rule.scope == "surface" else surfaces)
            for fault in [found] if isinstance(found, Fault) else found or ():
                if unsaid and tool and isinstance(fault, Fault) and _is_unfounded(fault, tool):
                    fault = UNKNOWN
                if not isinstance(fault, str):
                    about = tool or next((s.by_name[fault.tool] for s in surfaces if fault.tool in s.by_name), None)
                    checked.add(_finding(rule, fault, about, names, level))
                elif tool and principle:
                    checked.judge(tool.name, principle, fault)
        except Exception as error:
            if isinstance(error, AuditError) or RULES.get(rule.name) is not rule:
                raise
            # One odd tool must not stop the others, nor look as if it had passed.
            checked.skipped.append(f"{code(rule.name)} on {code((tool or surface).name)} ({type(error).__name__})")
            if tool and principle:
                checked.judge(tool.name, principle, UNKNOWN)


def run_rules(surfaces: Sequence[SurfaceIndex], rules: Iterable[Rule] = RULES.values()) -> Checked:
    checked = Checked(facts=Facts(surfaces))
    reached = [surface for surface in surfaces if surface.reached]
    by_scope = {scope: [rule for rule in rules if rule.scope == scope] for scope in _SCOPES}
    for surface in reached:
        surface.others = [other for other in reached if other is not surface]
        checked.verdicts |= {name: {} for name in surface.by_name if name not in checked.verdicts}
        for rule in by_scope["tool"]:
            _apply(checked, rule, (surface,), surface.tools)
        for rule in by_scope["surface"]:
            _apply(checked, rule, (surface,))
    for rule in by_scope["surfaces"] if reached else ():
        _apply(checked, rule, reached)
    for name, verdicts in checked.verdicts.items():
        checked.verdicts[name] = {principle: verdicts.get(principle, "unknown") for principle in PRINCIPLES}
    return checked


def notebook_rule(surfaces: Sequence[SurfaceIndex], rule: Rule) -> NotebookRule:
    """What an audit keeps of a rule that an analyst wrote."""
    if not isinstance(rule, Rule):
        raise AuditError("A rule is a function under the decorator @auditkit.rule().")
    if rule.name in RULES:
        raise AuditError(f"There is already a rule named {rule.name}. Rename the function.")
    findings = list(run_rules(surfaces, [rule]).findings.values())
    for finding in findings:
        one_of("severity", finding.severity, SEVERITIES)
        one_of("confidence", finding.confidence, CONFIDENCES)
    tools = tools_by_name(surfaces)
    kept = [
        {name: getattr(f, name) for name in _STORED_FIELDS} | {"definition": tools[f.tool].digest if f.tool else ""}
        for f in findings
    ]
    return NotebookRule(
        name=rule.name, title=rule.title, need=rule.need, done=rule.done, theme=rule.theme, findings=kept
    )


def check_surfaces(surfaces: Sequence[SurfaceIndex]) -> Checked:
    """Our rules, the findings that were kept of the analyst's, and the facts that a report needs."""
    settings, own_rules = surfaces[0].settings, surfaces[0].evidence.notebook_rules
    for name in settings.rules.keys() - _REMOVED_RULES:
        one_of("rule in audit.toml:", name, [*RULES, *(rule["name"] for rule in own_rules)])
    chosen_clients(settings.clients)
    checked = run_rules(surfaces)
    tools = tools_by_name(surfaces)
    for rule in own_rules:
        level = settings.rules.get(rule["name"])
        for entry in rule["findings"] if level != "off" else ():
            # The rule's code is not here to run again, so a finding lasts only while its tool is unchanged.
            if entry["tool"] is None or (entry["tool"] in tools and entry["definition"] == tools[entry["tool"]].digest):
                fields = {name: entry[name] for name in _STORED_FIELDS}
                fields |= {name: tuple(entry[name]) for name in ("surfaces", "clients")}
                fields["severity"] = level or entry["severity"]
                checked.add(Finding(**fields, kind="custom"))
    return checked


def check_tool(tool: ToolReading) -> Checked:
    """One definition, judged as if it were on its surface."""
    checked, surface = Checked(verdicts={tool.name: {}}), tool.surface
    assert isinstance(surface, SurfaceIndex)
    for rule in RULES.values():
        if rule.scope == "tool":
            _apply(checked, rule, (surface,), [tool])
    return checked
