"""An audit folder as an analyst works with it: pull, decide, probe, route."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakMethod

from auditkit import fixes
from auditkit.analysis import calls, routing
from auditkit.audit import Audit
from auditkit.collect.sources import SourceLike, as_sources, pick_servers, resolve
from auditkit.files import locate, now, relative
from auditkit.folder import Folder
from auditkit.gather import checked_with_notebook_rules, fetch, notebook_rule, progress_line, read_docs, require_one
from auditkit.model.data import AuditError, Json, Object, one_of, several
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS, Finding
from auditkit.model.settings import REVISIONS, Source
from auditkit.model.surface import Surface
from auditkit.review import Review
from auditkit.rules.base import Rule
from auditkit.rules.clients import chosen_clients

SECTIONS = ("verdict", "surfaces", "inventory", "plan", "naming", "done")


def pick_surface(surfaces: Sequence[Surface], name: str = "") -> Surface:
    reached = {surface.name: surface for surface in surfaces if surface.reached}
    if not name and len(reached) != 1:
        raise AuditError(f"Pick a surface with --surface: {', '.join(reached) or '(none was reached)'}.")
    return reached[one_of("surface", name or next(iter(reached)), reached)]


class Workspace:
    """An audit folder. Only `pull` and `probe` start a program or call a server."""

    def __init__(self, path: str | Path, auditor: str = "") -> None:
        self.path = locate(path)
        self._folder = Folder(self.path)
        self._review = Review(self.path / "review", auditor)
        self._listeners: list[WeakMethod[Callable[[], None]]] = []
        self._stamps: tuple[object, object] = (None, None)
        self._audit: Audit | None = None

    @property
    def audit(self) -> Audit:
        """The audit as the folder stands now, with what other kernels have written to it."""
        stamps = self._folder.stamp("audit.toml", "snapshots", "evidence"), self._folder.stamp("review")
        if self._audit is None or stamps[0] != self._stamps[0]:
            surfaces = self._folder.surfaces(self._folder.settings(), self._folder.evidence())
            earlier = self._folder.baseline(surfaces)
            baseline = checked_with_notebook_rules(earlier) if earlier else None
            self._audit = Audit(surfaces, checked_with_notebook_rules(surfaces), self._review.judgement(), baseline)
        elif stamps[1] != self._stamps[1]:
            self._audit = Audit(
                self._audit.surfaces, self._audit.checked, self._review.judgement(), self._audit.baseline
            )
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
        if given and self._folder.config.is_file():
            self._folder.settings()  # a fault in it should show before a slow pull
        wanted = given or self._folder.sources()
        found = {source.name: fetch(source, quiet) for source in wanted}
        errors = {name: str(result) for name, result in found.items() if isinstance(result, AuditError)}
        if given:
            require_one(errors, len(found))  # a mistyped source leaves no trace
        read_docs(docs, locate("."), [])
        documents = [relative(locate(pattern), self.path) for pattern in several(docs)]
        self._folder.remember(given, self._review.author, docs=documents, clients=several(clients), protocol=protocol)
        for result in found.values():
            if not isinstance(result, AuditError):
                self._folder.keep(result)
        others = [failure for failure in self._folder.read("failures") if failure["surface"] not in found]
        failures = others + [{"surface": name, "error": self._portable(error)} for name, error in errors.items()]
        self._folder.write("failures", sorted(failures, key=lambda failure: failure["surface"]))
        settings = self._folder.settings()
        surfaces = self._folder.surfaces(settings, self._folder.evidence()) if settings.docs else []
        self._folder.write("docs", read_docs(settings.docs, self.path, surfaces))
        self._changed()
        require_one(errors, len(found))
        return self

    def _portable(self, message: str) -> str:
        """A message without this machine's folders, since the audit is shared."""
        for folder, name in ((locate("."), "."), (Path.home(), "~")):
            message = message.replace(str(folder), name) if len(folder.parts) > 1 else message
        return message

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
    ) -> Object:
        """What an edit does to verdicts, tokens and routing.

        With no edit, our draft is tried. `keep` puts the edit in the report.
        """
        surface = self.audit.offered[self._tool(tool)][0]
        definition = surface.by_name[tool]
        given = {"description": description, "parameters": parameters, "drop_unused": drop_unused}
        given = {key: value for key, value in given.items() if value is not None}
        before = fixes.current(definition)
        edit = before | given if given else fixes.draft(definition, surface)
        outcome = fixes.trial(definition, edit, surface) | {"edit": edit}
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

    def probe_plan(self, surface: str = "") -> list[Object]:
        """Calls that are safe to make, with arguments from audit.toml or from the definitions. Nothing is called."""
        audit, plan = self.audit, []
        for name, surfaces in audit.offered.items():
            having = [s for s in surfaces if surface in ("", s.name) and s.snapshot.transport != "file"]
            if having and not calls.objection(tool := having[0].by_name[name]):
                listed = audit.settings.tools.get(name, {}).get("probes") or [calls.planned_arguments(tool)]
                plan += [
                    {"tool": name, "arguments": arguments, "surface": having[0].name}
                    for arguments in listed
                    if arguments is not None
                ]
        return plan

    def probe(
        self,
        tool: str,
        arguments: Object | None = None,
        *,
        allow_writes: bool = False,
        surface: str = "",
        timeout: float = 0,
    ) -> list[Object]:
        """Call one tool, and keep the result as evidence. Without arguments, those in audit.toml are used."""
        from auditkit.collect.live import call_live

        having = self.audit.offered[self._tool(tool)]
        live = [s for s in having if s.snapshot.transport != "file"] or having
        chosen = pick_surface(having, surface or live[0].name)
        if chosen.snapshot.transport == "file":
            raise AuditError(f"The surface {chosen.name} is a saved list, so there is no server to call.")
        definition = chosen.by_name[tool]
        reason = calls.objection(definition) or (
            "two tools have that name" if sum(t.name == tool for t in chosen.tools) > 1 else ""
        )
        if reason and not allow_writes:
            raise AuditError(
                f"{tool} was not called: {reason}. Pass --allow-writes (allow_writes=True) to call it anyway."
            )
        if arguments is not None and not isinstance(arguments, dict):
            raise AuditError("The arguments must be a JSON object.")
        source = resolve(next(source for source in self._folder.sources() if source.name == chosen.name))
        if not isinstance(source, Source):
            raise AuditError(f"The surface {chosen.name} comes from a saved snapshot, so there is no server to call.")
        records, progress = [], progress_line(tool)
        for sent in [arguments] if arguments is not None else chosen.settings.tools.get(tool, {}).get("probes") or [{}]:
            outcome = call_live(
                replace(source, timeout=timeout or source.timeout), tool, sent, definition.sent, progress
            )
            records.append(calls.record(definition, outcome) | {"surface": chosen.name, "at": now()})
            self._folder.keep_probe(records[-1])
            progress(f"{records[-1]['outcome']}, {records[-1]['ms']} ms.")
        self._changed()
        return records

    def route(self, prompts: str | Path, *, surface: str = "", ranker: str = "") -> Object:
        """Rank the tools for each prompt in a JSON or CSV file, and keep the outcome as evidence."""
        if not isinstance(prompts, str | Path):
            raise AuditError("Give the path of a JSON or CSV file of prompts.")
        run = routing.route(pick_surface(self.audit.surfaces, surface), routing.read_prompts(locate(prompts)), ranker)
        self._folder.write(
            "routing", [*(old for old in self._folder.read("routing") if old["surface"] != run["surface"]), run]
        )
        self._changed()
        return run


def pull(folder: str | Path, *sources: SourceLike, **options: Any) -> Workspace:
    """Make or refresh an audit folder. The options are those of `Workspace.pull`."""
    return Workspace(folder).pull(*sources, **options)
