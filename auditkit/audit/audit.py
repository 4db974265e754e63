"""An audit: what the rules found, with the auditor's word on top, graded and grouped."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from auditkit.audit.engine import Checked
from auditkit.audit.lead import Cause, LeadEntry, headline, lead
from auditkit.audit.review import Judgement
from auditkit.audit.unsaid import shape_caveats
from auditkit.model.data import Object, digest
from auditkit.model.finding import AUDITOR_RULE, PRINCIPLES, QUALITIES, SEVERITIES, Finding
from auditkit.model.markdown import Markdown, inline, paragraphs, table
from auditkit.model.text import code, codes, counted
from auditkit.model.tool import TOKEN_PARTS
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules import RULES

if TYPE_CHECKING:
    import pandas

FINDING_KEYS = (
    "id", "rule", "principle", "surfaces", "tool", "pointer", "severity", "confidence", "message", "evidence", "fix",
    "why", "status", "note", "change", "earlier", "location", "kind",
)  # fmt: skip
_POLISH = ("sample-prompts", "invent-guards", "stands-alone")
_LEAST_SCORE = {"strong": 0.85, "good": 0.65, "medium": 0.45, "thin": 0.25, "weak": 0.0}


@dataclass(frozen=True)
class GradedTool:
    name: str
    surfaces: list[str]
    definition: ToolReading  # on the first surface that has it
    verdicts: dict[str, str]
    score: float
    quality: str


def _quality(verdicts: Mapping[str, str], worst: str) -> tuple[float, str]:
    """The share of decided principles that pass, polish counting half. A P0 makes it weak, and a P1 at best medium."""
    weights = {p: 0.5 if p in _POLISH else 1 for p, verdict in verdicts.items() if verdict in ("pass", "fail")}
    score = sum(weight for p, weight in weights.items() if verdicts[p] == "pass") / (sum(weights.values()) or 1)
    quality = next(word for word, least in _LEAST_SCORE.items() if score >= least)
    return score, max(quality, {"P0": "weak", "P1": "medium"}.get(worst, "strong"), key=QUALITIES.index)


def frame(findings: Sequence[Finding]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame([[getattr(f, key) for key in FINDING_KEYS] for f in findings], columns=FINDING_KEYS)


class Audit:
    """The verdicts and findings of one product. `findings`, `scorecard` and `tools` are DataFrames."""

    def __init__(
        self,
        surfaces: Sequence[SurfaceIndex],
        checked: Checked,
        judgement: Judgement | None = None,
        baseline: Checked | None = None,
    ) -> None:
        self.surfaces, self.checked, self.baseline = list(surfaces), checked, baseline
        self.facts = checked.facts
        self.settings, self.evidence = surfaces[0].settings, surfaces[0].evidence
        self.name = self.settings.name or surfaces[0].name
        self.judgement = judgement or Judgement()
        self.offered: dict[str, list[SurfaceIndex]] = defaultdict(list)
        for surface in surfaces:
            for name in surface.by_name:
                self.offered[name].append(surface)
        self.offered = dict(self.offered)
        found = [*checked.findings.values(), *self._auditors_findings()]
        self._touched = {*self.judgement.decisions, *(target for _, target in self.judgement.texts)}
        self.all = sorted(map(self._reviewed, found), key=lambda finding: (finding.severity, finding.tool or ""))
        self.open = [finding for finding in self.all if finding.is_open]
        self.resolved = (
            [f for f in baseline.findings.values() if f.id not in checked.findings and not f.hidden] if baseline else []
        )

    def reviewed(self, judgement: Judgement) -> "Audit":
        """The same findings, after the auditors have said more."""
        return Audit(self.surfaces, self.checked, judgement, self.baseline)

    def _auditors_findings(self) -> list[Finding]:
        def finding(event: Object, tool: str | None, message: str, severity: str) -> Finding:
            surfaces = tuple(surface.name for surface in (self.offered[tool] if tool else self.surfaces))
            return Finding(
                digest(f"{event['id']}{tool}"), AUDITOR_RULE, event.get("principle"), surfaces, tool, "", severity,
                "high", message, event.get("evidence", ""), event.get("fix") or "Fix it as the finding describes.",
                event.get("why", ""), digest="", subject=event["id"], status="confirmed", decided=True,
                kind=AUDITOR_RULE,
            )  # fmt: skip

        found = [
            finding(event, tool, event["message"], event["severity"])
            for event in self.judgement.added
            for tool in event["target"] or [None]
            if tool is None or tool in self.offered
        ]
        for (tool, principle), event in self.judgement.verdicts.items():
            if event["verdict"] == "fail" and tool in self.offered and self.checked.verdicts[tool][principle] != "fail":
                message = event.get("note") or f"The auditor finds that it misses {code(principle)}."
                found.append(
                    finding(event | {"fix": f"Meet this bar: {PRINCIPLES[principle].lower()}."}, tool, message, "P2")
                )
        return found

    def _reviewed(self, finding: Finding) -> Finding:
        changes: Object = {}
        if self.baseline and finding.rule != AUDITOR_RULE:
            before = self.baseline.findings.get(finding.id)
            changes["change"] = (
                "new" if before is None else "unchanged" if before.digest == finding.digest else "changed"
            )
        overruled = self.judgement.verdicts.get((finding.tool or "", finding.principle or ""))
        if overruled and overruled["verdict"] != "fail" and finding.decides:
            note = overruled.get("note") or f"The verdict was overruled to {overruled['verdict']}."
            changes |= {"status": "false-positive", "note": note, "decided": True}
        if finding.id in self._touched:
            decisions = self.judgement.decisions.get(finding.id, {})
            if decision := decisions.get(finding.digest) or decisions.get(finding.former_digest):
                said = {key: decision[key] for key in ("severity", "status", "note") if key in decision}
                changes = {"decided": bool(said.keys() - {"note"})} | said | changes
            elif decisions:
                old = list(decisions.values())[-1]
                said = ", ".join(old[key] for key in ("severity", "status", "note") if old.get(key))  # type: ignore[assignment]
                changes |= {"change": "changed", "earlier": f"{said} ({old['author']}, {old['time'][:10]})"}
            texts = {
                part: text
                for part in ("message", "fix", "why")
                if (text := self.judgement.texts.get((part, finding.id)))
            }
            changes |= texts | {"reworded": tuple(texts)}
        return finding._replace(**changes) if changes else finding

    @cached_property
    def by_tool(self) -> dict[str | None, list[Finding]]:
        grouped = defaultdict(list)
        for finding in self.all:
            grouped[finding.tool].append(finding)
        return grouped

    @cached_property
    def graded(self) -> dict[str, GradedTool]:
        return {name: self.grade(name) for name in self.offered}

    def grade(self, name: str) -> GradedTool:
        surfaces = self.offered[name]
        verdicts, findings = dict(self.checked.verdicts[name]), self.by_tool.get(name, [])
        true = {f.principle for f in findings if f.decides and f.status != "false-positive"}
        for principle, verdict in verdicts.items():
            if overruled := self.judgement.verdicts.get((name, principle)):
                verdicts[principle] = overruled["verdict"]
            elif principle in true or verdict == "fail":
                verdicts[principle] = "fail" if principle in true else "pass"
        score, quality = _quality(verdicts, min((f.severity for f in findings if f.is_open), default="P3"))
        quality = self.judgement.qualities.get(name, quality)
        return GradedTool(
            name, [surface.name for surface in surfaces], surfaces[0].by_name[name], verdicts, score, quality
        )

    @cached_property
    def counts(self) -> dict[str, int]:
        """The open findings, by severity."""
        return dict.fromkeys(SEVERITIES, 0) | Counter(finding.severity for finding in self.open)

    @property
    def tokens_exact(self) -> bool:
        return all(surface.snapshot.tokens_exact for surface in self.surfaces if surface.reached)

    def rule_text(self, rule: str, part: str) -> str:
        """The `title`, `need`, `done` or `theme` of one of our rules, or of one from a notebook."""
        own = (stored.get(part, "") for stored in self.evidence.notebook_rules if stored["name"] == rule)
        return str(getattr(RULES[rule], part) if rule in RULES else next(own, ""))

    @cached_property
    def causes(self) -> list[Cause]:
        return lead(self.open)

    def causes_of(self, findings: Sequence[Finding]) -> list[Cause]:
        """The lead of only some findings, such as the new ones."""
        if len(findings) == len(self.all):
            return self.causes
        return lead(finding for finding in findings if finding.is_open)

    @property
    def lead(self) -> list[LeadEntry]:
        """At most ten causes, the worst first, each with the ids of its findings."""
        return [LeadEntry(title=c.title, severity=c.severity, findings=[f.id for f in c.findings]) for c in self.causes]

    @cached_property
    def headline(self) -> str:
        if not self.offered and not self.open:
            return "Not audited: no tool list was reached."
        return headline(self.causes, [finding for finding in self.all if finding.status == "accepted"], bool(self.open))

    @property
    def caveats(self) -> list[str]:
        """All that was not checked, or not in full."""
        notes = []
        for surface in self.surfaces:
            if surface.error:
                kept = (
                    f"the snapshot of {surface.snapshot.captured_at[:10]} is used"
                    if surface.reached
                    else "it is not audited"
                )
                notes.append(
                    f"{code(surface.name)} could not be pulled at the last attempt, so {kept}. {surface.error}"
                )
            if surface.snapshot.cut_short:
                notes.append(f"The list of {code(surface.name)} was cut short: {surface.snapshot.cut_short}.")
            notes += shape_caveats(surface)
        if reopened := [finding for finding in self.all if finding.earlier]:
            where = codes((finding.tool or "the server" for finding in reopened), 3)
            notes.append(
                f"The evidence has changed under {counted(len(reopened), 'decision')}, now open again: {where}."
            )
        if self.checked.skipped:
            notes.append(
                f"{counted(len(self.checked.skipped), 'check')} could not run, such as {self.checked.skipped[0]}."
            )
        if absent := sorted(self.settings.tools.keys() - self.offered.keys()):
            notes.append(f"`audit.toml` has settings for {codes(absent)}, which no surface offers.")
        if not self.tokens_exact:
            notes.append("Token figures are estimates, because the vocabulary could not be loaded.")
        return notes + self.judgement.problems

    @property
    def findings(self) -> "pandas.DataFrame":
        """One row a finding, the worst first, with those of low confidence and those dismissed."""
        return frame(self.all)

    @property
    def scorecard(self) -> "pandas.DataFrame":
        """One row a tool, one column a principle."""
        import pandas

        rows = [tool.verdicts for tool in self.graded.values()]
        return pandas.DataFrame(rows, index=pandas.Index(list(self.graded), name="tool"), columns=list(PRINCIPLES))

    @property
    def tools(self) -> "pandas.DataFrame":
        """One row a tool: its surfaces, quality, open findings, and tokens by part."""
        import pandas

        rows = [
            [
                tool.name,
                tool.surfaces,
                tool.quality,
                sum(f.is_open for f in self.by_tool.get(tool.name, [])),
                self.tokens_exact,
                tool.definition.tokens["total"],
                *(tool.definition.tokens[part] for part in TOKEN_PARTS),
            ]
            for tool in self.graded.values()
        ]
        columns = (
            "tool surfaces quality findings tokens_exact tokens description_tokens input_tokens output_tokens".split()
        )
        return pandas.DataFrame(rows, columns=columns).set_index("tool")

    def __repr__(self) -> str:
        return f"<Audit of {counted(len(self.offered), 'tool')}. {self.headline}>"

    def _repr_markdown_(self) -> Markdown:
        rows = [(cause.severity, cause.title, len(cause.findings)) for cause in self.causes]
        tokens = ", ".join(f"{code(s.name)} {s.tokens:,}" for s in self.surfaces if s.reached)
        counts = " · ".join(f"{count} {severity}" for severity, count in self.counts.items())
        blocks = [
            f"**{inline(self.name)}. {inline(self.headline)}**",
            paragraphs(self.judgement.texts.get(("verdict", ""), "")),
            inline(
                f"{counted(len(self.offered), 'tool')} · {counts} · {sum(f.hidden for f in self.all)} hidden · "
                f"tokens: {tokens}"
            ),
            *(f"⚠ {inline(note)}" for note in self.caveats),
            table(("Severity", "What matters most", "Findings"), rows) if rows else "",
        ]
        return Markdown("\n\n".join(filter(None, blocks)))
