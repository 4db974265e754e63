"""An audit folder as an analyst works with it: pull, decide, probe, route."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from auditkit.audit.engine import notebook_rule
from auditkit.collect.documents import read_docs
from auditkit.collect.embeddings import embedder
from auditkit.collect.files import locate, read_text, relative
from auditkit.collect.models import Command, Endpoint
from auditkit.collect.progress import tell
from auditkit.collect.sources import SourceLike, as_sources, pick_servers
from auditkit.export.brief import DEFAULT_CONTEXT, Brief, briefs, cost_notice
from auditkit.fix import trial
from auditkit.model.data import AuditError, Object, compact, one_of, several
from auditkit.model.evidence import Probe, RoutingRun
from auditkit.model.proposal import Answer
from auditkit.model.settings import REVISIONS, Source
from auditkit.review import rewrites as drafts
from auditkit.review.quotes import by_path
from auditkit.rules.base import Rule
from auditkit.rules.clients import chosen_clients
from auditkit.workspace import probing
from auditkit.workspace.answers import Receipt, keep_answer, receipt
from auditkit.workspace.fixing import Fix
from auditkit.workspace.model_choices import route
from auditkit.workspace.places import code_setting, keep_places, lines_for_reader, refresh_published, stored_code
from auditkit.workspace.pulling import home_of, pull_into
from auditkit.workspace.reviewing import Reviewing
from auditkit.workspace.snapshot_order import moment


class Workspace(Reviewing):
    """An audit folder. Only `pull`, `probe`, `read` and `route` start a program or call a server or a model."""

    def __repr__(self) -> str:
        return f"<Workspace {self.path.name}>"

    def _repr_markdown_(self) -> str:
        return self.audit._repr_markdown_() if self._folder.config.is_file() else "Nothing has been pulled yet."

    def pull(
        self,
        *sources: SourceLike,
        servers: Sequence[str] = (),
        docs: Sequence[str | Path] = (),
        clients: Sequence[str] = (),
        protocol: str = "",
        quiet: bool = False,
        code: str | Path = "",
        trust: bool = False,
    ) -> "Workspace":
        """Pull these sources and remember them, or pull again all that the folder knows.

        A stored source that you have not given or approved is asked about first, unless you `trust` it.
        """
        if self.path.is_file():
            raise AuditError(f"{self.path} is a file. Name the audit folder first, and then the sources.")
        chosen_clients(several(clients))
        one_of("protocol revision", protocol or REVISIONS[0], REVISIONS)
        given = pick_servers(as_sources(sources), servers)
        read_docs(docs, locate("."), ())  # a mistyped path should show before a slow pull
        documents = [relative(locate(pattern), self.path) for pattern in several(docs)]
        chosen = {"docs": documents, "clients": several(clients), "protocol": protocol}
        chosen["code"] = code_setting(code, self.path) if code else ""
        if not code and self._folder.config.is_file():
            refresh_published(self._folder)
        pull_into(self._folder, given, self._review.author, quiet, trust, **chosen)
        return self

    def remove_surface(self, surface: str) -> None:
        """Take a surface out of the audit. Its snapshots stay on disk."""
        self._folder.forget(surface)

    def try_fix(
        self,
        tool: str,
        *,
        description: str | None = None,
        parameters: dict[str, str] | None = None,
        drop_unused: bool | None = None,
        annotations: Object | None = None,
        input_schema: Object | None = None,
        output_schema: Object | None = None,
        keep: bool = False,
        shared: bool = False,
    ) -> trial.Trial:
        """What an edit does to verdicts, tokens and routing.

        With no edit, our draft is tried. `keep` puts the edit in the report and in the fix. With `shared`, a
        parameter's new words also go to each tool that has the very same parameter.
        """
        definition = self.audit.offered[self._tool(tool)][0].by_name[tool]
        given = {"annotations": annotations, "inputSchema": input_schema, "outputSchema": output_schema}
        parts = {key: value for key, value in given.items() if value is not None}
        if not parts and (description, parameters, drop_unused) == (None, None, None):
            edit = drafts.draft(definition)
        else:
            words = by_path(parameters or {}, definition.surface.view(definition.raw | parts))
            edit = drafts.composed(definition, parts, description, words, bool(drop_unused))
        run = next((run for run in self.audit.evidence.routing if run["surface"] == definition.surface.name), None)
        outcome = trial.trial(definition, edit, run, embedder() if run and run["ranker"] == "hybrid" else None)
        if keep:
            others = trial.shared_rewrites(self.audit, definition, edit) if shared else []
            self._state(trial.as_rewrite(definition, edit), *others)
        return outcome

    def brief(
        self, *, context: int = DEFAULT_CONTEXT, everything: bool = False, with_code: bool = False
    ) -> list[Brief]:
        """What a reader needs, for the tools that none has read as they are now. It has several parts if it is long."""
        code = lines_for_reader(stored_code(self._folder), self.audit.surfaces) if with_code else None
        return briefs(self.audit, context, everything, code)

    def propose(self, answer: str | Path | Object, *, reader: str = "") -> Receipt:
        """Check a reader's answer, and keep what holds as proposals. Give the text, the parsed JSON, or a file."""
        if not isinstance(answer, str | Path):
            text = compact(answer)
        elif isinstance(answer, Path) or (
            "{" not in answer and len(answer.encode(errors="replace")) < 255 and locate(answer).is_file()
        ):
            text = read_text(locate(answer))
        else:
            text = answer
        before = self.audit
        return receipt([keep_answer(self._folder, before, text, reader)], before, self.audit)

    def read(
        self,
        *,
        command: str = "",
        endpoint: str = "",
        model: str = "",
        key_variable: str = "",
        context: int = DEFAULT_CONTEXT,
        everything: bool = False,
        with_code: bool = False,
        progress: Callable[[str], None] = tell,
    ) -> Receipt:
        """Send the brief to your own program or to an OpenAI-compatible endpoint, and keep what holds of the answer."""
        if bool(command) == bool(endpoint or model):
            raise AuditError("Give either a command, or an endpoint and a model.")
        reader = Command(command) if command else Endpoint(endpoint, model, key_variable)
        parts = self.brief(context=context, everything=everything, with_code=with_code)
        before, answers = self.audit, list[Answer]()
        progress(cost_notice(parts))
        for number, part in enumerate(parts, 1):
            progress(f"Asking {reader.name}, part {number} of {len(parts)}…" if parts[1:] else f"Asking {reader.name}…")
            try:  # each answer is kept as it comes, so a run that is cut off goes on from there
                text = reader.ask(part.text, part.tokens)
                answers.append(keep_answer(self._folder, self.audit, text, reader.name, part))
            except AuditError as error:
                kept = f" {len(answers)} of {len(parts)} parts are kept; run it again for the rest."
                raise AuditError(f"{error}{kept}" if answers else str(error)) from None
        return receipt(answers, before, self.audit)

    def fix(self, *, surface: str = "", code: str | Path = "") -> Fix:
        """The corrected definitions. `code` is the folder of the server's source, which is remembered and only read."""
        if code:
            self._folder.settings()  # a mistyped folder must not become a new one
            self._folder.remember([], self._review.author, code=code_setting(code, self.path))
        if known := stored_code(self._folder):
            keep_places(self._folder, [], moment())
        return Fix(self.audit, surface, known)

    def add_rules(self, *rules: Rule) -> None:
        """Run rules of your own, and keep their findings in the folder."""
        entries = [notebook_rule(self.audit.surfaces, rule) for rule in rules]  # if one fails, none is kept
        for entry in entries:
            self._folder.add("notebook-rules", entry, "name")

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
        trust: bool = False,
    ) -> list[Probe]:
        """Call one tool, and keep the result as evidence. Without arguments, those in audit.toml are used."""
        definition = probing.callable_tool(tool, self.audit.offered[self._tool(tool)], surface, allow_writes)
        return probing.call_and_keep(self._folder, definition, arguments, timeout, trust)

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
        return route(self.audit, self._folder, locate(prompts), surface, ranker, asked)


def pull(folder: str | Path | Source, *sources: SourceLike, **options: Any) -> Workspace:
    """Make or refresh an audit folder. The options are those of `Workspace.pull`.

    A `Source` in place of the folder goes to the audit under `data/` that has it, or else to a new one.
    """
    if isinstance(folder, Source):
        folder, first = home_of(folder, options.get("trust", False))
        sources = (first, *sources)
    return Workspace(folder).pull(*sources, **options)
