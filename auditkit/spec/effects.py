"""The table of what each tool does, as it stands after the auditor's decisions."""

from collections import Counter, defaultdict

from auditkit.audit.audit import Audit
from auditkit.audit.facts import ToolEffect
from auditkit.model.effect import GROUNDS
from auditkit.model.markdown import Markdown, table
from auditkit.model.text import ALL, code, counted, listing
from auditkit.reading.text import name_words
from auditkit.reading.vocabulary import NO_VERB, VERBS, Verb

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
_MOST_READS_NAMED, _MOST_NAMED, _LEAST_COUNTED = 30, 20, 10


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


def _verb(tool: str) -> Verb:
    """The verb of its name. A word that is a noun too counts only if there is no other."""
    verbs = (VERBS[word] for word in name_words(tool) if word in VERBS)
    return min(verbs, key=lambda verb: "noun" in verb.traits, default=NO_VERB)


def decided_effects(audit: Audit) -> list[ToolEffect]:
    """The worst first. Of those that destroy, the plainest cases are those whose name says so."""

    def rank(row: ToolEffect) -> tuple[int, bool]:
        return _WORST_FIRST.index(row.effect), row.effect == "destroys" and _verb(row.tool).does != "deletes"

    return sorted((_decided(audit, row) for row in audit.facts.effects), key=rank)


def _does(row: ToolEffect) -> str:
    """Its effect, and what else it can do. Where one of those says the effect better, it takes its place."""
    deeds, is_said = list(row.can), _SAID_BETTER_BY.get(row.effect) in row.can.values()
    if row.effect == "writes" and "write local files" in deeds:
        deeds.remove("write local files")
        deeds, is_said = ["write (also to local files)", *deeds], True
    if row.effect in _DEEDS and (is_said or row.ground != "mark"):
        return f"can {', and '.join(deeds if is_said else [_DEEDS[row.effect], *deeds])}"
    effect = f"may {_DEEDS[row.effect]}" if row.effect in _DEEDS else "reads" if row.effect == "reads" else "not known"
    return f"{effect}; can {', and '.join(deeds)}" if deeds else effect


def _named(tools: list[str], most: int) -> str:
    """In a long list, those that share a verb are counted, so that the odd ones stand out."""
    verbs = Counter(_verb(tool).word for tool in tools if len(tools) > _MOST_NAMED and most == ALL)
    common = {verb: count for verb, count in verbs.most_common() if verb and count >= _LEAST_COUNTED}
    counts = (f"{count:,} tools with {code(verb)} in the name" for verb, count in common.items())
    return listing([*(code(tool) for tool in tools if _verb(tool).word not in common), *counts], most)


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
        rows.append((does, marked, ground, counted(len(tools), "tool") if is_counted else _named(tools, most)))
    return table(("What a call does", "Marked", "Known from", "Tools"), rows)
