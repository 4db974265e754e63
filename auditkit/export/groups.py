"""The findings of one rule, as a global finding tells them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from auditkit.audit.audit import AUDITOR_RULE, Audit
from auditkit.model.finding import Finding
from auditkit.model.text import clip, code, codes, counted, listing, quote

_MOST_LINES = 12
Sentence = tuple[str, Finding]


def merged(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Sentences that differ only in the parameter that they name, as one."""
    groups: dict[tuple[str, str, str], list[Sentence]] = defaultdict(list)
    for text, finding in sentences:
        item = next((item for item in (finding.item, code(finding.subject)) if item and item in text[1:]), "")
        groups[finding.rule, finding.severity, text.replace(item, "\0", 1) if item else text].append((item, finding))
    return [(key[2].replace("\0", listing((i for i, _ in group), 6), 1), group[0][1]) for key, group in groups.items()]


def tools_of(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.tool for finding in findings if finding.tool))


def named_or_counted(tools: list[str]) -> str:
    return codes(tools) if len(tools) < 5 else counted(len(tools), "tool")


class Group:
    """The findings of one rule, the worst first; or one finding of the auditor's own, on each of its tools."""

    def __init__(self, findings: list[Finding], audit: Audit) -> None:
        self.findings, self.audit, self.tools = findings, audit, tools_of(findings)
        self.rule, self.severity = findings[0].rule, findings[0].severity
        self.home = ""  # where it is told once: "G3", a section's title, or nothing if only under its tools
        self._many = min(audit.settings.thresholds["shared_by"], max(len(self.tools), 2))
        self._tools: dict[tuple[str, str], set[str | None]] = defaultdict(set)  # by message, alone and with severity
        self._fixes: dict[str, set[str]] = defaultdict(set)
        for finding in findings:
            self._tools[finding.message, ""].add(finding.tool)
            self._tools[finding.message, finding.severity].add(finding.tool)
            self._fixes[finding.message].add(finding.fix)

    def reworded(self, part: str) -> str:
        return self.audit.judgement.texts.get((part, self.rule), "")

    def _text(self, part: str) -> str:
        return self.audit.rule_text(self.rule, part)

    def _times(self, finding: Finding) -> int:
        return len(self._tools[finding.message, ""])

    def at(self, severity: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]

    def is_shared(self, finding: Finding) -> bool:
        """Whether a tool's section would only repeat what is told here. A serious case among mild ones never is."""
        alike = self._tools[finding.message, finding.severity if finding.severity < "P2" else ""]
        return bool(self.home) and len(alike) >= self._many

    def is_shared_fix(self, finding: Finding) -> bool:
        general = bool(self.home) and finding.fix == self._text("need")
        return general or (self.is_shared(finding) and len(self._fixes[finding.message]) == 1)

    @property
    def title(self) -> str:
        return self._text("title") or clip(self.findings[0].message.split(". ")[0].rstrip("."), 90)

    @property
    def need(self) -> str:
        return self.reworded("fix") or self._text("need") or self.findings[0].fix

    @property
    def why(self) -> str:
        return self.reworded("why") or Counter(finding.why for finding in self.findings).most_common(1)[0][0]

    @property
    def done(self) -> str:
        return self._text("done") or f"The auditor has checked that this no longer holds: {quote(self.title)}."

    @property
    def present(self) -> list[str]:
        return sorted({finding.severity for finding in self.findings})

    @property
    def severities(self) -> str:
        if len(self.present) == 1 or not self.tools:
            return listing(self.present)
        return "; ".join(f"{s} for {named_or_counted(tools_of(self.at(s))) or 'the server'}" for s in self.present)

    @property
    def affected(self) -> str:
        spared = sorted(self.audit.offered.keys() - set(self.tools))
        if not self.tools:
            return "the whole server"
        if not spared and len(self.tools) > 1:
            return f"all {len(self.tools)}"
        which = f"all but {codes(spared)}" if len(spared) < 5 and len(self.tools) > 8 else codes(self.tools)
        return f"{len(self.tools)} of {len(self.audit.offered)}: {which}"

    @property
    def evidence(self) -> str:
        sample = max(self.findings, key=lambda finding: (bool(finding.tool), self._times(finding)))
        if not sample.tool or self.rule == AUDITOR_RULE:
            return sample.evidence if sample.clients or self.rule == AUDITOR_RULE else ""
        place = code(sample.tool) + (f" at {code(sample.pointer)}" if sample.pointer else "")
        if sample.clients:
            return f"{place} has {sample.evidence}."
        is_prose = sample.evidence[:40] in self.audit.graded[sample.tool].definition.prose and " " in sample.evidence
        return f"{place}: {quote(sample.evidence, 100)}." if is_prose else f"{place}, for one."

    @cached_property
    def _told_here(self) -> list[Finding]:
        told = {f.message: f for f in reversed(self.findings) if f.tool is None or self.is_shared(f)}
        return sorted(told.values(), key=lambda f: (bool(f.tool), f.severity, -self._times(f), f.location, f.message))

    @cached_property
    def shared_notes(self) -> list[str]:
        """Notes on the whole server, or on so many tools that they are told here."""
        noted = [finding for finding in self.findings if finding.note and self.home]
        times = Counter(finding.note for finding in noted)
        return list(dict.fromkeys(f.note for f in noted if not f.tool or times[f.note] >= self._many))

    def _line(self, finding: Finding) -> str:
        if finding.tool:
            return finding.message + (
                f" ({self._times(finding)} tools)" if self._times(finding) < len(self.tools) else ""
            )
        partial = len(finding.surfaces) < len(self.audit.surfaces) and self._text("theme") != "know"
        return finding.message + (f" On {codes(finding.surfaces)}." if partial else "")

    @property
    def wrong(self) -> list[str]:
        lines = [self._line(finding) for finding in self._told_here[: _MOST_LINES if self.tools else None]]
        cases = len(self._fixes)
        if not lines:  # each case is its own, so two serve as examples
            cases = max(cases, len(self.tools))
            lines = [f"{code(f.tool)}: {f.message}" for f in list({f.tool: f for f in self.findings}.values())[:2]]
        if cases > len(lines):
            lines.append("Each tool's section names its own cases.")
        notes = [f"Auditor's note: {note}" for note in self.shared_notes]
        return ([self.reworded("message")] if self.reworded("message") else lines) + notes

    @property
    def needed(self) -> list[str]:
        fixes = merged((f.fix, f) for f in self._told_here if not f.tool or self.is_shared_fix(f))
        if self.reworded("fix") or not fixes:
            return [self.need]
        if not self.tools or self.findings[0].clients:
            return list(dict.fromkeys(text for text, _ in fixes))
        # Beside the general fix come only those that name what their fault does not, such as an ID's source.
        telling = [text for text, f in fixes if f.subject and "`" in text and ":" in text and text != self.need]
        own = [text for text, f in fixes if ("fix", f.id) in self.audit.judgement.texts]
        return list(dict.fromkeys([self.need, *own, *telling[:6]]))
