"""Many unrelated servers: one audit each, and an index that says where to look first."""

import re
from collections.abc import Iterable, Iterator, Sequence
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


def _mark(source: Source) -> str:
    return digest(repr(storable(source).to_table()))


def _state(folder: Folder) -> str:
    return digest(repr(folder.stamp(*STORED_PARTS)))


def _pulled_earlier(source: Source, folder: Folder) -> Object | None:
    """What the last run left, if its pull of this very source worked."""
    with suppress(AuditError, LookupError, TypeError):
        stored = read_json(folder.path / "summary.json")
        is_current = stored["version"] == _SUMMARY_VERSION and stored["source"] == _mark(source)
        if is_current and (source.path or as_known(folder, source)):
            pulled = dict(stored["summary"]).get("pulled") or folder.latest()[0].captured_at[:10]
            return dict(stored) | {"summary": stored["summary"] | {"pulled": pulled}}
    return None


def _audit_one(source: Source, path: Path, pulled: str) -> Object:
    """Runs on a worker, and pulls unless it has the date of a pull. The summary, written last, marks it as done."""
    folder, workspace = Folder(path), Workspace(path)
    if not pulled:
        folder.own(path / "summary.json").unlink(missing_ok=True)
        workspace.pull(replace(source, unnamed=False), quiet=True)
    if folder.settings().name == path.name != source.name:
        folder.remember([], "", name=source.name)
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
        "pulled": pulled or now()[:10],
        "names": sorted(audit.offered),
    }
    stored = {"version": _SUMMARY_VERSION, "source": _mark(source), "state": _state(folder), "summary": summary}
    write_json(folder.own(path / "summary.json"), stored)
    return summary


def _cancellable(cancel: Event, source: Source, path: Path, pulled: str) -> Object:
    context = Context()  # the thread may be the user's, and goes on to other work
    context.run(CANCEL.set, cancel)
    return context.run(_audit_one, source, path, pulled)


def _run(tasks: list[tuple[Source, Path, str]], executor: Executor | None, skipped: int) -> Iterator[Object]:
    """Each server's summary, as it comes. An interrupt ends the servers that our own threads wait for."""
    progress, cancel, total = progress_line("fleet"), Event(), len(tasks) + skipped
    pool = executor or ThreadPoolExecutor(8)
    work = partial(_cancellable, cancel) if isinstance(pool, ThreadPoolExecutor) else _audit_one
    jobs: dict[Future[Object], Source] = {}
    try:
        for source, path, pulled in tasks:
            jobs[pool.submit(work, source, path, pulled)] = source
        while jobs:
            done, awaited = total - len(jobs), ", ".join(source.name for source in islice(jobs.values(), 3))
            progress(f"{('█' * (20 * done // total)).ljust(20, '░')} {done:,} of {total:,}, waiting for {awaited}")
            for job in wait(jobs, timeout=0.5).done:
                source, error = jobs.pop(job), job.exception()
                yield _failed(source, error) if error else job.result()
        progress(f"{'█' * 20} {counted(total, 'server')}.")
    finally:
        cancel.set()
        for job in jobs:
            job.cancel()
        if not executor:
            pool.shutdown()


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
    earlier = {
        s.name: kept for s in wanted if not refresh and (kept := _pulled_earlier(s, Folder(root / slug(s.name))))
    }
    summaries, tasks = [], []
    for source in wanted:
        path, kept = root / slug(source.name), earlier.get(source.name)
        if kept and kept.get("state") == _state(Folder(path)):
            summaries.append(kept["summary"])
        else:  # one that was reviewed since is audited again, with no pull
            tasks.append((source, path, kept["summary"]["pulled"] if kept else ""))
    summaries += _run(tasks, executor, len(summaries))

    def urgency(summary: Object) -> tuple[object, ...]:
        if summary["error"]:
            return False, summary["server"]
        per_tool = (-summary[key] / max(summary["tools"], 1) for key in ("P1", "P2"))
        return True, -summary["P0"], *per_tool, summary["server"]

    fleet = Fleet(root / "index.md", sorted(summaries, key=urgency), len(earlier))
    write_output(fleet.index, f"# Fleet: {inline(root.name)}\n\n{fleet._markdown(None, root)}", we_named_it=True)
    return fleet
