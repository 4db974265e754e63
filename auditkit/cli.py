"""The `auditkit` command. Exit status: 0 done, 1 a gate tripped, 2 the job could not be done."""

import argparse
import atexit
import gc
import io
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from auditkit import share
from auditkit.analysis import routing
from auditkit.analysis.inventory import inventory
from auditkit.audit import Audit
from auditkit.collect.sources import as_source, list_servers, split_name
from auditkit.compare import diff
from auditkit.export import tables
from auditkit.files import locate, parse_json, read_json, read_text, write_text
from auditkit.gather import check, load
from auditkit.model.data import AuditError, Json, compact, one_of, pretty
from auditkit.model.finding import SEVERITIES, STATUSES
from auditkit.model.settings import REVISIONS, Source
from auditkit.model.text import INVISIBLE, counted, one_line
from auditkit.workspace import Workspace, pick_surface

Arguments = argparse.Namespace


def _say(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def _emit(text: str, arguments: Arguments) -> None:
    if getattr(arguments, "output", None):
        write_text(locate(arguments.output), text)
    else:
        sys.stdout.write(text)


def _json(value: Json) -> str:
    """Indented JSON that is safe on a terminal too."""
    return INVISIBLE.sub(lambda match: json.dumps(match[0]).strip('"'), pretty(value))


def _pairs(given: Sequence[str], separator: str, form: str) -> dict[str, str]:
    split = [text.partition(separator) for text in given]
    if separator == ":" and not all(found for _, found, _ in split):
        raise AuditError(f"A header has the form {form!r}.")
    return {key.strip(): value.strip() if found else f"${{{key}}}" for key, found, value in split}


def _sources(arguments: Arguments, required: bool = True) -> list[Source]:
    commands = [Source(name=name, command=command) for name, command in map(split_name, arguments.stdio)]
    sources = [as_source(source) for source in (*arguments.sources, *commands)]
    if required and not sources:
        raise AuditError("Give a source: a file, an audit folder, an address, or --stdio COMMAND.")
    headers, env = _pairs(arguments.header, ":", "Name: value"), _pairs(arguments.env, "=", "NAME=value")
    oauth = {"flow": "browser"} if arguments.oauth else {}
    return [
        replace(
            s,
            headers={} if s.command else headers,
            env={} if s.url else env,
            oauth={} if s.command else oauth,
            timeout=arguments.timeout,
        )
        if not s.path or arguments.server
        else s
        for s in sources
    ]


def _options(arguments: Arguments) -> Json:
    clients = [name.strip() for name in arguments.clients.split(",") if name.strip()]
    return {"servers": arguments.server, "docs": arguments.docs, "clients": clients, "protocol": arguments.protocol}


def _audit(arguments: Arguments) -> Audit:
    audit = check(*_sources(arguments), **_options(arguments))
    for surface in audit.surfaces:
        if surface.error:
            _say(f"{surface.name}: {surface.error}")
    return audit


def _check(arguments: Arguments) -> int:
    audit = _audit(arguments)
    findings = [f for f in audit.all if not arguments.new_only or f.change != "unchanged"]
    if arguments.new_only and not audit.baseline:
        _say("There is no earlier snapshot to compare with, so every finding is new.")
    if arguments.format == "markdown":
        from auditkit.export.spec import report

        text: str = report(audit)
    elif arguments.format == "sarif":
        given = next(
            (path for source in arguments.sources if (path := Path(split_name(source)[1])).exists()), Path("README.md")
        )
        text = _json(tables.to_sarif(audit, findings, (given / "audit.toml" if given.is_dir() else given).as_posix()))
    elif arguments.format == "json":
        text = json.dumps(tables.to_json(audit, findings), check_circular=False) + "\n"
    else:
        text = tables.findings_csv(findings) if arguments.format == "csv" else tables.to_terminal(audit, findings)
    _emit(text, arguments)
    if not arguments.fail_on:
        return 0
    if any(surface.error for surface in audit.surfaces):
        return 2
    if tripped := sum(f.stands and f.severity <= arguments.fail_on for f in findings):
        _say(f"The gate trips on {counted(tripped, 'finding')} of {arguments.fail_on} or worse.")
    return 1 if tripped else 0


def _pull(arguments: Arguments) -> None:
    sources = _sources(arguments, required=False)
    if not sources and (arguments.header or arguments.env or arguments.oauth or arguments.timeout):
        raise AuditError(
            "--header, --env, --oauth and --timeout go with a source. For a known surface, edit audit.toml."
        )
    audit = Workspace(arguments.folder).pull(*sources, **_options(arguments)).audit
    for note in audit.caveats:
        _say(note)
    print(
        tables.aligned([(f"{s.name}:", counted(len(s.tools), "tool")) for s in audit.surfaces if s.reached])
        + audit.headline
    )


def _annotate(arguments: Arguments) -> None:
    Workspace(arguments.folder).decide(
        arguments.findings, severity=arguments.severity, status=arguments.status, note=arguments.note
    )


def _report(arguments: Arguments) -> None:
    from auditkit.export.spec import report

    _emit(report(arguments.folder), arguments)


def _inventory(arguments: Arguments) -> None:
    from auditkit.export.spec import show

    audit = _audit(arguments)
    found = inventory(audit.surfaces)
    rows = [
        (
            name,
            *("yes" if surface in having else "-" for surface in found.surfaces),
            ", ".join(found.differences.get(name, [])),
        )
        for name, having in found.offered.items()
    ]
    listed = tables.aligned([("TOOL", *found.surfaces, "DIFFERS IN"), *rows])
    _emit(_json(asdict(found)) if arguments.format == "json" else f"{listed}\n{show(audit, 'inventory')}", arguments)


def _manifest(arguments: Arguments) -> int:
    from auditkit.export import manifest

    made = manifest.manifest(_audit(arguments))
    text = manifest.reference(made) if arguments.format == "markdown" else _json(made)
    if not arguments.check:
        _emit(text, arguments)
        return 0
    if not arguments.output:
        raise AuditError("--check needs the committed file: add -o FILE.")
    path = locate(arguments.output)
    stale = (
        manifest.mismatches(read_json(path), made)
        if arguments.format == "json"
        else ["the text differs"] * (read_text(path) != text)
    )
    print(
        "".join(one_line(line) + "\n" for line in stale)
        + f"{arguments.output} {'no longer matches' if stale else 'matches'}."
    )
    return 1 if stale else 0


def _diff(arguments: Arguments) -> None:
    sources = _sources(arguments)
    if len(sources) != 2:
        raise AuditError("Give two sources: the old one, then the new one.")
    found = diff(
        *(replace(s, server=arguments.server[0]) if arguments.server else s for s in sources), surface=arguments.surface
    )
    rows = [[cell.replace("`", "") for cell in row] for row in found.rows()]
    _emit(
        _json(found.to_json()) if arguments.format == "json" else tables.aligned(rows) + found.summary + "\n", arguments
    )


def _probe(arguments: Arguments) -> None:
    workspace = Workspace(arguments.folder)
    if not arguments.tool:
        plan = [(call["tool"], compact(call["arguments"])) for call in workspace.probe_plan(arguments.surface)]
        print(tables.aligned([("SAFE TO CALL", "WITH --args"), *plan]) + "Nothing was called. Name a tool to call it.")
        return
    sent = None if arguments.args is None else parse_json(arguments.args, "--args")
    for record in workspace.probe(
        arguments.tool, sent, allow_writes=arguments.allow_writes, surface=arguments.surface, timeout=arguments.timeout
    ):
        said = "" if record["outcome"] == "ok" else f": {record['text'][:300]}"
        print(
            one_line(
                f"{record['tool']}: {record['outcome']} in {record['ms']} ms, "
                f"{record['tokens']:,} tokens{'' if record['tokens_exact'] else ' (estimated)'}{said}"
            )
        )


def _route(arguments: Arguments) -> None:
    if not arguments.prompts:
        from auditkit.export.manifest import starter_prompts

        if arguments.output and locate(arguments.output).exists():
            raise AuditError(f"{arguments.output} exists, and a starter file would replace your prompts. Name another.")
        return _emit(starter_prompts(_audit(arguments)), arguments)
    surfaces, folder, _ = load(_sources(arguments), arguments.server)
    if folder and len(arguments.sources + arguments.stdio) == 1:
        run = Workspace(folder.path).route(arguments.prompts, surface=arguments.surface, ranker=arguments.ranker)
    else:
        run = routing.route(
            pick_surface(surfaces, arguments.surface), routing.read_prompts(locate(arguments.prompts)), arguments.ranker
        )
    return _emit(_json(run) if arguments.format == "json" else tables.routing_table(run), arguments)


def _servers(arguments: Arguments) -> None:
    if not (listed := list_servers(arguments.config)):
        raise AuditError(f"{arguments.config} names no server.")
    print(tables.aligned(list(listed.items())), end="")


def _binder(arguments: Arguments) -> None:
    print(share.binder_link(arguments.folder))
    _say(share.BINDER_NOTE)


def _lab(arguments: Arguments) -> int:
    root = locate(arguments.folder)
    if made := share.lay_out(root):
        _say(f"Laid out {counted(len(made), 'file')} in {root}.")
    if arguments.no_start:
        return 0
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={root}",
        f"--LabApp.default_url=/lab/tree/{share.FIRST_NOTEBOOK}",
    ]
    command += arguments.jupyter + ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    if os.name == "posix":
        os.execv(sys.executable, command)
    return subprocess.call(command)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AuditError(f"{message}. See `{self.prog} --help`.")


