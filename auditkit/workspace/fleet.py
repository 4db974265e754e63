"""Many unrelated servers: one audit each, and an index that says where to look first."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from auditkit.collect.files import locate, now, read_json, slug, write_json
from auditkit.collect.progress import CANCEL, progress_line
from auditkit.collect.secrets import storable
from auditkit.collect.sources import SourceLike, as_sources, pick_servers
from auditkit.model.data import AuditError, Object, digest, lists_by_key
from auditkit.model.finding import SEVERITIES
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.settings import Source
from auditkit.model.text import code, codes, counted
from auditkit.workspace.folder import STORED_PARTS, Folder
from auditkit.workspace.outputs import link, report
from auditkit.workspace.pulling import as_known, portable
from auditkit.workspace.safe_output import write_output
from auditkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import pandas

    from auditkit.export.charts import Chart

_SUMMARY_VERSION = 1
_FIGURES = (*SEVERITIES, "tools", "tokens")
_FOLDERS = re.compile(r"""(?<![\w:/.~])(?:[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\]){2,}""")


def _failed(source: Source, error: BaseException) -> Object:
    """A server that was not audited has no figures. The index is shared, so it names no folder of this machine."""
    said = str(error).removeprefix(f"{source.name}: ") or type(error).__name__
    said = said.replace(str(source.path), Path(source.path).name) if source.path else said
    blank = {"tokens_exact": True, "cut_short": False, "worst": "", "pulled": "", "names": []}
    return {"server": source.name, "error": _FOLDERS.sub("…/", portable(said)), **dict.fromkeys(_FIGURES), **blank}


def _earlier(folder: Folder, source: Source, mark: str) -> Object:
    """What the last run left, if its pull of this very source worked."""
    with suppress(AuditError, LookupError, TypeError):
        stored = read_json(folder.path / "summary.json")
        is_current = stored["version"] == _SUMMARY_VERSION and stored["source"] == mark
        if is_current and (source.path or as_known(folder, source)):
            stored["summary"]["pulled"] = dict(stored["summary"]).get("pulled") or folder.latest()[0].captured_at[:10]
            return dict(stored)
    return {}


def _audit_one(source: Source, path: Path, refresh: bool) -> tuple[Object, bool]:
    """Runs on a worker, and gives a summary and whether it is of an earlier pull. Its file marks the server as done."""
    folder, workspace, mark = Folder(path), Workspace(path), digest(repr(storable(source).to_table()))
    if not (earlier := {} if refresh else _earlier(folder, source, mark)):
        folder.own(path / "summary.json").unlink(missing_ok=True)
        workspace.pull(replace(source, unnamed=False), quiet=True)
    if folder.settings().name == path.name != source.name:
        folder.remember([], "", name=source.name)
    state = digest(repr(folder.stamp(*STORED_PARTS)))
    if earlier.get("state") == state:  # else it may have been reviewed since
        return earlier["summary"], True
    audit = workspace.audit
    surface = next(surface for surface in audit.surfaces if surface.name == source.name)
    write_output(path / "audit-spec.md", report(audit), we_named_it=True)
    summary = {
        "server": source.name,
        "error": "",
        **audit.counts,
        "tools": len(surface.tools),
        "tokens": surface.tokens,
        "tokens_exact": audit.tokens_exact,
        "cut_short": bool(surface.snapshot.cut_short),
        "worst": next((cause.title for cause in audit.causes if not cause.routine), ""),
        "pulled": earlier["summary"]["pulled"] if earlier else now()[:10],
        "names": sorted(audit.offered),
    }
    stored = {"version": _SUMMARY_VERSION, "source": mark, "state": state, "summary": summary}
    write_json(folder.own(path / "summary.json"), stored)
    return summary, bool(earlier)


def _run(sources: list[Source], root: Path, refresh: bool, pool: Executor) -> list[tuple[Object, bool]]:
    """What `_audit_one` gives for each source. An interrupt ends the servers that threads of this process wait for."""
    progress, cancel, context = progress_line("fleet"), Event(), Context()
    context.run(CANCEL.set, cancel)
    jobs: dict[Future[tuple[Object, bool]], Source] = {}
    results: list[tuple[Object, bool]] = []
    try:
        for source in sources:
            work = partial(_audit_one, source, root / slug(source.name), refresh)
            if isinstance(pool, ThreadPoolExecutor):  # another process could not be given the event
                work = partial(context.copy().run, work)
            jobs[pool.submit(work)] = source
        while jobs:
            bar = ("█" * (20 * len(results) // len(sources))).ljust(20, "░")
            awaited = ", ".join(source.name for source in islice(jobs.values(), 3))
            progress(f"{bar} {len(results):,} of {len(sources):,}, waiting for {awaited}")
            for job in wait(jobs, timeout=0.5).done:
                source, error = jobs.pop(job), job.exception()
                results.append((_failed(source, error), False) if error else job.result())
    finally:
        cancel.set()
        for job in jobs:
            job.cancel()
    progress(f"{'█' * 20} {counted(len(sources), 'server')}.")
    return results


def _urgency(summary: Object) -> tuple[object, ...]:
    if summary["error"]:
        return False, summary["server"]
    per_tool = (-summary[key] / max(summary["tools"], 1) for key in ("P1", "P2"))
    return True, -summary["P0"], *per_tool, summary["server"]


@dataclass
class Fleet:
    """`servers` and `collisions` are DataFrames; `index` is the path of the written index."""

    index: Path
    _summaries: list[Object]
    _skipped: int = 0

    @property
    def servers(self) -> "pandas.DataFrame":
        """What needs attention first comes first: failures, then by P0, and by P1 and P2 for each tool."""
        import pandas

        return (
            pandas.DataFrame(self._summaries)
            .drop(columns="names")
            .set_index("server")
            .astype(dict.fromkeys(_FIGURES, "Int64"))
        )

    def chart(self) -> "Chart":
        """A picture of each server's open findings, by severity."""
        from auditkit.export.charts import HEAT, bars

        rows = {
            one["server"]: [one[severity] for severity in SEVERITIES] for one in self._summaries if not one["error"]
        }
        return bars("Open findings, the most urgent server first", rows, list(SEVERITIES), HEAT)

    def _colliding(self) -> list[tuple[str, list[str]]]:
        owners = lists_by_key((name, summary["server"]) for summary in self._summaries for name in summary["names"])
        shared = [(name, sorted(servers)) for name, servers in owners.items() if len(servers) > 1]
        return sorted(shared, key=lambda pair: (-len(pair[1]), pair[0]))

    @property
    def collisions(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self._colliding(), columns=["tool", "servers"])

    def _markdown(self, most: int | None, start: Path) -> Markdown:
        """The index, with links that work from the folder `start`."""

        def row(summary: Object) -> Sequence[object]:
            spec = self.index.parent / slug(summary["server"]) / "audit-spec.md"
            has_spec, note = spec.is_file(), "list cut short" if summary["cut_short"] else ""
            if summary["error"]:
                note = f"Not audited{', so its spec is of an earlier pull' if has_spec else ''}: {summary['error']}"
            linked = link(summary["server"], spec, start) if has_spec else code(summary["server"])
            figures = ("–" if summary[key] is None else summary[key] for key in _FIGURES)
            return linked, summary["worst"], *figures, summary["pulled"], note

        failed, colliding = sum(bool(s["error"]) for s in self._summaries), self._colliding()
        tools, tokens = (sum(summary[key] or 0 for summary in self._summaries) for key in ("tools", "tokens"))
        estimated = "" if all(summary["tokens_exact"] for summary in self._summaries) else "an estimated "
        blocks = [
            f"{counted(len(self._summaries), 'server')}, of which {failed} failed. "
            f"Together they offer {counted(tools, 'tool')}, at {estimated}{tokens:,} tokens.",
            table(
                ("Server", "What matters most", *SEVERITIES, "Tools", "Tokens", "Pulled", "Note"),
                map(row, self._summaries[:most]),
            ),
            f"Names that several servers use: {len(colliding):,}.",
            table(("Tool", "Servers"), [(code(name), codes(servers, 5)) for name, servers in colliding[:most]])
            if colliding
            else "",
        ]
        return Markdown("\n\n".join(filter(None, blocks)) + "\n")

    def _repr_markdown_(self) -> Markdown:
        skipped = f" Done in an earlier run, and not pulled again: {self._skipped:,}. `refresh=True` pulls them too."
        whole = f"{link('The index', self.index, Path.cwd())} lists every server.{skipped if self._skipped else ''}"
        return Markdown(f"{whole}\n\n{self._markdown(20, Path.cwd())}")


def audit_fleet(
    folder: str | Path,
    sources: Iterable[SourceLike],
    *,
    servers: Sequence[str] = (),
    executor: Executor | None = None,
    refresh: bool = False,
) -> Fleet:
    """Audit each source in a folder of its own under `folder`. A server that is done is skipped, unless `refresh`.

    The workers of an executor must see `folder` at the same path.
    """
    root, wanted = locate(folder), pick_servers(as_sources(sources), servers)
    if not wanted:
        raise AuditError("A fleet needs at least one source.")
    with ThreadPoolExecutor(8) as threads:
        summaries, skipped = zip(*_run(wanted, root, refresh, executor or threads), strict=True)
    fleet = Fleet(root / "index.md", sorted(summaries, key=_urgency), sum(skipped))
    write_output(fleet.index, f"# Fleet: {inline(root.name)}\n\n{fleet._markdown(None, root)}", we_named_it=True)
    return fleet
