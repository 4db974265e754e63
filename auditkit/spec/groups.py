"""The findings of one rule, and which of their words are told once, for all the tools that share them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from auditkit.analysis.prompts_resources import PLURALS
from auditkit.audit.audit import Audit
from auditkit.model.finding import AUDITOR_RULE, Finding, is_routine
from auditkit.model.text import ALL, code, codes, counted, listing, opening, quote

Sentence = tuple[str, Finding]
_PARTS = {"instructions": "instructions"} | PLURALS
_SENTENCE = re.compile(r"(?:`[^`]*`|“[^”]*”|[^.]|\.(?! [A-Z`]))+\.?")


@lru_cache(maxsize=65_536)
def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)] if ". " in text else [text]


def merged(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Sentences that differ only in the parameter that they name, as one."""
    groups: dict[tuple[str, str, str], list[Sentence]] = defaultdict(list)
    for text, finding in sentences:
        varying = (
            () if finding.reworded or finding.note or finding.is_written else (finding.item, code(finding.subject))
        )
        item = next((item for item in varying if item and item in text[1:]), "")
        groups[finding.rule, finding.severity, text.replace(item, "\0", 1) if item else text].append((item, finding))
    return [
        (key[2].replace("\0", listing((i for i, _ in group), ALL), 1), group[0][1]) for key, group in groups.items()
    ]


def tools_of(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.tool for finding in findings if finding.tool))


def named_or_counted(tools: list[str]) -> str:
    return codes(tools) if len(tools) < 5 else counted(len(tools), "tool")


def parameter_of(finding: Finding) -> str:
    return finding.subject if finding.pointer.endswith(f"/{finding.subject.rpartition('.')[2]}") else ""


def places(findings: Iterable[Finding]) -> str:
    """Each tool, with the parameters that the findings are about."""
    subjects: dict[str | None, list[str]] = defaultdict(list)
    for finding in findings:
        subjects[finding.tool] += filter(None, [parameter_of(finding)])
    return listing(
        (
            (code(tool) if tool else "the server") + (f" ({codes(names, ALL)})" if names else "")
            for tool, names in subjects.items()
        ),
        ALL,
    )


