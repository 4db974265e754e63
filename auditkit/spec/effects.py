"""The table of what each tool does, as it stands after the auditor's decisions."""

from collections import defaultdict

from auditkit.audit.audit import Audit
from auditkit.audit.facts import ToolEffect
from auditkit.model.effect import GROUNDS
from auditkit.model.markdown import Markdown, table
from auditkit.model.text import ALL, codes, counted

_WORST_FIRST = ("runs", "destroys", "writes", "unknown", "reads")
_DEEDS = {"runs": "run what it is given", "destroys": "delete or overwrite", "writes": "write"}
_SAID_BETTER_BY = {"runs": "runs-anything", "writes": "unwarned-harm"}
_GROUNDS = {
    "auditor": "the auditor's word",
    "code": "its code",
    "reader": "a reader's word, confirmed",
    "words": "its name and text",
    "mark": "its own mark",
    "doubted": "its mark is in doubt",
    "dismissed": "the auditor dismissed our reading",
}
# The least that a tool does, if a finding of this kind is true of it.
_SHOWN_BY = {"runs-anything": "runs", "unwarned-harm": "writes", "false-safety": "writes"}
_MOST_READS_NAMED = 30


def _decided(audit: Audit, row: ToolEffect) -> ToolEffect:
    findings = audit.by_tool.get(row.tool, [])
    dismissed = {f.kind for f in findings if f.status == "false-positive" and not f.is_written}
    dismissed -= {f.kind for f in findings if f.is_true and not f.hidden}
    row = row._replace(can={deed: kind for deed, kind in row.can.items() if kind not in dismissed})
    if row.ground == "words" and row.effect != "reads" and dismissed & _SHOWN_BY.keys():
        return row._replace(effect="unknown", ground="dismissed", can={})
    if row.ground == "mark" and any(f.is_open and f.principle == "side-effect-annotations" for f in findings):
        row = row._replace(effect="unknown", ground="doubted")
    for finding in (f for f in findings if f.is_written and f.is_true and f.kind in _SHOWN_BY):
        effect = _SHOWN_BY[finding.kind]
        if row.ground != "auditor" and _WORST_FIRST.index(effect) < _WORST_FIRST.index(row.effect):
            row = row._replace(effect=effect, ground="reader")
    return row


def decided_effects(audit: Audit) -> list[ToolEffect]:
    return [_decided(audit, row) for row in audit.facts.effects]


def _does(row: ToolEffect) -> str:
    said = [f"can {deed}" for deed in row.can]
    if row.effect not in _DEEDS:
        said.insert(0, "reads" if row.effect == "reads" else "not known")
    elif _SAID_BETTER_BY.get(row.effect) not in row.can.values():
        said.insert(0, f"{'may' if row.ground == 'mark' else 'can'} {_DEEDS[row.effect]}")
    return "; ".join(said)


def effects(audit: Audit, most: int = ALL) -> Markdown:
    """Every tool. Those that do the same and are marked alike share a row, and many reads are only counted."""
    alike = defaultdict(list)
    for row in sorted(
        decided_effects(audit), key=lambda row: (_WORST_FIRST.index(row.effect), not row.can, row.marked)
    ):
        is_blank = row.effect == "unknown" and row.ground in GROUNDS
        ground = "its words do not settle it" if is_blank else _GROUNDS[row.ground]
        alike[_does(row), row.marked, ground].append(row.tool)
    rows = []
    for (does, marked, ground), tools in alike.items():
        is_counted = does == "reads" and len(tools) > _MOST_READS_NAMED
        rows.append((does, marked, ground, counted(len(tools), "tool") if is_counted else codes(tools, most)))
    return table(("What a call does", "Marked", "Known from", "Tools"), rows)
