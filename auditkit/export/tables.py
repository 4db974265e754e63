"""An audit as JSON, CSV or a table for a terminal."""

import csv
import io
import json
from collections.abc import Iterator, Sequence

from auditkit.audit.audit import FINDING_KEYS, FINDING_VALUES, Audit
from auditkit.audit.telling import grouped, of_one_tool, of_tools, story_of, tools_of
from auditkit.model.data import Object
from auditkit.model.evidence import RoutingRun
from auditkit.model.finding import Finding
from auditkit.model.text import aligned, clip, counted, one_line, visible
from auditkit.reading.doc_claims import claims_compared
from auditkit.spec.first_page import verdict

JSON_VERSION = 1
_ROWS_A_PIECE = 100


def _row(finding: Finding) -> Object:
    row = dict(zip(FINDING_KEYS, FINDING_VALUES(finding), strict=True))
    if finding.edit:
        row["edit"] = finding.edit
    if finding.origin.reader:
        row |= {"proposal": finding.proposal, "reader": finding.reader}
    return row


def to_json(audit: Audit, findings: Sequence[Finding]) -> Iterator[str]:
    """The text in pieces: held whole, a large audit's would take a third of the run's memory."""
    effects = {row.tool: row for row in audit.facts.effects}
    summary = {
        "version": JSON_VERSION,
        "verdict": audit.headline,
        "caveats": audit.caveats,
        "lead": [cause.entry for cause in audit.causes_of(findings)],
        "surfaces": [
            {
                "name": surface.name,
                "tool_count": len(surface.tools),
                "tokens": surface.tokens,
                "tokens_exact": surface.snapshot.tokens_exact,
                "error": surface.error or None,
                "protocol": surface.revision,
                "cut_short": surface.snapshot.cut_short or None,
            }
            for surface in audit.surfaces
        ],
        "tools": [
            {
                "name": t.name,
                "surfaces": t.surfaces,
                "tokens": t.definition.tokens["total"],
                "quality": t.quality,
                "verdicts": t.verdicts,
                "effect": effects[t.name].effect,
                "effect_from": effects[t.name].ground,
                "handler": audit.handler(t.name) or None,
            }
            for t in audit.graded.values()
        ],
        "resolved": [_row(finding) | {"change": "resolved"} for finding in audit.resolved],
    }
    yield json.dumps(summary)[:-1] + ', "findings": ['
    ordered = sorted(findings, key=lambda finding: finding.tool or "")
    for start in range(0, len(ordered), _ROWS_A_PIECE):
        rows = [_row(finding) for finding in ordered[start : start + _ROWS_A_PIECE]]
        yield (", " if start else "") + json.dumps(rows, check_circular=False)[1:-1]
    yield "]}\n"


def to_csv(rows: Sequence[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        text = visible(", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value))
        # A spreadsheet would run these as a formula.
        return "'" + text if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([cell(value).replace("\r", "\n") for value in row] for row in rows)
    return out.getvalue()


def findings_csv(findings: Sequence[Finding]) -> str:
    return to_csv([FINDING_KEYS, *map(FINDING_VALUES, findings)])


def to_terminal(audit: Audit, findings: Sequence[Finding]) -> str:
    """The lead, then one line a finding. What many tools share is one line."""
    rows = [("SEV", "ID OR RULE", "TOOL", "FINDING")]
    for story in grouped((f for f in findings if f.is_open), lambda finding: (finding.severity, story_of(finding))):
        first, tools = story[0], tools_of(story)
        if len(tools) >= audit.settings.thresholds["shared_by"]:
            where = f"{clip(tools[0], 32)} and {len(tools) - 1} more"
            rows.append((first.severity, first.rule, where, of_tools(story, "They").fault))
        else:
            rows += [(f.severity, f.id, clip(f.tool or "(server)", 32), of_one_tool([f]).fault) for f in story]
    counts = ", ".join(f"{count} {severity}" for severity, count in audit.counts.items())
    left_out = (
        f"{sum(f.hidden for f in audit.all)} of low confidence and "
        f"{sum(f.status in ('accepted', 'false-positive') for f in audit.all)} dismissed"
    )
    summary = [f"{counted(len(audit.offered), 'tool')}; {counts}; not shown: {left_out}."]
    if audit.evidence.docs:
        summary.append(claims_compared(audit.evidence.docs))
    summary += audit.caveats
    lead = aligned([(cause.severity, cause.title) for cause in audit.causes_of(findings)])
    opening = one_line(" ".join([*verdict(audit), audit.coverage]))
    blocks = [f"{opening}\n", lead, aligned(rows) if rows[1:] else "", aligned([(line,) for line in summary])]
    return "\n".join(filter(None, blocks))


def routing_table(run: RoutingRun) -> str:
    missed = [row for row in run["results"] if row["counted"] and row["ranked"][:1] != [row["tool"]]]
    rows = [(clip(row["prompt"], 70), row["tool"], next(iter(row["ranked"]), "(nothing)")) for row in missed]
    lines = [f"Ranker: {run['ranker']}. This is retrieval, and not a model's choice."]
    for label, score in (("With names", run["with_names"]), ("Without names", run["without_names"])):
        prompts = max(score["prompts"], 1)
        pairs = ", ".join(f"{pair['tool']} → {pair['with']} ({pair['times']})" for pair in score["confused"][:3])
        shares = f"top-1 {score['top1'] / prompts:.1%}, top-5 {score['top5'] / prompts:.1%} of {score['prompts']}"
        lines.append(one_line(f"{label}: {shares}. Most confused: {pairs or 'none'}."))
    lines.append(
        f"Not counted, for being quoted in the description: {sum(not row['counted'] for row in run['results'])}."
    )
    return (aligned([("MISSED PROMPT", "WANTED", "FOUND"), *rows]) + "\n" if rows else "") + "\n".join(lines) + "\n"