def _seconds(text: str) -> float:
    if not 0 < float(text) < 10**6:
        raise ValueError
    return float(text)


def _parsers() -> dict[str, _Parser]:
    parsers: dict[str, _Parser] = {}

    def command(
        run: Callable[[Arguments], int | None],
        about: str,
        *,
        folder: bool = False,
        sources: bool = False,
        formats: Sequence[str] = (),
    ) -> _Parser:
        parser = parsers[run.__name__[1:]] = _Parser(prog=f"auditkit {run.__name__[1:]}", description=about)
        parser.set_defaults(run=run)
        add = parser.add_argument
        if folder:
            add("folder", metavar="DIR", help="an audit folder")
        if sources:
            add(
                "sources",
                nargs="*",
                metavar="SOURCE",
                help="[NAME=]a tool list, snapshot, audit folder, client config or address",
            )
            add("--stdio", action="append", default=[], metavar="'[NAME=]COMMAND'", help="run this program as a source")
            add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="name a secret as ${VARIABLE}")
            add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="for the server's environment")
            add("--oauth", action="store_true", help="sign in through the browser")
            add("--server", action="append", default=[], metavar="NAME", help="pick this server from a client config")
            add("--timeout", type=_seconds, default=0, metavar="SECONDS", help="for each surface (default 120)")
            add("--docs", action="append", default=[], metavar="FILE", help="compare with a file, folder or glob")
            add("--clients", default="", metavar="all|A,B", help="whose limits to apply")
            add("--protocol", default="", choices=REVISIONS, help="the revision of a saved list")
        if formats:
            add("--format", choices=formats, default=formats[0])
            add("-o", "--output", metavar="FILE", help="write here, not to stdout")
        return parser

    add = command(
        _check,
        "Audit sources, and print the findings.",
        sources=True,
        formats=("table", "json", "markdown", "csv", "sarif"),
    ).add_argument
    add("--fail-on", type=str.upper, choices=SEVERITIES, help="exit with 1 if a finding this bad stands")
    add("--new-only", action="store_true", help="leave out what the baseline already had")
    command(_pull, "Make or refresh an audit folder.", folder=True, sources=True)
    add = command(_annotate, "Decide on findings.", folder=True).add_argument
    add("findings", nargs="+", metavar="FINDING_ID")
    add("--severity", type=str.upper, choices=SEVERITIES)
    add("--status", choices=STATUSES)
    add("--note")
    command(_report, "Write the audit spec.", folder=True, formats=("markdown",))
    command(_inventory, "List the tools by surface.", sources=True, formats=("table", "json"))
    add = command(
        _manifest, "Write the manifest, or a tool reference.", sources=True, formats=("json", "markdown")
    ).add_argument
    add("--check", action="store_true", help="exit with 1 if the file given with -o no longer matches")
    command(_diff, "Compare two sources, the old one first.", sources=True, formats=("table", "json"))
    add = command(
        _probe, "Call one tool and keep the result, or list the calls that are safe.", folder=True
    ).add_argument
    add("tool", nargs="?", metavar="TOOL")
    add("--args", metavar="JSON")
    add("--allow-writes", action="store_true", help="call it although it may change something")
    add("--timeout", type=_seconds, default=0, metavar="SECONDS")
    add = command(
        _route,
        "Rank the tools for prompts, or write a starter file of prompts.",
        sources=True,
        formats=("table", "json"),
    ).add_argument
    add("--prompts", metavar="FILE", help="JSON or CSV, with `prompt` and `tool`")
    add("--ranker", default="", choices=("bm25", "hybrid"))
    for name in ("diff", "probe", "route"):
        parsers[name].add_argument("--surface", default="", metavar="NAME", help="which one, of several")
    command(_servers, "List the servers in a client config, without starting any.").add_argument(
        "config", metavar="FILE"
    )
    command(_binder, "Print the Binder link of an audit.", folder=True)
    add = command(_lab, "Open JupyterLab on the notebooks. Options after -- go to JupyterLab.").add_argument
    add("folder", nargs="?", default=".", metavar="DIR", help="the project's folder")
    add("--no-start", action="store_true", help="only lay out the notebooks and the demo")
    return parsers


def _run(argv: list[str]) -> int:
    parsers = _parsers()
    if not argv or argv[0] in ("-h", "--help"):
        print(
            "usage: auditkit COMMAND [--help]\n\n"
            + tables.aligned([(f"  {name}", p.description) for name, p in parsers.items()]),
            end="",
        )
        return 0 if argv else 2
    if argv[0] == "--version":
        print(version("auditkit"))
        return 0
    end = argv.index("--") if argv[0] == "lab" and "--" in argv else len(argv)
    arguments = parsers[one_of("command", argv[0], parsers)].parse_intermixed_args(argv[1:end])
    arguments.jupyter = argv[end + 1 :]
    return int(arguments.run(arguments) or 0)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if argv is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers are ended too
        gc.disable()  # an audit makes millions of objects that all live to its end
        atexit.register(gc.freeze)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (AuditError, OSError) as error:
        _say(f"auditkit: {error}")
    except KeyboardInterrupt:
        _say("auditkit: interrupted.")
    return 2
