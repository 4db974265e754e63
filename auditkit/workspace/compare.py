"""`auditkit.diff`: what changed between two sources, and what that did to tokens and verdicts."""

from dataclasses import asdict, dataclass

from auditkit.analysis.diff import Change, changes
from auditkit.analysis.prompts_resources import offered, part_changes
from auditkit.analysis.protections import LOSSES
from auditkit.audit.engine import run_rules
from auditkit.collect.sources import SourceLike
from auditkit.model.data import Object, steps
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.surface import CONSTRAINTS
from auditkit.model.text import code, codes, counted
from auditkit.reading.index import SurfaceIndex
from auditkit.workspace.loading import load, pick_surface

_RISKS = {"annotation": "trust", "description": "wording", "default": "behaviour", "page": "behaviour"}
_RISKS |= {"page-widened": "trust", "page-removed": "behaviour"} | dict.fromkeys(LOSSES, "safety")


@dataclass
class Diff:
    """`changes` by pointer, and `tools`: each changed tool's tokens and verdicts, before and after."""

    changes: list[Change]
    tools: list[Object]
    tokens: Object
    caveats: list[str]

    def to_json(self) -> Object:
        listed = [
            asdict(change) | {"tool": change.tool or None, "risk": _RISKS.get(change.kind)} for change in self.changes
        ]
        return {"version": 1, "changes": listed, "tools": self.tools, "tokens": self.tokens, "caveats": self.caveats}

    @property
    def summary(self) -> str:
        tokens = (
            f"{self.tokens['old']:,} → {self.tokens['new']:,} tokens{'' if self.tokens['exact'] else ' (estimated)'}"
        )
        breaking = sum(change.breaking for change in self.changes)
        lost = sum(change.kind in LOSSES for change in self.changes)
        less_safe = f", {lost} less safe" if lost else ""
        return " ".join(
            [f"{counted(len(self.changes), 'change')}, {breaking} breaking{less_safe}; {tokens}.", *self.caveats]
        )

    def rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [
            (
                "breaking" if c.breaking else f"{_RISKS[c.kind]} risk" if c.kind in _RISKS else "safe",
                code(c.tool) if c.tool else "(server)",
                code(c.pointer) if c.pointer else "",
                c.detail,
            )
            for c in self.changes
        ]
        for tool in self.tools:
            verdicts = "".join(f"; {principle}: {old} → {new}" for principle, (old, new) in tool["verdicts"].items())
            rows.append(("result", code(tool["tool"]), "", f"{tool['tokens']:+,} tokens{verdicts}"))
        return rows

    def _repr_markdown_(self) -> Markdown:
        listed = table(("Effect", "Tool", "Place", "Change"), self.rows()) if self.changes else ""
        return Markdown(f"{inline(self.summary)}\n\n{listed}")


def _one(source: SourceLike, name: str) -> SurfaceIndex:
    surfaces = load([source])[0]
    return pick_surface(surfaces, name if len(surfaces) > 1 else "")


def diff(old: SourceLike, new: SourceLike, *, surface: str = "") -> Diff:
    """What changed from one source to another. `surface` picks one of an audit folder's surfaces."""
    before, after = _one(old, surface), _one(new, surface)
    had, has = offered(before.snapshot), offered(after.snapshot)
    if before.snapshot.transport == after.snapshot.transport == "file":
        had, has = ({"instructions": ""} | stated for stated in (had, has))
    found = sorted(changes(before, after) + part_changes(had, has), key=lambda change: not change.breaking)
    # What only one of two kinds of file can hold has not changed.
    unsaid = {
        "inputSchema" if key == CONSTRAINTS else key for key in {*before.snapshot.unsaid} ^ {*after.snapshot.unsaid}
    }
    found = [change for change in found if unsaid.isdisjoint(steps(change.pointer)[:1])]
    was, now = run_rules([before]).verdicts, run_rules([after]).verdicts
    tools = [
        {
            "tool": name,
            "tokens": after.by_name[name].tokens["total"] - before.by_name[name].tokens["total"],
            "verdicts": {p: [was[name][p], verdict] for p, verdict in now[name].items() if verdict != was[name][p]},
        }
        for name in sorted({change.tool for change in found} & was.keys() & now.keys())
    ]
    tokens = {
        "old": before.tokens,
        "new": after.tokens,
        "exact": before.snapshot.tokens_exact and after.snapshot.tokens_exact,
    }
    sides = (("old", before), ("new", after))
    caveats = [f"The {side} list was cut short: {s.snapshot.cut_short}." for side, s in sides if s.snapshot.cut_short]
    if one_sided := sorted(unsaid.union(key for key in had.keys() ^ has.keys() if (had | has)[key])):
        caveats.append(f"Not compared, as only one side has them in full: {codes(one_sided)}.")
    return Diff(found, tools, tokens, caveats)
