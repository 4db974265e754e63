"""What an auditor says of an audit. Each statement goes on disk at once, with a digest of what they saw."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from threading import RLock
from weakref import WeakMethod

from auditkit.audit.audit import Audit
from auditkit.collect.files import locate
from auditkit.fix.trial import moved_rewrite
from auditkit.model.data import AuditError, Json, Object, one_of, several
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS, Finding
from auditkit.review.decisions import DECIDED, Stale
from auditkit.review.effects import STATED_EFFECTS, stated_effects
from auditkit.review.fingerprints import FINDING_PARTS
from auditkit.workspace.folder import Folder
from auditkit.workspace.loading import assemble
from auditkit.workspace.log import Log

SECTIONS = ("verdict", "surfaces", "inventory", "plan", "naming", "done")
_NOT_SAID = ("version", "id", "time", "author", "kind", "target", "saw", "first_names")


class Statements:
    """The half of a workspace that reads the folder and writes the review."""

    def __init__(self, path: str | Path, auditor: str = "") -> None:
        self.path = locate(path)
        self._folder = Folder(self.path)
        self._review = Log(self.path / "review", auditor)
        self._listeners: list[WeakMethod[Callable[[], None]]] = []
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
                if stated_effects(audit.review, audit.surfaces) != audit.evidence.effects:
                    audit = None  # the rules ask what a tool does, so they run again
            if not audit:
                surfaces = self._folder.surfaces(self._folder.settings(), self._folder.evidence())
                audit = assemble(surfaces, self._folder, self._folder.baseline(surfaces))
            self._audit, self._stamps = audit, stamps
            return audit

    def _watch(self, listener: Callable[[], None]) -> None:
        self._listeners.append(WeakMethod(listener))

    def _changed(self) -> None:
        for reference in self._listeners:
            if listener := reference():
                listener()

    def _record(self, kind: str, target: Json, **details: Json) -> None:
        self._review.append(kind, target, **{key: value for key, value in details.items() if value is not None})
        self._changed()

    def _state(self, kind: str, target: Json, members: Sequence[Finding] = (), **details: Json) -> None:
        """Record a statement with what there is to see of its subject. `members` are the findings that it rewords."""
        sight = self.audit.sight
        if members:
            saw = {"findings": {finding.id: finding.digest for finding in members}}
        else:
            saw = sight.of({"kind": kind, "target": target, **details})
        if kind == "verdict":
            saw["findings"] = sight.behind(target, details["principle"])
        self._record(kind, target, saw=saw, **details)

    def _tool(self, name: str) -> str:
        return one_of("tool", name, self.audit.offered)

    def _named(self, findings: str | Iterable[str]) -> list[Finding]:
        named: dict[str, list[Finding]] = defaultdict(list)
        for finding in self.audit.all:
            named[finding.id].append(finding)
            named[finding.rule].append(finding)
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
        severity = severity and one_of("severity", severity.upper(), SEVERITIES)
        self._record(
            "decide", digests, severity=severity, status=status and one_of("status", status, STATUSES), note=note
        )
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
        one_of("severity", severity, SEVERITIES)
        self._state("add", names, message=message, severity=severity, fix=fix, why=why, evidence=evidence)

    def _own(self, finding: str) -> Object:
        """The statement behind a finding of the auditor's own, as it stands."""
        audit = self.audit
        subject = next((f.subject for f in audit.all + audit.resolved if f.id == finding and f.is_written), finding)
        if subject not in audit.judgement.added:
            raise AuditError(f"{finding} is not the id of a finding that an auditor added.")
        return audit.judgement.added[subject]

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
        own = self._own(finding)
        if message is not None and not message.strip():
            raise AuditError("Say what is wrong.")
        saw = None if tools is None else self.audit.sight.of_tools(map(self._tool, several(tools)))
        severity = severity and one_of("severity", severity, SEVERITIES)
        texts = {"message": message, "fix": fix, "why": why, "evidence": evidence}
        self._record("edit", own["id"], saw=saw, severity=severity, fixed=fixed, **texts)

    def withdraw(self, statement: str) -> None:
        """Take a finding that an auditor added, or a stale statement, out of the audit. Give its id."""
        audit = self.audit
        statement = next((f.subject for f in audit.all + audit.resolved if f.id == statement), statement)
        said = {*audit.judgement.added, *(event["id"] for event in audit.judgement.latest.values())}
        if statement not in said:
            raise AuditError("Only an auditor's own finding or statement can be withdrawn. Dismiss any other finding.")
        self._record("withdraw", statement)

    @property
    def stale(self) -> list[Stale]:
        """The statements whose subject has changed. They are not applied until they are reaffirmed."""
        return self.audit.judgement.stale

    def reaffirm(self, statement: str) -> None:
        """Say that a stale statement holds for the tools as they are now. Give its id, or that of its finding."""
        audit, judgement = self.audit, self.audit.judgement
        if keys := judgement.lapsed.get(statement):
            event = judgement.latest[keys[0]]
            said = {key: value for key, value in event.items() if key not in _NOT_SAID}
            members = self._named(subject for _, subject in keys) if event.get("part") in FINDING_PARTS else []
            if "tools" in event["saw"] and not members:
                self._tool(event["target"])
            if event["kind"] == "rewrite":
                said = moved_rewrite(audit.sight.tools[event["target"]], event["patch"])
            return self._state(event["kind"], event["target"], members, **said)
        finding, *_ = self._named(statement)
        if finding.earlier:
            old = list(judgement.decisions[finding.id].values())[-1]
            self.decide(finding.id, **{key: old[key] for key in DECIDED if key in old})
        else:
            self.edit_finding(
                finding.id, tools=[t for t in self._own(finding.id)["saw"]["tools"] if t in audit.offered]
            )
        return None

    def _take_back(self, what: str, tool: str) -> None:
        if event := self.audit.judgement.latest.get((what, self._tool(tool))):
            self._record("withdraw", event["id"])

    def overrule(self, tool: str, principle: str | int, verdict: str, note: str = "") -> None:
        """Replace a verdict. Anything but `fail` dismisses the findings behind it; "" brings back the rules' own."""
        principle = dict(enumerate(PRINCIPLES, 1)).get(principle, "") if isinstance(principle, int) else principle
        one_of("principle", principle, PRINCIPLES)
        if not verdict:
            return self._take_back(principle, tool)
        verdict = one_of("verdict", verdict, VERDICTS)
        return self._state("verdict", self._tool(tool), principle=principle, verdict=verdict, note=note)

    def set_quality(self, tool: str, quality: str) -> None:
        """Replace a tool's quality. "" brings back the rules' own."""
        if not quality:
            return self._take_back("quality", tool)
        return self._state("quality", self._tool(tool), quality=one_of("quality", quality, QUALITIES))

    def set_effect(self, tools: str | Sequence[str], effect: str) -> None:
        """Say what tools do: `reads`, `writes`, `destroys` or `runs`. "" brings back our draft."""
        for tool in [self._tool(name) for name in dict.fromkeys(several(tools))]:
            if effect:
                self._state("effect", tool, effect=one_of("effect", effect, STATED_EFFECTS))
            else:
                self._take_back("effect", tool)

    def reword(self, part: str, text: str, of: str | Sequence[str] = "") -> None:
        """Replace drafted text in the report; empty text brings the draft back.

        `part` is a section (verdict, surfaces, inventory, plan, naming, done); or `tool-why`, of a tool; or `message`,
        `fix` or `why`, of findings' ids or of a rule, for all its findings.
        """
        if one_of("part", part, (*SECTIONS, "tool-why", *FINDING_PARTS)) in SECTIONS:
            return self._state("text", "", part=part, text=text)
        if part == "tool-why":
            return self._state("text", self._tool(str(of)), part=part, text=text)
        if not (members := self._named(of)):
            raise AuditError("Name the findings to reword.")
        written = {finding.cause for finding in members if finding.is_written and finding.proposal in ("", "finding")}
        members += [finding for finding in self.audit.all if finding.cause in written]
        return self._state("text", several(of)[0], members, part=part, text=text)

    def undo(self) -> None:
        """Take back your last decision."""
        self._review.undo()
        self._changed()
