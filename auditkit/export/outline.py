"""The audit spec's argument: which findings are told once, what each tool's section says, and the plan."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from auditkit.analysis.effects import effect
from auditkit.analysis.handoffs import handoffs
from auditkit.analysis.inventory import inventory
from auditkit.analysis.siblings import siblings
from auditkit.audit import AUDITOR_RULE, Audit, GradedTool
from auditkit.model.finding import SEVERITIES, Finding
from auditkit.model.text import clip, code, codes, counted, listing, quote
from auditkit.rules.base import THEMES
from auditkit.rules.naming import NAMING_RULES

_MOST_LINES = 6
_PHASES = {"P0": "Remove what blocks use", "P1": "Mend what makes a model fail", "P3": "Polish"}
_GUESSED = ("undescribed-parameter", "no-format-example", "handle-without-source", "open-input")
_LACKS = {
    "undescribed-parameter": "no real description",
    "no-format-example": "no example of its form",
    "handle-without-source": "no word on where to get it",
    "no-invent-guard": "no warning against guessing",
}
_CONSEQUENCES = {
    "no-output-schema": "gets no named fields back",
    "opaque-output": "cannot tell which fields come back",
    "no-sign-of-more": "cannot tell a cut result from a whole one",
    "unclear-description": "learns nothing beyond the name",
    "unstated-default-or-cap": "may not know what it gets when it leaves an option out",
    "no-trigger": "must work out for itself when the tool applies",
}


def merged(sentences: Iterable[tuple[str, Finding]]) -> list[tuple[str, Finding]]:
    """Sentences that differ only in the parameter that they name, as one."""
    groups: dict[tuple[str, str, str], list[tuple[str, Finding]]] = defaultdict(list)
    for text, finding in sentences:
        item = next((item for item in (finding.item, code(finding.subject)) if item and item in text[1:]), "")
        groups[finding.rule, finding.severity, text.replace(item, "\0", 1) if item else text].append((item, finding))
    return [
        (key[2].replace("\0", listing((item for item, _ in group), 6), 1), group[0][1]) for key, group in groups.items()
    ]


def _by_parameter(sentences: list[tuple[str, Finding]]) -> list[tuple[str, Finding]]:
    """Several lacks of one parameter in one sentence."""
    lacking = defaultdict(list)
    for text, finding in sentences:
        if finding.rule in _LACKS and text == finding.message and not finding.decided:
            lacking[finding.subject].append(finding)
    joined = {finding.id for findings in lacking.values() if len(findings) > 1 for finding in findings}
    kept = [(text, finding) for text, finding in sentences if finding.id not in joined]
    for name, findings in lacking.items():
        if len(findings) > 1:
            lacks = listing(text for rule, text in _LACKS.items() if any(finding.rule == rule for finding in findings))
            kept.append((f"For {code(name)} there is {lacks}.", replace(findings[0], rule="", item="")))
    return kept


@dataclass
class Group:
    """The findings of one rule, or one of the auditor's own."""

    findings: list[Finding]
    audit: Audit
    home: str = ""  # where it is told once: "G3", a section's title, or nothing if only under its tools
    repeats: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.rule, self.severity = self.findings[0].rule, self.findings[0].severity
        self.tools = list(dict.fromkeys(finding.tool for finding in self.findings if finding.tool))
        self.repeats = Counter(message for message, _ in dict.fromkeys((f.message, f.tool) for f in self.findings))
        self._fixes: dict[str, set[str]] = defaultdict(set)
        for finding in self.findings:
            self._fixes[finding.message].add(finding.fix)

    def _own(self, part: str) -> str:
        return self.audit.judgement.texts.get((part, self.rule), "")

    @property
    def title(self) -> str:
        return self.audit.rule_text(self.rule, "title") or clip(self.findings[0].message.split(". ")[0].rstrip("."), 90)

    @property
    def need(self) -> str:
        return self._own("fix") or self.audit.rule_text(self.rule, "need") or self.findings[0].fix

    @property
    def why(self) -> str:
        return self._own("why") or Counter(finding.why for finding in self.findings).most_common(1)[0][0]

    @property
    def done(self) -> str:
        return (
            self.audit.rule_text(self.rule, "done")
            or f"The auditor has checked that this no longer holds: {quote(self.title)}."
        )

    @property
    def severities(self) -> str:
        tools = {s: list(dict.fromkeys(f.tool for f in self.findings if f.severity == s)) for s in SEVERITIES}
        present = {severity: names for severity, names in tools.items() if names}
        if len(present) == 1 or not self.tools:
            return listing(present)
        return "; ".join(
            f"{s} for {codes(n or 'the server' for n in names) if len(names) < 4 else counted(len(names), 'tool')}"
            for s, names in present.items()
        )

    @property
    def affected(self) -> str:
        everyone = self.audit.offered.keys()
        spared = (
            [name for name in everyone if name not in set(self.tools)] if len(everyone) - len(self.tools) <= 4 else []
        )
        if not self.tools:
            return "the whole server" + (
                f", on {codes(s for f in self.findings for s in f.surfaces)}" if len(self.audit.surfaces) > 1 else ""
            )
        if len(self.tools) == len(everyone) > 1:
            return f"all {len(everyone)}"
        return f"{len(self.tools)} of {len(everyone)}: " + (
            f"all but {codes(spared)}" if spared and len(self.tools) > 8 else codes(self.tools)
        )

    def is_shared(self, finding: Finding) -> bool:
        """Whether a tool's section would only repeat what is told here."""
        return bool(self.home) and self.repeats[finding.message] >= min(
            self.audit.settings.thresholds["shared_by"], max(len(self.tools), 2)
        )

    def is_shared_fix(self, finding: Finding) -> bool:
        return bool(self.home) and (
            finding.fix == self.audit.rule_text(self.rule, "need")
            or (self.is_shared(finding) and len(self._fixes[finding.message]) == 1)
        )

    @property
    def _told_here(self) -> list[Finding]:
        told = {f.message: f for f in reversed(self.findings) if f.tool is None or self.is_shared(f)}
        return sorted(
            told.values(),
            key=lambda f: (f.tool is not None, f.severity, -self.repeats[f.message], f.location, f.message),
        )

    @property
    def wrong(self) -> list[str]:
        if own := self._own("message"):
            return [own]
        told, many = self._told_here, len(self.audit.surfaces) > 1
        lines = []
        for finding in told[: None if not self.tools else _MOST_LINES * 3]:
            times = self.repeats[finding.message]
            where = (
                f" On {codes(finding.surfaces)}."
                if many
                and not finding.tool
                and len(finding.surfaces) < len(self.audit.surfaces)
                and self.home[0] == "G"
                else ""
            )
            lines.append(
                finding.message
                + (f" ({counted(times, 'tool')})" if finding.tool and times < len(self.tools) else where)
            )
        own_cases = [f for f in self.findings if f.tool and not self.is_shared(f)]
        if own_cases and not told:
            lines += [f"{code(f.tool)}: {f.message}" for f in list({f.tool: f for f in own_cases}.values())[:2]]
        if len(self.repeats) > len(lines):
            lines.append("The other cases are under their tools.")
        return lines + [f"Auditor's note: {note}" for note in self.shared_notes]

    @property
    def shared_notes(self) -> list[str]:
        """Notes on the whole server, or on so many tools that they are told here."""
        notes = Counter(f.note for f in self.findings if f.note)
        most = self.audit.settings.thresholds["shared_by"]
        return list(
            dict.fromkeys(
                f.note for f in self.findings if f.note and self.home and (not f.tool or notes[f.note] >= most)
            )
        )

    @property
    def needed(self) -> list[str]:
        told = [
            (f.fix, f)
            for f in self._told_here
            if (not f.tool or self.is_shared_fix(f)) and f.fix != self.audit.rule_text(self.rule, "need")
        ]
        # A fix is worth adding to the general one if it names something that the fault does not.
        specific = [
            text
            for text, f in merged(told)
            if text.count("`") > f.message.count("`") or self.audit.judgement.texts.get(("fix", f.id))
        ]
        if not self.tools or self.rule.startswith("client-"):
            return list(
                dict.fromkeys(
                    [self._own("fix")] if self._own("fix") else [text for text, _ in merged(told)] or [self.need]
                )
            )
        return list(dict.fromkeys([self.need, *specific[:_MOST_LINES]]))

    @property
    def evidence(self) -> str:
        sample = max(self.findings, key=lambda f: (bool(f.tool), self.repeats[f.message]))
        if not sample.tool or self.rule == AUDITOR_RULE:
            return sample.evidence if self.rule == AUDITOR_RULE or sample.clients else ""
        said = (
            sample.evidence
            if sample.clients
            else code(sample.evidence)
            if sample.evidence[:1] == "{"
            else quote(sample.evidence, 100)
        )
        place = f"{code(sample.tool)}{' at ' + code(sample.pointer) if sample.pointer else ''}"
        return f"{place}: {said}" if sample.evidence.strip("{}") else f"{place} is missing or empty."


