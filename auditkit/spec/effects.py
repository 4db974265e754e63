"""The table of what each tool does, as it stands after the auditor's decisions."""

from collections import defaultdict

from auditkit.audit.audit import Audit
from auditkit.audit.facts import Power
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


def _decided(audit: Audit, power: Power) -> Power:
    findings = audit.by_tool.get(power.tool, [])
    dismissed = {f.kind for f in findings if f.status == "false-positive" and not f.is_written}
    dismissed -= {f.kind for f in findings if f.is_true and not f.hidden}
    power = power._replace(can={deed: kind for deed, kind in power.can.items() if kind not in dismissed})
    if power.ground == "words" and power.effect != "reads" and dismissed & _SHOWN_BY.keys():
        return power._replace(effect="unknown", ground="dismissed", can={})
    if power.ground == "mark" and any(f.is_open and f.principle == "side-effect-annotations" for f in findings):
        power = power._replace(effect="unknown", ground="doubted")
    for finding in (f for f in findings if f.is_written and f.is_true and f.kind in _SHOWN_BY):
        effect = _SHOWN_BY[finding.kind]
        if power.ground != "auditor" and _WORST_FIRST.index(effect) < _WORST_FIRST.index(power.effect):
            power = power._replace(effect=effect, ground="reader")
    return power


def powers(audit: Audit) -> list[Power]:
    return [_decided(audit, power) for power in audit.facts.powers]


def _does(power: Power) -> str:
    said = [f"can {deed}" for deed in power.can]
    if power.effect not in _DEEDS:
        said.insert(0, "reads" if power.effect == "reads" else "not known")
    elif _SAID_BETTER_BY.get(power.effect) not in power.can.values():
        said.insert(0, f"{'may' if power.ground == 'mark' else 'can'} {_DEEDS[power.effect]}")
    return "; ".join(said)


def effects(audit: Audit, most: int = ALL) -> Markdown:
    """Every tool. Those that do the same and are marked alike share a row, and many reads are only counted."""
    alike = defaultdict(list)
    for power in sorted(
        powers(audit), key=lambda power: (_WORST_FIRST.index(power.effect), not power.can, power.marked)
    ):
        is_blank = power.effect == "unknown" and power.ground in GROUNDS
        ground = "nothing that we could follow" if is_blank else _GROUNDS[power.ground]
        alike[_does(power), power.marked, ground].append(power.tool)
    rows = [
        (
            *row,
            counted(len(tools), "tool") if row[0] == "reads" and len(tools) > _MOST_READS_NAMED else codes(tools, most),
        )
        for row, tools in alike.items()
    ]
    return table(("What a call does", "Marked", "Known from", "Tools"), rows)
