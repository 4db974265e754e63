"""The `auditkit` command. Exit status: 0 done, 1 a gate tripped, 2 the job could not be done."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextvars import copy_context
from typing import NoReturn

from auditkit.cli import commands
from auditkit.cli.arguments import say
from auditkit.collect.progress import IN_A_COMMAND
from auditkit.export.brief import DEFAULT_CONTEXT
from auditkit.model.data import AuditError, Object, one_of, packaged_table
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


_TABLE = packaged_table("cli/commands.toml")
_NAMED: Object = {
    "type": {"int": int, "upper": str.upper, "seconds": _seconds},
    "choices": {"severities": SEVERITIES, "statuses": STATUSES, "revisions": REVISIONS, "effects": STATED_EFFECTS},
}


def _parser(name: str) -> _Parser:
    command = _TABLE["commands"][one_of("command", name, _TABLE["commands"])]
    parser = _Parser(prog=f"auditkit {name}", description=command["about"])
    shared = [_TABLE["shared"][group] for group in command.get("takes", ())]
    for options in [*shared, command.get("options", {})]:
        for flag, keywords in options.items():
            named = {key: _NAMED[key][keywords[key]] for key in _NAMED if isinstance(keywords.get(key), str)}
            parser.add_argument(flag, **keywords | named)
    if formats := command.get("formats"):
        parser.add_argument("--format", choices=formats, default=formats[0])
        parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to stdout")
    parser.set_defaults(context=DEFAULT_CONTEXT)
    return parser


def _run(argv: list[str]) -> int:
    IN_A_COMMAND.set(True)
    if not argv or argv[0] in ("-h", "--help"):
        listed = aligned([(f"  {name}", command["about"]) for name, command in _TABLE["commands"].items()])
        print(f"usage: auditkit COMMAND [--help]\n\n{listed}", end="")
        return 0 if argv else 2
    if argv[0] == "--version":
        from importlib.metadata import version

        print(version("auditkit"))
        return 0
    end = argv.index("--") if argv[0] == "lab" and "--" in argv else len(argv)
    arguments = _parser(argv[0]).parse_intermixed_args(argv[1:end])
    arguments.jupyter = argv[end + 1 :]
    return int(getattr(commands, f"run_{argv[0]}")(arguments) or 0)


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
        say(f"auditkit: {error}")
    except UnicodeEncodeError as error:
        say(f"auditkit: this locale cannot spell {error.object[error.start]!r} in a file's name. Set PYTHONUTF8=1.")
    except KeyboardInterrupt:
        say("auditkit: interrupted.")
    return 2
