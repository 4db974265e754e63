"""What the commands share: the sources that their arguments name, and where their output goes."""

import argparse
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from auditkit.audit.audit import Audit
from auditkit.collect.files import locate
from auditkit.collect.sources import as_source, split_name
from auditkit.model.data import AuditError, Json, pretty
from auditkit.model.settings import Source
from auditkit.model.text import escaped_in_json, one_line
from auditkit.workspace.loading import check
from auditkit.workspace.safe_output import write_output

Arguments = argparse.Namespace


def say(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def emit(text: str | Iterator[str], arguments: Arguments) -> None:
    pieces = [text] if isinstance(text, str) else text
    if not arguments.output:
        sys.stdout.writelines(pieces)
        return
    given = vars(arguments)
    named = [*given.get("docs", []), *(given.get(key) for key in ("folder", "prompts", "code"))]
    sources = given_sources(arguments) if "sources" in given else []
    picked = [replace(source, server=name) for source in sources if source.path for name in arguments.server]
    write_output(locate(arguments.output), "".join(pieces), [*sources, *picked, *map(locate, filter(None, named))])


def as_json(value: Json) -> str:
    """Indented JSON that is safe on a terminal too."""
    return escaped_in_json(pretty(value))


def _pairs(given: Sequence[str], separator: str) -> dict[str, str]:
    split = [text.partition(separator) for text in given]
    if separator == ":" and not all(found for _, found, _ in split):
        raise AuditError("A header has the form 'Name: value'.")
    return {key.strip(): value.strip() if found else f"${{{key}}}" for key, found, value in split}


def given_oauth(arguments: Arguments) -> dict[str, str]:
    client = {key: value for key in ("client_id", "client_secret", "issuer") if (value := getattr(arguments, key))}
    return {"flow": "browser"} | client if arguments.oauth or client else {}


def given_sources(arguments: Arguments, required: bool = True) -> list[Source]:
    commands = [Source(name=name, command=command) for name, command in map(split_name, arguments.stdio)]
    sources = [as_source(source) for source in (*arguments.sources, *commands)]
    if required and not sources:
        raise AuditError("Give a source: a file, an audit folder, an address, or --stdio COMMAND.")
    headers, env = _pairs(arguments.header, ":"), _pairs(arguments.env, "=")
    oauth = given_oauth(arguments)
    if headers and len(hosts := {urlsplit(s.url).netloc.rpartition("@")[2] for s in sources if s.url}) > 1:
        raise AuditError(f"--header would go to {len(hosts)} servers. Pull them one at a time into one audit folder.")

    def with_access(source: Source) -> Source:
        if source.path and not arguments.server:
            return source
        of_http: Json = {} if source.command else {"headers": headers, "oauth": oauth}
        return replace(source, **of_http, env={} if source.url else env, timeout=arguments.timeout)

    return list(map(with_access, sources))


def given_options(arguments: Arguments) -> Json:
    clients = [name.strip() for name in arguments.clients.split(",") if name.strip()]
    options = {"servers": arguments.server, "docs": arguments.docs, "clients": clients, "protocol": arguments.protocol}
    return options | {"code": vars(arguments).get("code", "")}


def note_added(known: Collection[str], audit: Audit) -> None:
    """A forgotten NAME= turns a new version into a second surface."""
    if known and (added := [surface.name for surface in audit.surfaces if surface.name not in known]):
        say(f"{', '.join(added)} is a new surface beside {', '.join(known)}. To replace one, put its NAME= in front.")


def given_audit(arguments: Arguments) -> Audit:
    audit = check(*given_sources(arguments), **given_options(arguments))
    note_added(audit.settings.surfaces, audit)
    for surface in audit.surfaces:
        if surface.error:
            which = "last pull" if surface.name in audit.settings.surfaces else "pull"
            say(f"{surface.name}: the {which} failed. {surface.error}")
    return audit
