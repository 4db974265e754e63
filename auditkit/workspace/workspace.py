"""An audit folder as an analyst works with it: pull, decide, probe, route."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakMethod

from auditkit.analysis import routing
from auditkit.audit import drafts, fixes
from auditkit.audit.audit import Audit
from auditkit.audit.engine import notebook_rule
from auditkit.collect.documents import read_docs
from auditkit.collect.embeddings import embedder
from auditkit.collect.files import locate, relative
from auditkit.collect.models import Endpoint
from auditkit.collect.prompts import read_prompts
from auditkit.collect.sources import SourceLike, as_sources, pick_servers
from auditkit.model.data import AuditError, Json, Object, one_of, several
from auditkit.model.evidence import Probe, RoutingRun
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS, Finding
from auditkit.model.settings import REVISIONS
from auditkit.rules.base import Rule
from auditkit.rules.clients import chosen_clients
from auditkit.workspace import probing
from auditkit.workspace.choosing import choose
from auditkit.workspace.folder import Folder
from auditkit.workspace.loading import assemble, pick_surface
from auditkit.workspace.log import Log
from auditkit.workspace.pulling import pull_into

SECTIONS = ("verdict", "surfaces", "inventory", "plan", "naming", "done")


class Workspace:
    """An audit folder. Only `pull` and `probe` start a program or call a server."""

    def __init__(self, path: str | Path, auditor: str = "") -> None:
        self.path = locate(path)
        self._folder = Folder(self.path)
        self._review = Log(self.path / "review", auditor)
        self._listeners: list[WeakMethod[Callable[[], None]]] = []
        self._stamps: tuple[object, object] = (None, None)
        self._audit: Audit | None = None

    @property
    def audit(self) -> Audit:
        """The audit as the folder is now, with what other kernels have written to it."""
        stamps = self._folder.stamp("audit.toml", "snapshots", "evidence"), self._folder.stamp("review")
        if self._audit is None or stamps[0] != self._stamps[0]:
            surfaces = self._folder.surfaces(self._folder.settings(), self._folder.evidence())
            self._audit = assemble(surfaces, self._folder, self._folder.baseline(surfaces))
        elif stamps[1] != self._stamps[1]:
            self._audit = self._audit.reviewed(self._review.judgement())
        self._stamps = stamps
        return self._audit

    def __repr__(self) -> str:
        return f"<Workspace {self.path.name}>"

    def _repr_markdown_(self) -> str:
        return self.audit._repr_markdown_() if self._folder.config.is_file() else "Nothing has been pulled yet."

    def _watch(self, listener: Callable[[], None]) -> None:
        self._listeners.append(WeakMethod(listener))

    def _changed(self) -> None:
        for reference in self._listeners:
            if listener := reference():
                listener()

    def pull(
        self,
        *sources: SourceLike,
        servers: Sequence[str] = (),
        docs: Sequence[str | Path] = (),
        clients: Sequence[str] = (),
        protocol: str = "",
        quiet: bool = False,
    ) -> "Workspace":
        """Pull these sources and remember them, or pull again all that the folder knows."""
        if self.path.is_file():
            raise AuditError(f"{self.path} is a file. Name the audit folder first, and then the sources.")
        chosen_clients(several(clients))
        one_of("protocol revision", protocol or REVISIONS[0], REVISIONS)
        given = pick_servers(as_sources(sources), servers)
        read_docs(docs, locate("."), ())  # a mistyped path should show before a slow pull
        documents = [relative(locate(pattern), self.path) for pattern in several(docs)]
        chosen = {"docs": documents, "clients": several(clients), "protocol": protocol}
        try:
            pull_into(self._folder, given, self._review.author, quiet, **chosen)
        finally:
            self._changed()
        return self

    def _record(self, kind: str, target: Json, **details: Json) -> None:
        self._review.append(kind, target, **{key: value for key, value in details.items() if value is not None})
        self._changed()

    def _tool(self, name: str) -> str:
        return one_of("tool", name, self.audit.offered)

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
        named: dict[str, list[Finding]] = defaultdict(list)
        for finding in self.audit.all:
            named[finding.id].append(finding)
            named[finding.rule].append(finding)
        digests = {f.id: f.digest for name in several(findings) for f in named[one_of("finding", name, named)]}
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
        self._record(
            "add",
            names,
            message=message,
            severity=one_of("severity", severity, SEVERITIES),
            fix=fix,
            why=why,
            evidence=evidence,
        )

    def overrule(self, tool: str, principle: str | int, verdict: str, note: str = "") -> None:
        """Replace a verdict. Anything but `fail` dismisses the findings behind it."""
        principle = dict(enumerate(PRINCIPLES, 1)).get(principle, "") if isinstance(principle, int) else principle
        self._record(
            "verdict",
            self._tool(tool),
            principle=one_of("principle", principle, PRINCIPLES),
            verdict=one_of("verdict", verdict, VERDICTS),
            note=note,
        )

    def set_quality(self, tool: str, quality: str) -> None:
        self._record("quality", self._tool(tool), quality=one_of("quality", quality, QUALITIES))

    def reword(self, part: str, text: str, of: str = "") -> None:
        """Replace drafted text in the report; empty text brings the draft back.

        `part` is a section (verdict, surfaces, inventory, plan, naming, done); or `tool-why`, of a tool; or `message`,
        `fix` or `why`, of a finding's id or of the rule behind a global finding.
        """
        if one_of("part", part, (*SECTIONS, "tool-why", "message", "fix", "why")) == "tool-why":
            self._tool(of)
        elif part not in SECTIONS:
            one_of("finding or rule", of, {key for finding in self.audit.all for key in (finding.id, finding.rule)})
        self._record("text", "" if part in SECTIONS else of, part=part, text=text)

    def try_fix(
        self,
        tool: str,
        *,
        description: str | None = None,
        parameters: dict[str, str] | None = None,
        drop_unused: bool | None = None,
        keep: bool = False,
    ) -> fixes.Trial:
        """What an edit does to verdicts, tokens and routing.

        With no edit, our draft is tried. `keep` puts the edit in the report.
        """
        definition = self.audit.offered[self._tool(tool)][0].by_name[tool]
        before = drafts.current(definition)
        edit = drafts.Edit(
            description=before["description"] if description is None else description,
            parameters=before["parameters"] if parameters is None else parameters,
            drop_unused=bool(drop_unused),
        )
        if (description, parameters, drop_unused) == (None, None, None):
            edit = drafts.draft(definition)
        run = next((run for run in self.audit.evidence.routing if run["surface"] == definition.surface.name), None)
        outcome = fixes.trial(definition, edit, run, embedder() if run and run["ranker"] == "hybrid" else None)
        if keep:
            self._record("rewrite", tool, before=before, after=edit, tokens=outcome["tokens"])
        return outcome

    def undo(self) -> None:
        """Take back your last decision."""
        self._review.undo()
        self._changed()

    def add_rules(self, *rules: Rule) -> None:
        """Run rules of your own, and keep their findings in the folder."""
        stored = {entry["name"]: entry for entry in self._folder.read("notebook-rules")}
        stored |= {entry["name"]: entry for entry in (notebook_rule(self.audit.surfaces, rule) for rule in rules)}
        self._folder.write("notebook-rules", list(stored.values()))
        self._changed()

    def probe_plan(self, surface: str = "") -> list[probing.PlannedCall]:
        """Calls that are safe to make, with arguments from audit.toml or from the definitions. Nothing is called."""
        return list(probing.safe_calls(self.audit, surface))

    def probe(
        self,
        tool: str,
        arguments: Object | None = None,
        *,
        allow_writes: bool = False,
        surface: str = "",
        timeout: float = 0,
    ) -> list[Probe]:
        """Call one tool, and keep the result as evidence. Without arguments, those in audit.toml are used."""
        definition = probing.callable_tool(tool, self.audit.offered[self._tool(tool)], surface, allow_writes)
        records = list(probing.call_and_keep(self._folder, definition, arguments, timeout))
        self._changed()
        return records

    def route(
        self,
        prompts: str | Path,
        *,
        surface: str = "",
        ranker: str = "",
        endpoint: str = "",
        model: str = "",
        key_variable: str = "",
    ) -> RoutingRun:
        """Rank the tools for each prompt in a JSON or CSV file, and keep the outcome as evidence.

        With an `endpoint` and a `model`, that model also picks a tool for each prompt: see `choices` in the result.
        """
        if not isinstance(prompts, str | Path):
            raise AuditError("Give the path of a JSON or CSV file of prompts.")
        asked = Endpoint(endpoint, model, key_variable) if endpoint or model or key_variable else None
        chosen, rows = pick_surface(self.audit.surfaces, surface), read_prompts(locate(prompts))
        run = routing.route(chosen, rows, embedder(ranker))
        self._folder.write(
            "routing", [*(old for old in self._folder.read("routing") if old["surface"] != run["surface"]), run]
        )
        try:
            if asked:
                run["choices"] = choose(self._folder, chosen, rows, asked)
        finally:
            self._changed()
        return run


def pull(folder: str | Path, *sources: SourceLike, **options: Any) -> Workspace:
    """Make or refresh an audit folder. The options are those of `Workspace.pull`."""
    return Workspace(folder).pull(*sources, **options)
