"""The `auditkit` command. Exit status: 0 done, 1 a gate tripped, 2 the job could not be done."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import NoReturn

from auditkit.cli import commands, judging
from auditkit.collect.progress import IN_A_COMMAND
from auditkit.export.brief import DEFAULT_CONTEXT
from auditkit.model.data import AuditError, one_of
from auditkit.model.finding import SEVERITIES, STATUSES
from auditkit.model.settings import REVISIONS
from auditkit.model.text import aligned
from auditkit.review.events import STATED_EFFECTS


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
        run: Callable[[commands.Arguments], int | None],
        about: str,
        *,
        folder: bool = False,
        sources: bool = False,
        formats: Sequence[str] = (),
    ) -> _Parser:
        name = run.__name__.removeprefix("run_")
        parser = parsers[name] = _Parser(prog=f"auditkit {name}", description=about)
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
            add("--client-id", default="", metavar="ID", help="sign in as this registered OAuth client")
            add("--client-secret", default="", metavar="'${VARIABLE}'", help="that client's secret, if it has one")
            add("--issuer", default="", metavar="URL", help="the authorization server that knows that client")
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
        commands.run_check,
        "Audit sources, and print the findings.",
        sources=True,
        formats=("table", "json", "markdown", "csv", "sarif"),
    ).add_argument
    add("--fail-on", type=str.upper, choices=SEVERITIES, help="exit with 1 if a finding this bad is open")
    add("--new-only", action="store_true", help="leave out what the baseline already had")
    command(commands.run_pull, "Make or refresh an audit folder.", folder=True, sources=True)
    command(commands.run_remove, "Take a surface out of an audit.", folder=True).add_argument(
        "surface", metavar="SURFACE"
    )
    add = command(commands.run_annotate, "Decide on findings.", folder=True).add_argument
    add("findings", nargs="+", metavar="FINDING_ID", help="or the name of a rule, for all of its findings")
    add("--severity", type=str.upper, choices=SEVERITIES)
    add("--status", choices=STATUSES)
    add("--note")
    add = command(commands.run_effect, "Say what tools do.", folder=True).add_argument
    add("tools", nargs="+", metavar="TOOL")
    add("--is", dest="effect", required=True, choices=STATED_EFFECTS, help="runs: whatever command or code it is given")
    add = command(commands.run_replace, "Replace words in every description, for the fix.", folder=True).add_argument
    add("old", metavar="OLD")
    add("new", metavar="NEW")
    add = command(commands.run_report, "Write the audit spec.", folder=True, formats=("markdown",)).add_argument
    add("--summary", action="store_true", help="only the verdict, the lead and the plan")
    add = command(judging.run_brief, "Write what a second reader needs.", sources=True, formats=("text",)).add_argument
    add("--part", type=int, default=0, metavar="N", help="only this part of a long brief")
    add = command(judging.run_propose, "Check a reader's answer, and keep what holds.", folder=True).add_argument
    add("answer", metavar="ANSWER", help="a file, or - for stdin")
    add("--reader", default="", metavar="NAME", help="who answered, for the report")
    add = command(judging.run_read, "Ask a model to read the tools, and keep what holds.", folder=True).add_argument
    add("--command", default="", metavar="'PROGRAM ARGS'", help="gets the brief on stdin, and answers on stdout")
    for name in ("brief", "read"):
        add = parsers[name].add_argument
        add("--context", type=int, default=DEFAULT_CONTEXT, metavar="TOKENS", help="the reader's (default 100,000)")
        add("--all", action="store_true", help="also the tools that were read and have not changed")
        add("--with-code", action="store_true", help="show the reader the handlers' code too")
    command(
        judging.run_fix,
        "Write the corrected definitions, or a patch to the server's code.",
        sources=True,
        formats=("markdown", "json", "patch", "pr"),
    )
    command(commands.run_directories, "Say what is met of the directories' rules.", sources=True, formats=("markdown",))
    command(commands.run_inventory, "List the tools by surface.", sources=True, formats=("table", "json"))
    add = command(
        commands.run_manifest, "Write the manifest, or a tool reference.", sources=True, formats=("json", "markdown")
    ).add_argument
    add("--check", action="store_true", help="exit with 1 if the file given with -o no longer matches")
    command(commands.run_diff, "Compare two sources, the old one first.", sources=True, formats=("table", "json"))
    add = command(
        commands.run_probe, "Call one tool and keep the result, or list the calls that are safe.", folder=True
    ).add_argument
    add("tool", nargs="?", metavar="TOOL")
    add("--args", metavar="JSON")
    add("--allow-writes", action="store_true", help="call it although it may change something")
    add("--timeout", type=_seconds, default=0, metavar="SECONDS")
    add = command(
        commands.run_route,
        "Rank the tools for prompts, or write a starter file of prompts.",
        sources=True,
        formats=("table", "json"),
    ).add_argument
    add("--prompts", metavar="FILE", help="JSON or CSV, with `prompt` and `tool`")
    add("--ranker", default="", choices=("bm25", "hybrid"))
    for name in ("route", "read"):
        add = parsers[name].add_argument
        add("--endpoint", default="", metavar="URL", help="ask a model at this OpenAI-compatible address")
        add("--model", default="", metavar="NAME")
        add("--key-env", default="", metavar="NAME", help="the variable that holds the endpoint's key")
    for name in ("check", "pull", "fix", "brief"):
        parsers[name].add_argument(
            "--code", default="", help="the server's code, which is only read: a folder, npm:NAME or pypi:NAME"
        )
    for name in ("pull", "probe"):
        parsers[name].add_argument("--trust", action="store_true", help="approve the folder's stored sources unasked")
    for name in ("diff", "probe", "route", "fix"):
        parsers[name].add_argument("--surface", default="", metavar="NAME", help="which one, of several")
    command(commands.run_servers, "List the servers in a client config, without starting any.").add_argument(
        "config", metavar="FILE"
    )
    command(commands.run_binder, "Print the Binder link of an audit.", folder=True)
    add = command(commands.run_lab, "Open JupyterLab on the notebooks. Options after -- go to JupyterLab.").add_argument
    add("folder", nargs="?", default=".", metavar="DIR", help="the project's folder")
    add("--no-start", action="store_true", help="only lay out the notebooks and the demo")
    return parsers


def _run(argv: list[str]) -> int:
    IN_A_COMMAND.set(True)
    parsers = _parsers()
    if not argv or argv[0] in ("-h", "--help"):
        print(
            "usage: auditkit COMMAND [--help]\n\n"
            + aligned([(f"  {name}", p.description) for name, p in parsers.items()]),
            end="",
        )
        return 0 if argv else 2
    if argv[0] == "--version":
        from importlib.metadata import version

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
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        gc.disable()  # an audit makes millions of objects that all live to its end
        atexit.register(gc.freeze)
    try:
        return copy_context().run(_run, list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (AuditError, OSError) as error:
        commands.say(f"auditkit: {error}")
    except KeyboardInterrupt:
        commands.say("auditkit: interrupted.")
    return 2
