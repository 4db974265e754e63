"""The methods by which an auditor decides. Each decision goes on disk at once, with a digest of what they saw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock

from auditkit.audit.audit import Audit
from auditkit.collect.files import locate
from auditkit.model.data import AuditError, Object, lists_by_key, one_of, several
from auditkit.model.finding import PRINCIPLES, Finding
from auditkit.model.text import code
from auditkit.review import events
from auditkit.review.events import FINDING_PARTS
from auditkit.review.fold import AddedRow
from auditkit.review.rewrites import holding
from auditkit.review.stale import Stale
from auditkit.workspace.folder import Folder
from auditkit.workspace.loading import assemble
from auditkit.workspace.log import Log

SECTIONS = ("verdict", "surfaces", "inventory", "plan", "naming", "done")


class Reviewing:
    """The half of a workspace that reads the folder and writes the review."""

    def __init__(self, path: str | Path, auditor: str = "") -> None:
        self.path = locate(path)
        self._folder = Folder(self.path)
        self._review = Log(self.path / "review", auditor)
        self._stamps: tuple[object, object] = (None, None)
        self._audit: Audit | None = None
        self._reading = RLock()  # a workbench watches the folder from a thread

    @property
    def audit(self) -> Audit:
        """The audit as the folder is now, with what other kernels have written to it."""
        with self._reading:
            stamps = self._folder.stamp("audit.toml", "snapshots", "evidence"), self._folder.stamp("review")
            audit = self._audit if stamps[0] == self._stamps[0] else None
            if audit and stamps[1] != self._stamps[1]:
                audit = audit.reviewed(self._review.review())
                if audit.decisions.effects != audit.evidence.effects:
                    audit = None  # the rules ask what a tool does, so they run again
            if not audit:
                surfaces = self._folder.surfaces(self._folder.settings(), self._folder.evidence())
                audit = assemble(surfaces, self._folder, self._folder.baseline(surfaces))
            self._audit, self._stamps = audit, stamps
            return audit

    def _record(self, *said: events.Event) -> None:
        if said:
            self._review.append(said)

    def _state(self, *said: events.Add | events.Statement) -> None:
        """Record these, each with what there is to see of its subject, unless it says what its author saw."""
        now = self.audit.fingerprints
        self._record(*(replace(event, saw=event.saw or now.seen_by(event)) for event in said))

    def _tool(self, name: str) -> str:
        return one_of("tool", name, self.audit.offered)

    def _named(self, findings: str | Iterable[str]) -> list[Finding]:
        named = lists_by_key((name, finding) for finding in self.audit.all for name in (finding.id, finding.rule))
        return [finding for name in several(findings) for finding in named[one_of("finding", name, named)]]

    def decide(
        self,
        findings: str | Iterable[str],
        *,
        severity: str | None = None,
        status: str | None = None,
        note: str | None = None,
    ) -> int:
        """Give findings a severity, a status or a note. A rule's name stands for all its findings. Returns how many."""
        if severity is None and status is None and note is None:
            raise AuditError("Give a severity, a status or a note.")
        digests = {finding.id: finding.digest for finding in self._named(findings)}
        self._record(events.Decide(digests, severity=severity and severity.upper(), status=status, note=note))
        return len(digests)

    def add_finding(
        self,
        message: str,
        *,
        tools: str | Sequence[str] = (),
        severity: str = "P2",
        fix: str = "",
        why: str = "",
        evidence: str = "",
    ) -> None:
        """Add a finding of your own, for some tools or, with none, for the whole server."""
        if not message.strip():
            raise AuditError("Say what is wrong.")
        names = [self._tool(name) for name in dict.fromkeys(several(tools))]
        self._state(events.Add(names, message=message, severity=severity, fix=fix, why=why, evidence=evidence))

    def _added(self, finding: str) -> AddedRow:
        if not (rows := self.audit.decisions.said.rows(finding)):
            raise AuditError(f"{finding} is not the id of a finding that an auditor added.")
        return next(iter(rows.values()))

    def edit_finding(
        self,
        finding: str,
        *,
        message: str | None = None,
        tools: str | Sequence[str] | None = None,
        severity: str | None = None,
        fix: str | None = None,
        why: str | None = None,
        evidence: str | None = None,
        fixed: bool | None = None,
    ) -> None:
        """Change a finding that an auditor added, on all its tools. `fixed` says that the owner has fixed it."""
        if message is not None and not message.strip():
            raise AuditError("Say what is wrong.")
        edit = events.Edit(
            self._added(finding).finding.id,
            message=message,
            severity=severity,
            fix=fix,
            why=why,
            evidence=evidence,
            fixed=fixed,
        )
        self._record(edit if tools is None else self._with_tools(edit, several(tools)))

    def _with_tools(self, edit: events.Edit, tools: Sequence[str]) -> events.Edit:
        """A tool that the finding has keeps its warning. A new one gets the words and severity that the rest share."""
        audit = self.audit
        seen = {row.tool: row.seen for row in audit.decisions.said.rows(edit.target).values()}
        saw = {name: seen.get(name) or audit.fingerprints.tool(self._tool(name)) for name in tools}
        shown = [finding for finding in audit.all if finding.is_written and finding.subject == edit.target]
        shared: Object = {
            part: getattr(shown[0], part)
            for part in (*FINDING_PARTS, "severity")
            if getattr(edit, part) is None and len({getattr(finding, part) for finding in shown}) == 1
        }
        return replace(edit, saw={"tools": saw}, **shared)

    def mark_fixed(self, findings: str | Iterable[str], fixed: bool = True) -> None:
        """Say that the owner has fixed findings that an auditor added, each on its own tool only."""
        self._record(*(events.Edit(id_, fixed=fixed) for id_ in several(findings) if self._added(id_)))

    def _withdrawal(self, id_: str, whole: bool) -> events.Event:
        decisions = self.audit.decisions
        if decisions.said.rows(id_):
            return events.Withdraw(self._added(id_).finding.id if whole else id_)
        if lapsed := [said for said in decisions.lapsed if said.id == id_ and said.topic in FINDING_PARTS]:
            saw = {"findings": {finding.id: finding.digest for finding in self._named(s.target for s in lapsed)}}
            return events.Reword(lapsed[0].target, lapsed[0].topic, "", saw=saw)  # the words stay where they hold
        for said in decisions.said.latest.values():
            if said.id == id_ or (isinstance(said, events.Overrule) and said.finding == id_):
                return events.Withdraw(said.id)
        if any(stale.id == id_ for stale in self.stale):  # a reader's proposal that waits for another look
            return events.Decide({f.id: f.digest for f in self._named(id_)}, status="false-positive")
        raise AuditError("Only an auditor's own finding or statement can be withdrawn. Dismiss any other finding.")

    def withdraw(self, statement: str | Iterable[str], *, whole: bool = True) -> None:
        """Take back statements or added findings, by id. Unless `whole`, a finding stays on its other tools."""
        self._record(*(self._withdrawal(id_, whole) for id_ in several(statement)))

    @property
    def stale(self) -> list[Stale]:
        """The statements whose subject has changed. They are not applied until they are reaffirmed."""
        return self.audit.stale

    def _reaffirmed(self, id_: str) -> list[events.Reaffirm]:
        audit, now = self.audit, self.audit.fingerprints
        if lapsed := [said for said in audit.decisions.lapsed if said.id == id_]:
            topic, target = lapsed[0].topic, lapsed[0].target
            if topic in FINDING_PARTS:
                reworded = self._named(said.target for said in lapsed)
                return [events.Reaffirm(f.id, topic, saw={"findings": {f.id: f.digest}}) for f in reworded]
            return [events.Reaffirm(target and self._tool(target), topic, saw=now.seen_by(lapsed[0]))]
        if row := audit.decisions.said.added.get(id_):
            if row.tool not in now.tools:
                raise AuditError(f"It is about no tool that is offered, but about {code(row.tool or 'the server')}.")
            return [events.Reaffirm(id_, events.Add.kind, saw=now.of_tools([row.tool]))]
        if not (reopened := [finding for finding in self._named(id_) if finding.earlier]):
            raise AuditError(f"Nothing that was said of {id_} is stale.")
        return [events.Reaffirm(f.id, events.Decide.kind, saw={"findings": {f.id: f.digest}}) for f in reopened]

    def reaffirm(self, statement: str | Iterable[str]) -> None:
        """Say that stale statements hold for the tools as they are now. Give their ids, or those of their findings."""
        self._record(*(event for id_ in several(statement) for event in self._reaffirmed(id_)))

    def _take_back(self, topic: str, tools: Sequence[str]) -> None:
        latest = self.audit.decisions.said.latest
        self._record(*(events.Withdraw(latest[topic, tool].id) for tool in tools if (topic, tool) in latest))

    def overrule(self, tool: str, principle: str, verdict: str, note: str = "") -> None:
        """Replace a verdict. Anything but `fail` dismisses the findings behind it; "" brings back the rules' own."""
        one_of("principle", str(principle), PRINCIPLES)
        if not verdict:
            return self._take_back(principle, [self._tool(tool)])
        before = self.audit.decisions.said.latest.get((principle, tool))
        finding = before.finding if isinstance(before, events.Overrule) else ""
        return self._state(events.Overrule(self._tool(tool), principle, verdict, note=note, finding=finding))

    def set_quality(self, tool: str, quality: str) -> None:
        """Replace a tool's quality. "" brings back the rules' own."""
        if not quality:
            return self._take_back(events.SetQuality.kind, [self._tool(tool)])
        return self._state(events.SetQuality(self._tool(tool), quality))

    def set_effect(self, tools: str | Sequence[str], effect: str) -> None:
        """Say what tools do: `reads`, `writes`, `destroys` or `runs`. "" brings back our draft."""
        names = [self._tool(name) for name in dict.fromkeys(several(tools))]
        if not effect:
            return self._take_back(events.SetEffect.kind, names)
        return self._state(*(events.SetEffect(name, effect) for name in names))

    def replace_words(self, old: str, new: str) -> list[str]:
        """Have the fix put new words for old ones in every description, and give the tools that it changes.

        The old words themselves take it back.
        """
        if not old.strip():
            raise AuditError("Give the words to replace.")
        tools = holding(old, self.audit.surfaces) if old != new else []
        if old == new:
            self._take_back(events.Replace.kind, [old])
        elif tools:
            self._record(events.Replace(old, new))
        else:
            raise AuditError(f"No description holds {code(old)} as whole words.")
        return tools

    def reword(self, part: str, text: str, of: str | Sequence[str] = "") -> None:
        """Replace drafted text in the report; empty text brings the draft back.

        `part` is a section (verdict, surfaces, inventory, plan, naming, done); or `tool-why`, of a tool; or `message`,
        `fix` or `why`, of findings' ids or of a rule, for all its findings.
        """
        if one_of("part", part, (*SECTIONS, "tool-why", *FINDING_PARTS)) not in FINDING_PARTS:
            return self._state(events.Reword(self._tool(str(of)) if part == "tool-why" else "", part, text))
        if not (members := self._named(of)):
            raise AuditError("Name the findings to reword.")
        saw = {"findings": {finding.id: finding.digest for finding in members}}
        return self._record(events.Reword(members[0].id, part, text, saw=saw))

    def order_lead(self, findings: str | Iterable[str]) -> None:
        """Put the causes of these findings first in the lead, in this order. With none, our own order is back."""
        self._state(events.Reword("", "lead", " ".join(dict.fromkeys(f.id for f in self._named(findings)))))

    def undo(self) -> None:
        """Take back your last decision."""
        if not (step := self._review.last_step()):
            raise AuditError("There is nothing to undo.")
        self._record(events.Undo(step))