class Group:
    """The findings of one rule, the worst first; or one that an auditor or a reader wrote, on each of its tools."""

    def __init__(self, findings: list[Finding], audit: Audit) -> None:
        self.findings, self.audit, self.tools = findings, audit, tools_of(findings)
        self.rule, self.severity, self.routine = findings[0].rule, findings[0].severity, is_routine(findings[0])
        self.home = ""  # where it is told once: "G3", a section's title, or nothing if only under its tools
        self._many = min(audit.settings.thresholds["shared_by"], max(len(self.tools), 2))

    def _text(self, part: str) -> str:
        return self.audit.rule_text(self.rule, part)

    def _reworded(self, part: str) -> str:
        """The auditor's words, if they replace those of every member."""
        texts = {getattr(finding, part) if part in finding.reworded else "" for finding in self.findings}
        return str(texts.pop()) if len(texts) == 1 else ""

    def at(self, severity: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]

    @cached_property
    def _shared(self) -> dict[str, dict[str, list[Finding]]]:
        """For messages, fixes, reasons and notes: each text that is told here, with the findings that have it."""
        shared = {}
        for part in ("message", "fix", "why", "note"):
            holders = defaultdict(list)
            for finding in self.findings if self.home else ():
                for text in self._pieces(finding, part):
                    holders[text].append(finding)
            everything = self.home == "Naming Assessment" and part != "note"
            shared[part] = {
                text: having
                for text, having in holders.items()
                if everything or not having[0].tool or len(tools_of(having)) >= self._many or text == self._text("need")
            }
        return shared

    def _pieces(self, finding: Finding, part: str) -> list[str]:
        """Our messages are shared sentence by sentence. The auditor's words stay whole."""
        text: str = getattr(finding, part)
        ours = part == "message" and finding.tool and part not in finding.reworded and not finding.is_written
        return _sentences(text) if ours else [text] if text else []

    def particular(self, finding: Finding, part: str) -> str:
        """What is left of a finding's text for its tool's section."""
        return " ".join(text for text in self._pieces(finding, part) if text not in self._shared[part])

    @property
    def title(self) -> str:
        if self.findings[0].proposal == "fail":
            return f"Misses of {code(self.findings[0].principle)} that a reader found"
        return self._text("title") or opening(self.findings[0].message, 130)

    @property
    def need(self) -> str:
        return self._reworded("fix") or self._text("need") or self.findings[0].fix

    @property
    def why(self) -> str:
        """The rule's reason, and those of the auditor's that are told here."""
        drafted = [finding.why for finding in self.findings if "why" not in finding.reworded][:1]
        own = [
            text + self._scope(having, named=True)
            for text, having in self._shared["why"].items()
            if "why" in having[0].reworded
        ]
        return " ".join(drafted + own)

    @property
    def origin(self) -> str:
        """Who found it, if a reader did, and whether its tools have changed since."""
        first, changed = self.findings[0], [finding for finding in self.findings if finding.caution]
        said = [f"Found by a reader ({first.reader}), and confirmed by the auditor."] * bool(first.proposal)
        return " ".join(said + [f"{code(f.tool)}: {f.caution}" if f.tool else f.caution for f in changed])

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
        total, spared = len(self.audit.offered), sorted(self.audit.offered.keys() - set(self.tools))
        if not self.tools:
            parts = [_PARTS.get(finding.pointer[1:].partition("/")[0]) for finding in self.findings]
            return f"none; it is in the {listing(filter(None, parts))}" if all(parts) else "the whole server"
        if not spared and len(self.tools) > 1:
            return f"all {total}"
        if len(spared) < 5 and len(self.tools) > 8:
            return f"all but {codes(spared)}"
        if self.routine and self.findings[0].principle and len(self.tools) > 8:
            return f"{len(self.tools)} of {total}, as the scorecard shows"
        return codes(self.tools, ALL)

    @property
    def evidence(self) -> str:
        sample = max(self.findings, key=lambda finding: (bool(finding.tool), finding.weight))
        if self.rule == AUDITOR_RULE or (not sample.tool and sample.is_written) or (sample.clients and not sample.tool):
            return sample.evidence
        if not sample.tool or self.routine:
            return ""
        place = code(sample.tool) + (f" at {code(sample.pointer)}" if sample.pointer else "")
        if sample.clients:
            return f"{place} has {sample.evidence}."
        return f"{place}: {quote(sample.evidence, 100)}." if " " in sample.evidence else ""

    def _scope(self, having: list[Finding], named: bool) -> str:
        """Whom a shared text is about, unless that is the whole group."""
        tools, surfaces = tools_of(having), having[0].surfaces
        if not tools:
            return (
                f" On {codes(surfaces)}."
                if len(surfaces) < len(self.audit.surfaces) and having[0].kind != "docs"
                else ""
            )
        if len(having) == len(self.findings) and self.home != "Naming Assessment":
            return ""
        return f" ({places(having) if named else counted(len(tools), 'tool')})"

    def _lines(self, part: str) -> list[str]:
        lines = []
        for text, having in self._shared[part].items():
            # A line that names its parameter holds wherever that parameter is.
            by_name = having[0].subject and code(having[0].subject) in text and self.home != "Naming Assessment"
            ours = part not in having[0].reworded
            if (
                part == "message"
                and ours
                and not having[0].is_written
                and (self.routine or self.home == "Naming Assessment")
            ):
                lines.append(text + self._scope(having, named=False) * (self.routine or not having[0].tool))
            else:
                lines.append(text + self._scope(having, named=not (by_name and ours and self.routine)))
        return lines

    @property
    def wrong(self) -> list[str]:
        lines = self._lines("message") or [f"For example, {code(self.findings[0].tool)}: {self.findings[0].message}"]
        return lines + [f"Auditor's note: {line}" for line in self._lines("note")]

    @property
    def needed(self) -> list[str]:
        general = self._text("need")
        lines = {
            text: line for text, line in zip(self._shared["fix"], self._lines("fix"), strict=True) if text != general
        }
        if self._reworded("fix") or not lines:
            return [self.need]
        if self.routine and general:  # a fix that only names the parameter again adds nothing to the general one
            own = {text for text, having in self._shared["fix"].items() if "fix" in having[0].reworded}
            return [
                general,
                *(line for text, line in lines.items() if "“" in line or text in own or not self._is_told(line)),
            ]
        return [self.need] * (general in self._shared["fix"]) + list(lines.values())

    def _is_told(self, fix: str) -> bool:
        return any(
            having[0].subject and "fix" not in having[0].reworded and code(having[0].subject) in fix
            for having in self._shared["message"].values()
        )
