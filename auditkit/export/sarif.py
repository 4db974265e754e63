"""An audit as SARIF 2.1.0, in the form that GitHub's code scanning reads."""

import posixpath
from collections.abc import Sequence
from urllib.parse import quote

from auditkit.audit.audit import Audit
from auditkit.model.data import Object
from auditkit.model.finding import AUDITOR_RULE, READER_RULE, Finding
from auditkit.model.places import Place
from auditkit.model.text import clip, one_line
from auditkit.rules import RULES

MOST_RESULTS = 5_000  # GitHub keeps no more of a run, and refuses one of over 25,000
_WRITTEN = {AUDITOR_RULE: "Found by the auditor", READER_RULE: "Found by a reader, and confirmed by the auditor"}
_SARIF_LEVELS = {"P0": "error", "P1": "error", "P2": "warning", "P3": "note"}


def _uri(path: str, own_name: str) -> str:
    """A path outside the project means nothing to a code host."""
    path = posixpath.normpath(path)
    return quote(own_name if path.startswith(("/", "../")) or path[1:3] == ":/" else path)


def left_out(findings: Sequence[Finding]) -> list[str]:
    """A note, if there are more open findings than the log takes."""
    count = sum(finding.is_open for finding in findings)
    note = f"GitHub keeps {MOST_RESULTS:,} results, so the SARIF holds only the worst of {count:,} open findings."
    return [note] if count > MOST_RESULTS else []


def to_sarif(audit: Audit, findings: Sequence[Finding], artifact: str, documents: Sequence[str]) -> Object:
    """A finding with no place of its own is shown on `artifact`. All paths start at the project."""

    def result(finding: Finding) -> Object:
        found = audit.location(finding)
        file, line = Place.of(found.text) if found.text else Place(posixpath.basename(artifact), 1)
        # A document is named from the folder that all of them share.
        paths = [path for path in documents if finding.location and f"/{path}".endswith(f"/{file}")]
        uri = _uri(min(paths, key=len, default=posixpath.join(found.root, file) if found.text else artifact), file)
        place: Object = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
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

    still_open = (finding for finding in findings if finding.is_open)  # GitHub would show a suppressed result as open
    shown = sorted(still_open, key=lambda finding: finding.severity)[:MOST_RESULTS]
    notes = [*audit.caveats, *left_out(findings)]
    rules = [described(name) for name in sorted({finding.rule for finding in shown})]
    run = {
        "tool": {"driver": {"name": "auditkit", "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not any(surface.error for surface in audit.surfaces),
                "toolExecutionNotifications": [{"message": {"text": note}} for note in notes],
            }
        ],
        "results": [result(finding) for finding in shown],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