@dataclass
class ToolSection:
    tool: GradedTool
    wrong: list[str]
    shared: str
    needed: list[str]
    why: str


@dataclass
class Phase:
    title: str
    priority: str
    deliverables: list[str]
    criteria: list[str]


class Outline:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        by_rule: dict[str, list[Finding]] = defaultdict(list)
        for finding in audit.standing:
            by_rule[self._key(finding)].append(finding)
        self._groups = {key: Group(findings, audit) for key, findings in by_rule.items()}
        self.groups = sorted(
            self._groups.values(),
            key=lambda g: (g.severity, g.rule != AUDITOR_RULE, self._theme_rank(g), -len(g.tools), g.rule),
        )
        self.globals: list[Group] = []
        least = min(audit.settings.thresholds["shared_by"], max(2, len(audit.offered) * 0.6))
        for group in self.groups:
            if audit.rule_text(group.rule, "theme") == "know":
                group.home = "Inventory Drift"
            elif group.rule in NAMING_RULES:
                group.home = "Naming Assessment"
            elif any(f.tool is None for f in group.findings) or len(group.tools) >= (
                2 if group.rule == AUDITOR_RULE else least
            ):
                self.globals.append(group)
                group.home = f"G{len(self.globals)}"
        self._takers: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for passed in (passed for surface in audit.surfaces for passed in handoffs(surface)):
            for producer in passed.producers[:1]:
                if producer.basis != "name":
                    self._takers[producer.tool].add((passed.parameter.name, passed.consumer.name))

    @staticmethod
    def _key(finding: Finding) -> str:
        return finding.cause if finding.rule == AUDITOR_RULE else finding.rule

    def _theme_rank(self, group: Group) -> int:
        return list(THEMES).index(self.audit.rule_text(group.rule, "theme") or "agree")

    def housed(self, home: str) -> list[Group]:
        return [group for group in self.groups if group.home == home]

    @property
    def priorities(self) -> list[str]:
        """What matters most, a line each."""
        lines = []
        for group in [group for group in self.groups if group.severity < "P3"][
            : max(5, sum(g.severity == "P0" for g in self.groups))
        ]:
            worst = [finding for finding in group.findings if finding.severity == group.severity]
            tools = list(dict.fromkeys(finding.tool for finding in worst if finding.tool))
            if len(worst) == 1 or not tools:
                text = f"{code(tools[0]) + ': ' if tools else ''}{worst[0].message}" + (
                    f" {len(worst) - 1} more like it." if worst[1:] else ""
                )
            else:
                text = f"{group.title}: {codes(tools) if len(tools) < 4 else counted(len(tools), 'tool')}."
            lines.append(f"{group.severity}. {text}" + (f" See {group.home}." if group.home else ""))
        return lines

    def _why(self, tool: GradedTool, findings: Sequence[Finding]) -> str:
        rules, does, surface = {f.rule for f in findings}, effect(tool.definition), self.audit.offered[tool.name][0]
        said = []
        if takers := self._takers.get(tool.name):
            handle = Counter(sorted(name for name, _ in takers)).most_common(1)[0][0]
            said.append(
                f"{codes(sorted(t for name, t in takers if name == handle), 2)} can get {code(handle)} from it."
            )
        elif "deletes" in does.actions:
            said.append("It deletes, so a wrong call is costly.")
        gravest = next(
            (f for f in findings if f.severity < "P2" and f.why and not self._groups[self._key(f)].is_shared(f)), None
        )
        said += [gravest.why] if gravest else []
        clauses = [f"can take it for {codes(siblings(surface).get(tool.name, [])[:2], last='or')}"] * (
            "no-boundary" in rules and tool.name in siblings(surface)
        )
        if guessed := [f.subject for f in findings if f.rule in _GUESSED and f.decides]:
            clauses.append(f"has little to go on for {codes(guessed, 2)}")
        clauses += [text for rule, text in _CONSEQUENCES.items() if rule in rules]
        if clauses and not gravest:
            said.append(f"As it stands, a model {', and '.join(clauses[:2])}.")
        return " ".join(said) or next((f.why for f in findings if f.why and not self._groups[self._key(f)].home), "")

    def _section(self, tool: GradedTool) -> ToolSection:
        findings = [finding for finding in self.audit.by_tool.get(tool.name, []) if finding.stands]
        own, noted, fixes = [], [], []
        differs = tool.name in inventory(self.audit.surfaces).differences
        shared: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            group = self._groups[self._key(finding)]
            only = (
                f" Only on {codes(finding.surfaces)}." if len(finding.surfaces) < len(tool.surfaces) and differs else ""
            )
            if finding.note and finding.note not in group.shared_notes:
                noted.append((f"{finding.message}{only} Auditor's note: {finding.note}", finding))
            elif group.is_shared(finding) and not (
                finding.decided
                and finding.severity < "P2"
                and sum(f.severity == finding.severity for f in group.findings) < 4
            ):
                shared[group.home].append(finding)
            else:
                evidence = f" Evidence: {finding.evidence}" if finding.rule == AUDITOR_RULE and finding.evidence else ""
                own.append((finding.message + only + evidence, finding))
            if not group.is_shared_fix(finding):
                fixes.append((finding.fix, finding))
        lines = sorted(merged(_by_parameter(own) + noted), key=lambda line: line[1].severity)
        # What the other fixes add to a parameter's prose also lifts it above a label.
        advised = {f.subject for _, f in fixes if f.rule in _LACKS and f.rule != "undescribed-parameter"}
        fixes = [
            (text, f)
            for text, f in fixes
            if not (f.rule == "undescribed-parameter" and f.subject in advised and not f.decided)
        ]
        wrong = [
            f"{f.severity}. {text}" + (f" ({home})" if (home := f.rule and self._groups[self._key(f)].home) else "")
            for text, f in lines
        ]

        def pointer(home: str, members: list[Finding]) -> str:
            subjects = [f.subject for f in members if f.subject and code(f.subject) in f.message]
            label = "the auditor's finding" if members[0].rule == AUDITOR_RULE else members[0].rule.replace("-", " ")
            return f"{home} ({label}{': ' + codes(subjects, 3) if subjects else ''})"

        pointers = [pointer(*entry) for entry in sorted(shared.items(), key=lambda entry: (len(entry[0]), entry[0]))]
        reworded = [
            text
            for f in findings
            if (
                text := self.audit.judgement.texts.get(("why", f.id))
                or (f.why if f.rule == AUDITOR_RULE and not self._groups[self._key(f)].home else "")
            )
        ]
        why = (
            self.audit.judgement.texts.get(("tool-why", tool.name))
            or " ".join(reworded)
            or (self._why(tool, findings) if findings else "")
        )
        return ToolSection(
            tool, wrong, ", ".join(pointers), list(dict.fromkeys(text for text, _ in merged(fixes))), why
        )

    @property
    def tools(self) -> list[ToolSection]:
        """The tools with the gravest findings first."""

        def gravity(tool: GradedTool) -> tuple[str, float, str]:
            return (
                min((f.severity for f in self.audit.by_tool.get(tool.name, []) if f.stands), default="P4"),
                tool.score,
                tool.name,
            )

        return [self._section(tool) for tool in sorted(self.audit.graded.values(), key=gravity)]

    @property
    def phases(self) -> list[Phase]:
        phases: dict[tuple[str, int], Phase] = {}
        for group in self.groups:
            for severity in sorted({finding.severity for finding in group.findings}):
                rank = self._theme_rank(group) if severity == "P2" else 0
                title = _PHASES.get(severity) or list(THEMES.values())[rank]
                phase = phases.setdefault((severity, rank), Phase(title, severity, [], []))
                members = [finding for finding in group.findings if finding.severity == severity]
                tools = list(dict.fromkeys(finding.tool for finding in members if finding.tool))
                scope = [group.home, codes(tools) if len(tools) < 5 else counted(len(tools), "tool")]
                fixes = list(dict.fromkeys(finding.fix for finding in members))
                specific = len(fixes) == 1 or (group.rule.startswith("client-") and len(fixes) < 4)
                phase.deliverables.append(
                    f"{' '.join(fixes) if specific and not group._own('fix') else group.need} "
                    f"({'; '.join(filter(None, scope))})"
                )
                last = severity == max(finding.severity for finding in group.findings)
                phase.criteria.append(
                    group.done
                    if last
                    else f"{group.done[:-1]}, starting with {codes(tools, 3) or 'the ' + severity + ' findings'}."
                )
        return [phases[key] for key in sorted(phases)]
