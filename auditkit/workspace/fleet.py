"""Many unrelated servers: one audit each, and an index that says where to look first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from auditkit.collect.files import locate, now, read_json, slug, write_json, write_text
from auditkit.collect.progress import progress_line
from auditkit.collect.secrets import storable
from auditkit.collect.sources import SourceLike, as_sources, pick_servers
from auditkit.model.data import AuditError, Object, digest
from auditkit.model.finding import SEVERITIES
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.settings import Source
from auditkit.model.text import code, codes, counted
from auditkit.workspace.folder import Folder
from auditkit.workspace.outputs import link, report
from auditkit.workspace.pulling import latest
from auditkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import pandas

_SUMMARY_VERSION = 1


def _blank(name: str, error: str = "") -> Object:
    return {
        "server": name,
        "error": error,
        **dict.fromkeys(SEVERITIES, 0),
        "tools": 0,
        "tokens": 0,
        "tokens_exact": True,
        "cut_short": False,
        "worst": "",
        "pulled": "",
        "names": [],
    }


def _mark(source: Source) -> str:
    return digest(repr(storable(source).to_table()))


def _audit_one(source: Source, folder: Path) -> Object:
    """Runs on a worker. The summary is written last, so its presence means that the server is done."""
    (folder / "summary.json").unlink(missing_ok=True)
    workspace = Workspace(folder).pull(source, quiet=True)
    audit, surface = workspace.audit, workspace.audit.surfaces[0]
    report(audit, folder / "audit-spec.md")
    sizes = {
        "tools": len(surface.tools),
        "tokens": surface.tokens,
        "tokens_exact": audit.tokens_exact,
        "cut_short": bool(surface.snapshot.cut_short),
    }
    worst = next((cause.title for cause in audit.causes if not cause.routine), "")
    facts = {"names": sorted(audit.offered), "worst": worst, "pulled": now()[:10]}
    summary = _blank(source.name) | audit.counts | sizes | facts
    write_json(folder / "summary.json", {"version": _SUMMARY_VERSION, "source": _mark(source), "summary": summary})
    return summary


def _finished(source: Source, folder: Path) -> Object | None:
    with suppress(AuditError, LookupError, TypeError):
        stored = read_json(folder / "summary.json")
        if stored["version"] == _SUMMARY_VERSION and stored["source"] == _mark(source):
            pulled = dict(stored["summary"]).get("pulled") or latest(Folder(folder))[0].captured_at[:10]
            return _blank(source.name) | dict(stored["summary"]) | {"pulled": pulled}
    return None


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

        return pandas.DataFrame(self._summaries).drop(columns="names").set_index("server")

    def _colliding(self) -> list[tuple[str, list[str]]]:
        owners = defaultdict(list)
        for summary in self._summaries:
            for name in summary["names"]:
                owners[name].append(summary["server"])
        return sorted(
            ((name, sorted(s)) for name, s in owners.items() if len(s) > 1), key=lambda pair: (-len(pair[1]), pair[0])
        )

    @property
    def collisions(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self._colliding(), columns=["tool", "servers"])

    def _markdown(self, most: int | None, start: Path) -> Markdown:
        """The index, with links that work from the folder `start`."""

        def row(summary: Object) -> Sequence[object]:
            spec = self.index.parent / slug(summary["server"]) / "audit-spec.md"
            linked = code(summary["server"]) if summary["error"] else link(summary["server"], spec, start)
            state = f"Not audited: {summary['error']}" if summary["error"] else "list cut short" * summary["cut_short"]
            return (
                linked,
                summary["worst"],
                *(summary[key] for key in (*SEVERITIES, "tools", "tokens", "pulled")),
                state,
            )

        failed, colliding = sum(bool(s["error"]) for s in self._summaries), self._colliding()
        tools, tokens = (sum(summary[key] for summary in self._summaries) for key in ("tools", "tokens"))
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
        whole = f"{link('The index', self.index, Path.cwd())} lists every server.{skipped * bool(self._skipped)}"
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
    done = {} if refresh else {s.name: summary for s in wanted if (summary := _finished(s, root / slug(s.name)))}
    progress = progress_line("fleet")
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(8))
        jobs = {pool.submit(_audit_one, s, root / slug(s.name)): s.name for s in wanted if s.name not in done}
        stack.callback(lambda: [job.cancel() for job in jobs])  # on an interrupt
        for job in as_completed(jobs):
            error, name = job.exception(), jobs[job]
            done[name] = (
                _blank(name, str(error).removeprefix(f"{name}: ") or type(error).__name__) if error else job.result()
            )
            filled = 20 * len(done) // len(wanted)
            if len(done) % (len(wanted) // 200 + 1) == 0:
                progress(f"{'█' * filled}{'░' * (20 - filled)} {len(done):,} of {len(wanted):,}")
    progress(f"{'█' * 20} {counted(len(wanted), 'server')}.")

    def urgency(summary: Object) -> tuple[object, ...]:
        return (
            not summary["error"],
            -summary["P0"],
            *(-summary[key] / max(summary["tools"], 1) for key in ("P1", "P2")),
            summary["server"],
        )

    fleet = Fleet(root / "index.md", sorted(done.values(), key=urgency), len(wanted) - len(jobs))
    write_text(fleet.index, f"# Fleet: {inline(root.name)}\n\n{fleet._markdown(None, root)}")
    return fleet
