"""An audit: what the rules found, with the auditor's word on top, graded and grouped."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from auditkit.analysis.prompts_resources import gaps
from auditkit.audit.baseline import lapsed_evidence, was_dismissed, was_looked_for
from auditkit.audit.engine import Checked
from auditkit.audit.lead import Cause, LeadEntry, headline, lead
from auditkit.audit.telling import sentences
from auditkit.model.data import lists_by_key
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, Finding
from auditkit.model.handler import CodeFacts
from auditkit.model.markdown import Markdown, inline, rich, table
from auditkit.model.places import Location, Places, find_place
from auditkit.model.proposal import Answer
from auditkit.model.text import code, codes, counted
from auditkit.model.tool import TOKEN_PARTS
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.review import auditor_findings
from auditkit.review.decisions import Decisions, Review
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.stale import Stale, stale
from auditkit.rules import RULES

if TYPE_CHECKING:
    import pandas

# The columns of a table of findings, each with its place in a `Finding`.
_COLUMNS = (
    "id rule principle surfaces tool pointer severity confidence message evidence fix why "
    "ruling.status ruling.note origin.change ruling.earlier location kind"
).split()
FINDING_KEYS = tuple(column.rpartition(".")[2] for column in _COLUMNS)
FINDING_VALUES = attrgetter(*_COLUMNS)
_POLISH = ("sample-prompts", "invent-guards", "stands-alone")
_UNSAID = {
    "inputSchema": "parameters",
    "constraints": "constraints or nested fields",
    "annotations": "full annotations",
    "outputSchema": "output schemas",
}
_BEST_WITH = {"P0": "weak", "P1": "medium"}
_LEAST_SCORE = {"strong": 0.85, "good": 0.65, "medium": 0.45, "thin": 0.25, "weak": 0.0}


@dataclass(frozen=True)
class GradedTool:
    name: str
    surfaces: list[str]
    definition: ToolReading  # on the first surface that has it
    verdicts: dict[str, str]
    score: float
    quality: str
    is_capped: bool  # a serious finding holds its quality below that of its score


def _quality(verdicts: Mapping[str, str]) -> tuple[float, str]:
    """The share of decided principles that pass, polish counting half."""
    weights = {p: 0.5 if p in _POLISH else 1 for p, verdict in verdicts.items() if verdict in ("pass", "fail")}
    score = sum(weight for p, weight in weights.items() if verdicts[p] == "pass") / (sum(weights.values()) or 1)
    return score, next(word for word, least in _LEAST_SCORE.items() if score >= least)


def _against(baseline: Checked, finding: Finding) -> Finding:
    if finding.is_written or finding.change:
        return finding
    before = baseline.findings.get(finding.id)
    change = "new" if before is None else "unchanged" if before.digest == finding.digest else "changed"
    return finding.with_origin(change=change)


def _pull_caveats(surface: SurfaceIndex) -> Iterator[str]:
    name, snapshot = code(surface.name), surface.snapshot
    if surface.error:
        kept = f"the snapshot of {snapshot.captured_at[:10]} is used" if surface.reached else "it is not audited"
        yield f"{name} could not be pulled at the last attempt, so {kept}. {surface.error}"
    if snapshot.cut_short:
        yield f"The list of {name} was cut short: {snapshot.cut_short}."
    if snapshot.shape:
        lost = ", no ".join(words for key, words in _UNSAID.items() if key in snapshot.unsaid)
        limit = f" That holds no {lost}, so what rests on them is unknown. Audit the live server to check it."
        yield f"{name} was read from {snapshot.shape}.{limit if lost else ''}"


def frame(findings: Sequence[Finding]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(list(map(FINDING_VALUES, findings)), columns=FINDING_KEYS)


class Audit:
    """The verdicts and findings of one product. `findings`, `scorecard` and `tools` are DataFrames."""

    def __init__(
        self,
        surfaces: Sequence[SurfaceIndex],
        checked: Checked,
        review: Review | None = None,
        baseline: Checked | None = None,
        places: Callable[[], list[Places]] = list,
        list_places: Callable[[], list[Places]] = list,  # of saved lists, which are read only if an output asks
    ) -> None:
        self._places, self._list_places = places, list_places
        self.surfaces, self.checked, self.baseline = list(surfaces), checked, baseline
        self.facts, self.review = checked.facts, review or Review()
        self.settings, self.evidence = surfaces[0].settings, surfaces[0].evidence
        self.name = self.settings.name or surfaces[0].name
        self.offered = lists_by_key((name, surface) for surface in surfaces for name in surface.by_name)
        self.fingerprints = Fingerprints(surfaces, lambda: checked.findings)
        self.decisions = Decisions(self.review, self.fingerprints, checked.verdicts)
        self.proposals = self.decisions.proposals
        found = self.decisions.findings()
        if baseline:
            found = [_against(baseline, finding) for finding in found]
        self.all = sorted(found, key=lambda finding: (finding.severity, finding.tool or ""))
        self.open = [finding for finding in self.all if finding.is_open]

    def reviewed(self, said: Review) -> "Audit":
        """The same findings, after the auditors have said more."""
        review = replace(self.review, events=said.events, problems=said.problems)
        return Audit(self.surfaces, self.checked, review, self.baseline, self._places, self._list_places)

    def location(self, finding: Finding, in_lists: bool = True) -> Location:
        """The file and line of a finding, in the code, a saved list or a document."""
        if finding.location:
            in_docs = any(finding.location.startswith(f"{document['file']}:") for document in self.evidence.docs)
            roots = [places["root"] for places in self._places() if places["in_code"] and not in_docs]
            return Location(finding.location, roots[0], in_code=True) if roots else Location(finding.location)
        if not finding.tool:
            return Location("")
        known = self._list_places() + self._places() if in_lists else self._places()
        return find_place(known, finding.tool, finding.pointer, finding.surfaces)

    def place(self, tool: str, surfaces: Sequence[str]) -> Location:
        """Where a tool is defined."""
        return find_place(self._places(), tool, "", surfaces)

    @cached_property
    def code(self) -> list[CodeFacts]:
        """Of each surface whose code was read."""
        return [surface.code for surface in self.surfaces if surface.code]

    def handler(self, tool: str) -> str:
        """Its file and line, if it was found."""
        return next((found["place"] for surface in self.offered[tool] if (found := surface.handler(tool))), "")

    @cached_property
    def _gone(self) -> list[Finding]:
        return self.baseline.beyond(self.checked) if self.baseline else []

    @cached_property
    def resolved(self) -> list[Finding]:
        """What was fixed. A finding that went away with its tool or its tool's name was not, nor one dismissed."""
        confirmed = (f for f in self.proposals.outdated if self.decisions.was_confirmed(f))
        fixed = [
            finding
            for finding in self._gone
            if (finding.tool is None or finding.tool in self.offered)
            and was_looked_for(finding, self.surfaces, self.checked.skipped)
            and not was_dismissed(finding, self.decisions)
        ]
        return [*fixed, *confirmed, *auditor_findings.added(self.decisions.said, self.fingerprints, fixed=True)]

    @property
    def departed(self) -> list[str]:
        """The baseline's tools that had findings, and have since been removed or renamed."""
        return sorted({f.tool for f in self._gone if f.tool and f.tool not in self.offered})

    @cached_property
    def stale(self) -> list[Stale]:
        return list(stale(self.decisions, self.fingerprints, self.all))

    @cached_property
    def by_tool(self) -> dict[str | None, list[Finding]]:
        return lists_by_key((finding.tool, finding) for finding in self.all)

    @cached_property
    def graded(self) -> dict[str, GradedTool]:
        return {name: self.grade(name) for name in self.offered}

    def grade(self, name: str) -> GradedTool:
        surfaces = self.offered[name]
        verdicts, findings = dict(self.checked.verdicts[name]), self.by_tool.get(name, [])
        true = {f.principle for f in findings if (f.decides or f.proposal == "fail") and f.is_true}
        for principle, verdict in verdicts.items():
            if overruled := self.decisions.verdicts.get((name, principle)):
                verdict = overruled.verdict
            verdicts[principle] = "fail" if principle in true else "pass" if verdict == "fail" else verdict
        score, earned = _quality(verdicts)
        worst = min((finding.severity for finding in findings if finding.is_open), default="P3")
        quality = max(earned, _BEST_WITH.get(worst, earned), key=QUALITIES.index)
        return GradedTool(
            name=name,
            surfaces=[surface.name for surface in surfaces],
            definition=surfaces[0].by_name[name],
            verdicts=verdicts,
            score=score,
            quality=self.decisions.qualities.get(name, quality),
            is_capped=quality != earned,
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
        theirs = (stored.get(part, "") for stored in self.evidence.notebook_rules if stored["name"] == rule)
        return str(getattr(RULES[rule], part) if rule in RULES else next(theirs, ""))

    @cached_property
    def causes(self) -> list[Cause]:
        return lead(self.open, first=self.decisions.texts.get(("lead", ""), "").split())

    def causes_of(self, findings: Sequence[Finding]) -> list[Cause]:
        """The lead of only some findings, such as the new ones."""
        if len(findings) == len(self.all):
            return self.causes
        return lead(finding for finding in findings if finding.is_open)

    @property
    def lead(self) -> list[LeadEntry]:
        """At most ten causes, the worst first, each with the ids of its findings."""
        return [cause.entry for cause in self.causes]

    @cached_property
    def headline(self) -> str:
        if not any(surface.reached for surface in self.surfaces) and not self.open:
            return "Not audited: no tool list was reached."
        return headline(self.causes, self.all, self.coverage)

    @property
    def waiting(self) -> int:
        """How many proposals the auditor has neither taken nor dropped."""
        return sum(finding.waits for finding in self.all) if self.review.answers else 0

    @property
    def readings(self) -> list[Answer]:
        """The answers that show a reading. One of which nothing holds does not."""
        return [a for a in self.review.answers if a["read"] or a["findings"] or a["verdicts"] or a["rewrites"]]

    @property
    def coverage(self) -> str:
        """What a clean result is worth."""
        if not self.readings:
            return "Only rules were run, and they miss faults that take a careful reading."
        waiting, unread = self.waiting, len(self.proposals.unread)
        return sentences(
            f"No reader has seen the present definition of {counted(unread, 'tool')}." if unread else "",
            f"The auditor has not yet decided on {counted(waiting, 'proposal')} of the reader." if waiting else "",
        )

    def _caveats(self) -> Iterator[str]:
        for surface in self.surfaces:
            yield from (*_pull_caveats(surface), *gaps(surface.snapshot))
        if unfound := [name for name in self.offered if self.code and not self.handler(name)]:
            yield f"No handler was found for {codes(unfound, 12)}, so nothing was checked in the code there."
        yield from dict.fromkeys(note for facts in self.code for note in facts["notes"])
        yield from lapsed_evidence(self.surfaces)
        if reopened := [finding for finding in self.all if finding.earlier]:
            where = codes((finding.tool or "the server" for finding in reopened), 3)
            yield f"The evidence has changed under {counted(len(reopened), 'decision')}, now open again: {where}."
        if lapsed := {statement.id for statement in self.decisions.lapsed}:
            yield f"Not applied, as their subjects have changed: {counted(len(lapsed), 'statement')} by the auditor."
        if skipped := self.checked.skipped:
            yield f"{counted(len(skipped), 'check')} could not run, such as {skipped[0]}."
        if absent := sorted(self.settings.tools.keys() - self.offered.keys()):
            yield f"`audit.toml` has settings for {codes(absent)}, which no surface offers."
        if not self.tokens_exact:
            yield "Token figures are estimates, because the vocabulary could not be loaded."

    @property
    def caveats(self) -> list[str]:
        """All that was not checked, or not in full."""
        return [*self._caveats(), *self.review.problems]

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
            rich(self.decisions.texts.get(("verdict", ""), "")),
            inline(
                f"{counted(len(self.offered), 'tool')} · {counts} · {sum(f.hidden for f in self.all)} hidden · "
                f"tokens: {tokens}"
            ),
            *(f"⚠ {inline(note)}" for note in self.caveats),
            table(("Severity", "What matters most", "Findings"), rows) if rows else "",
        ]
        return Markdown("\n\n".join(filter(None, blocks)))
