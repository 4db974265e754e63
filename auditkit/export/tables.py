"""An audit as JSON, CSV, SARIF or a table for a terminal."""

import csv
import io
import json
import posixpath
from collections.abc import Iterator, Sequence
from operator import attrgetter
from urllib.parse import quote

from auditkit.audit.audit import FINDING_KEYS, Audit
from auditkit.audit.lead import LeadEntry
from auditkit.model.data import Object
from auditkit.model.evidence import RoutingRun
from auditkit.model.finding import AUDITOR_RULE, READER_RULE, Finding
from auditkit.model.text import aligned, clip, counted, one_line, visible
from auditkit.rules import RULES

JSON_VERSION = 1
_ROWS_A_PIECE = 100
_VALUES = attrgetter(*FINDING_KEYS)
_WRITTEN = {AUDITOR_RULE: "Found by the auditor", READER_RULE: "Found by a reader, and confirmed by the auditor"}
_SARIF_LEVELS = {"P0": "error", "P1": "error", "P2": "warning", "P3": "note"}


def _row(finding: Finding) -> Object:
    return dict(zip(FINDING_KEYS, _VALUES(finding), strict=True))


def _json_row(finding: Finding) -> Object:
    row = _row(finding)
    if finding.edit:
        row["edit"] = finding.edit
    if finding.reader:
        row |= {"proposal": finding.proposal, "reader": finding.reader}
    return row


def to_json(audit: Audit, findings: Sequence[Finding]) -> Iterator[str]:
    """The text in pieces: held whole, a large audit's would take a third of the run's memory."""
    powers = {power.tool: power for power in audit.facts.powers}
    summary = {
        "version": JSON_VERSION,
        "verdict": audit.headline,
        "caveats": audit.caveats,
        "lead": [
            LeadEntry(title=cause.title, severity=cause.severity, findings=[f.id for f in cause.findings])
            for cause in audit.causes_of(findings)
        ],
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
                "effect": powers[t.name].effect,
                "effect_from": powers[t.name].ground,
            }
            for t in audit.graded.values()
        ],
        "resolved": [_row(finding) | {"change": "resolved"} for finding in audit.resolved],
    }
    yield json.dumps(summary)[:-1] + ', "findings": ['
    ordered = sorted(findings, key=lambda finding: finding.tool or "")
    for start in range(0, len(ordered), _ROWS_A_PIECE):
        rows = [_json_row(finding) for finding in ordered[start : start + _ROWS_A_PIECE]]
        yield ", " * bool(start) + json.dumps(rows, check_circular=False)[1:-1]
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
    return to_csv([FINDING_KEYS, *(list(_row(finding).values()) for finding in findings)])


def to_sarif(audit: Audit, findings: Sequence[Finding], artifact: str) -> Object:
    """`artifact` is the file that a code host shows a finding on, if its own place is not known."""

    def result(finding: Finding) -> Object:
        found = audit.location(finding)
        file, _, line = (found.text or f"{artifact}:1").rpartition(":")
        # A root outside the project means nothing to a code host, so the path then starts at the code's folder.
        uri = quote(
            posixpath.normpath(f"{found.root}/{file}") if found.root[:1] not in "/" and ".." not in found.root else file
        )
        place: Object = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": int(line)}}}
        if finding.tool:
            place["logicalLocations"] = [{"name": finding.tool, "fullyQualifiedName": finding.tool + finding.pointer}]
        text = one_line(f"{finding.tool + ': ' if finding.tool else ''}{finding.message} {finding.fix}")
        return {
            "ruleId": finding.rule,
            "level": _SARIF_LEVELS[finding.severity],
            # In a SARIF message, brackets make links and braces are placeholders.
            "message": {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})},
            "locations": [place],
            # GitHub tells alerts apart by the second key alone.
            "partialFingerprints": {"auditkit/v1": finding.id, "primaryLocationLineHash": f"{finding.id}:1"},
            "suppressions": [],
            "properties": {"severity": finding.severity, "confidence": finding.confidence},
        }

    def described(name: str) -> Object:
        title = audit.rule_text(name, "title") or _WRITTEN.get(name, name)
        return {
            "id": name,
            "shortDescription": {"text": title},
            "fullDescription": {"text": clip(RULES[name].why if name in RULES else title, 1000)},
            "help": {"text": audit.rule_text(name, "need") or title},
        }

    shown = [finding for finding in findings if finding.is_open]  # GitHub would show a suppressed result as open
    rules = [described(name) for name in sorted({finding.rule for finding in shown})]
    run = {
        "tool": {"driver": {"name": "auditkit", "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not any(surface.error for surface in audit.surfaces),
                "toolExecutionNotifications": [{"message": {"text": note}} for note in audit.caveats],
            }
        ],
        "results": [result(finding) for finding in shown],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def to_terminal(audit: Audit, findings: Sequence[Finding]) -> str:
    """The lead, then one line a finding. What many tools share is one line."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        if finding.is_open:
            groups.setdefault((finding.severity, finding.rule, finding.message), []).append(finding)
    rows = [("SEV", "ID OR RULE", "TOOL", "FINDING")]
    for group in groups.values():
        many = len(group) >= audit.settings.thresholds["shared_by"]
        for finding in group[: 1 if many else None]:
            where = clip(finding.tool or "(server)", 32) + (f" and {len(group) - 1} more" if many else "")
            rows.append((finding.severity, finding.rule if many else finding.id, where, finding.message))
    counts = ", ".join(f"{count} {severity}" for severity, count in audit.counts.items())
    left_out = (
        f"{sum(f.hidden for f in audit.all)} of low confidence and "
        f"{sum(f.status in ('accepted', 'false-positive') for f in audit.all)} dismissed"
    )
    summary = [
        f"{counted(len(audit.offered), 'tool')}; {counts}; not shown: {left_out}.",
        *([f"{counted(audit.waiting, 'proposal')} of a reader to decide on."] * bool(audit.waiting)),
        *audit.caveats,
    ]
    lead = aligned([(cause.severity, cause.title) for cause in audit.causes_of(findings)])
    blocks = [
        one_line(audit.headline) + "\n",
        lead,
        aligned(rows) * (len(rows) > 1),
        aligned([(line,) for line in summary]),
    ]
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
