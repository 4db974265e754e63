"""What each command does. One that returns a number gives it as the exit status."""

import argparse
import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from urllib.parse import urlsplit

from auditkit.analysis import routing
from auditkit.audit.audit import Audit
from auditkit.collect.documents import document_paths
from auditkit.collect.embeddings import embedder
from auditkit.collect.files import locate, parse_json, project_root, read_json, read_text, relative
from auditkit.collect.models import Endpoint
from auditkit.collect.routing_prompts import prompts_for
from auditkit.collect.sources import as_source, list_servers, split_name
from auditkit.export import sarif, tables
from auditkit.model.data import AuditError, Json, compact, pretty
from auditkit.model.finding import Finding
from auditkit.model.settings import Source
from auditkit.model.text import aligned, counted, escaped_in_json, one_line
from auditkit.spec.choices import choices_text
from auditkit.workspace import share
from auditkit.workspace.choosing import choose
from auditkit.workspace.compare import diff
from auditkit.workspace.fixing import Fix
from auditkit.workspace.folder import Folder
from auditkit.workspace.guard import write_output
from auditkit.workspace.loading import assemble, check, load, pick_surface
from auditkit.workspace.workspace import Workspace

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


def _pairs(given: Sequence[str], separator: str, form: str) -> dict[str, str]:
    split = [text.partition(separator) for text in given]
    if separator == ":" and not all(found for _, found, _ in split):
        raise AuditError(f"A header has the form {form!r}.")
    return {key.strip(): value.strip() if found else f"${{{key}}}" for key, found, value in split}


def _oauth(arguments: Arguments) -> dict[str, str]:
    client = {key: value for key in ("client_id", "client_secret", "issuer") if (value := getattr(arguments, key))}
    return {"flow": "browser"} | client if arguments.oauth or client else {}


def given_sources(arguments: Arguments, required: bool = True) -> list[Source]:
    commands = [Source(name=name, command=command) for name, command in map(split_name, arguments.stdio)]
    sources = [as_source(source) for source in (*arguments.sources, *commands)]
    if required and not sources:
        raise AuditError("Give a source: a file, an audit folder, an address, or --stdio COMMAND.")
    headers, env = _pairs(arguments.header, ":", "Name: value"), _pairs(arguments.env, "=", "NAME=value")
    oauth = _oauth(arguments)
    if headers and len(hosts := {urlsplit(s.url).netloc.rpartition("@")[2] for s in sources if s.url}) > 1:
        raise AuditError(f"--header would go to {len(hosts)} servers. Pull them one at a time into one audit folder.")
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
    options = {"servers": arguments.server, "docs": arguments.docs, "clients": clients, "protocol": arguments.protocol}
    return options | {"code": vars(arguments).get("code", "")}


def _note_added(known: Collection[str], audit: Audit) -> None:
    """A forgotten NAME= turns a new version into a second surface."""
    if known and (added := [surface.name for surface in audit.surfaces if surface.name not in known]):
        say(f"{', '.join(added)} is a new surface beside {', '.join(known)}. To replace one, put its NAME= in front.")


def given_audit(arguments: Arguments) -> Audit:
    audit = check(*given_sources(arguments), **_options(arguments))
    _note_added(audit.settings.surfaces, audit)
    for surface in audit.surfaces:
        if surface.error:
            say(
                f"{surface.name}: the {'last ' * (surface.name in audit.settings.surfaces)}pull failed. {surface.error}"
            )
    return audit


def _sarif(audit: Audit, findings: Sequence[Finding], arguments: Arguments) -> str:
    paths = (locate(split_name(source)[1]) for source in arguments.sources)
    given, root = next(filter(os.path.exists, paths), locate("README.md")), project_root()
    documents = document_paths(arguments.docs, root)
    with suppress(AuditError):  # the audit folder keeps the claims of a document that is gone
        documents += document_paths(audit.settings.docs, given)
    for note in sarif.left_out(findings):
        say(note)
    artifact = relative(given / "audit.toml" if given.is_dir() else given, root)
    return as_json(sarif.to_sarif(audit, findings, artifact, [relative(path, root) for path in documents]))


def run_check(arguments: Arguments) -> int:
    audit = given_audit(arguments)
    findings = [f for f in audit.all if not arguments.new_only or f.change != "unchanged"]
    if arguments.new_only and not audit.baseline:
        say("There is no earlier snapshot to compare with, so every finding is new.")
    if arguments.format in ("json", "csv") and (arguments.code or audit.settings.code):
        findings = [finding._replace(location=audit.location(finding).text) for finding in findings]
    if arguments.format == "markdown":
        from auditkit.workspace.outputs import report

        text: str | Iterator[str] = report(audit)
    elif arguments.format == "sarif":
        text = _sarif(audit, findings, arguments)
    elif arguments.format == "json":
        text = tables.to_json(audit, findings)
    else:
        text = tables.findings_csv(findings) if arguments.format == "csv" else tables.to_terminal(audit, findings)
    emit(text, arguments)
    if not arguments.fail_on:
        return 0
    if any(surface.error for surface in audit.surfaces):
        return 2
    tripped = sum(finding.is_open and finding.severity <= arguments.fail_on for finding in findings)
    if not tripped and (cut := [s.name for s in audit.surfaces if s.snapshot.cut_short]):
        raise AuditError(f"The gate cannot pass: the list of {', '.join(cut)} was cut short, so tools may be unseen.")
    what = counted(tripped, "new finding" if arguments.new_only else "finding")
    say(f"The gate {'trips' if tripped else 'passes'}: {what} of {arguments.fail_on} or worse.")
    return 1 if tripped else 0


def run_pull(arguments: Arguments) -> None:
    sources = given_sources(arguments, required=False)
    if not sources and (arguments.header or arguments.env or _oauth(arguments) or arguments.timeout):
        raise AuditError(
            "--header, --env, --oauth and --timeout go with a source. For a known surface, edit audit.toml."
        )
    folder = Folder(locate(arguments.folder))
    before = folder.settings().surfaces if folder.config.is_file() else {}
    audit = Workspace(arguments.folder).pull(*sources, **_options(arguments), trust=arguments.trust).audit
    _note_added(before, audit)
    for name in (name for name, source in before.items() if source != audit.settings.surfaces[name]):
        say(f"The source of {name} was replaced. Its earlier snapshots are kept.")
    for note in audit.caveats:
        say(note)
    print(
        aligned([(f"{s.name}:", counted(len(s.tools), "tool")) for s in audit.surfaces if s.reached]) + audit.headline
    )


def run_remove(arguments: Arguments) -> None:
    Workspace(arguments.folder).remove_surface(arguments.surface)
    say(f"Removed {arguments.surface}. Its snapshots stay in the folder.")


def run_annotate(arguments: Arguments) -> None:
    said = {key: getattr(arguments, key) for key in ("severity", "status", "note")}
    say(f"Saved, on {counted(Workspace(arguments.folder).decide(arguments.findings, **said), 'finding')}.")


def run_effect(arguments: Arguments) -> None:
    Workspace(arguments.folder).set_effect(arguments.tools, arguments.effect)
    say(f"Saved, on {counted(len(set(arguments.tools)), 'tool')}.")


def run_replace(arguments: Arguments) -> None:
    tools = Workspace(arguments.folder).replace_words(arguments.old, arguments.new)
    say(f"Saved. The fix changes {counted(len(tools), 'tool')} for it.")


def run_report(arguments: Arguments) -> None:
    from auditkit.workspace.outputs import report

    emit(report(arguments.folder, summary=arguments.summary), arguments)


def run_directories(arguments: Arguments) -> None:
    from auditkit.workspace.outputs import show

    emit(show(given_audit(arguments), "directories"), arguments)


def run_inventory(arguments: Arguments) -> None:
    from auditkit.workspace.outputs import show

    audit = given_audit(arguments)
    found = audit.facts.inventory
    rows = [
        (
            name,
            *("yes" if surface in having else "-" for surface in found.surfaces),
            ", ".join(found.differences.get(name, [])),
        )
        for name, having in found.offered.items()
    ]
    listed = aligned([("TOOL", *found.surfaces, "DIFFERS IN"), *rows])
    emit(as_json(asdict(found)) if arguments.format == "json" else f"{listed}\n{show(audit, 'inventory')}", arguments)


def run_manifest(arguments: Arguments) -> int:
    from auditkit.export import manifest

    made = manifest.manifest(given_audit(arguments))
    text = manifest.reference(made) if arguments.format == "markdown" else as_json(made)
    if not arguments.check:
        emit(text, arguments)
        return 0
    if not arguments.output:
        raise AuditError("--check needs the committed file: add -o FILE.")
    path = locate(arguments.output)
    if arguments.format == "json":
        stale = manifest.mismatches(read_json(path), made)
    else:
        stale = [] if read_text(path) == text else ["the text differs"]
    print(*map(one_line, stale), f"{arguments.output} {'no longer matches' if stale else 'matches'}.", sep="\n")
    return 1 if stale else 0


def run_diff(arguments: Arguments) -> None:
    sources = given_sources(arguments)
    if len(sources) != 2:
        raise AuditError("Give two sources: the old one, then the new one.")
    found = diff(
        *(replace(s, server=arguments.server[0]) if arguments.server else s for s in sources), surface=arguments.surface
    )
    rows = [[cell.replace("`", "") for cell in row] for row in found.rows()]
    emit(
        as_json(found.to_json()) if arguments.format == "json" else aligned(rows) + found.summary + "\n",
        arguments,
    )


def run_probe(arguments: Arguments) -> None:
    workspace = Workspace(arguments.folder)
    if not arguments.tool:
        plan = [(call["tool"], compact(call["arguments"])) for call in workspace.probe_plan(arguments.surface)]
        print(aligned([("SAFE TO CALL", "WITH --args"), *plan]) + "Nothing was called. Name a tool to call it.")
        return
    sent = None if arguments.args is None else parse_json(arguments.args, "--args")
    options = {key: getattr(arguments, key) for key in ("allow_writes", "surface", "timeout", "trust")}
    for record in workspace.probe(arguments.tool, sent, **options):
        said = "" if record["outcome"] == "ok" else f": {record['text'][:300]}"
        print(
            one_line(
                f"{record['tool']}: {record['outcome']} in {record['ms']} ms, "
                f"{record['tokens']:,} tokens{'' if record['tokens_exact'] else ' (estimated)'}{said}"
            )
        )


def run_route(arguments: Arguments) -> None:
    if not arguments.prompts and (arguments.endpoint or arguments.model):
        raise AuditError("A model needs prompts: add --prompts FILE. Without --endpoint, this writes a starter file.")
    if not arguments.prompts:
        from auditkit.workspace.outputs import starter_prompts

        if arguments.output and locate(arguments.output).exists():
            raise AuditError(f"{arguments.output} exists, and a starter file would replace your prompts. Name another.")
        return emit(starter_prompts(given_audit(arguments)), arguments)
    model = {"endpoint": arguments.endpoint, "model": arguments.model, "key_variable": arguments.key_env}
    asked = Endpoint(*model.values()) if any(model.values()) else None
    surfaces, folder, _ = load(given_sources(arguments), arguments.server)
    if folder and len(arguments.sources + arguments.stdio) == 1:
        run = Workspace(folder.path).route(
            arguments.prompts, surface=arguments.surface, ranker=arguments.ranker, **model
        )
    else:
        surface = pick_surface(surfaces, arguments.surface)
        prompts = prompts_for(surface, surfaces, locate(arguments.prompts))
        run = routing.route(surface, prompts, embedder(arguments.ranker))
        if asked:
            run["choices"] = choose(
                None, surface, prompts, asked, Fix(assemble(surfaces, folder, []), surface.name).tools
            )
    table = tables.routing_table(run) + (f"\n{choices_text(run['choices'])}" if asked else "")
    return emit(as_json(run) if arguments.format == "json" else table, arguments)


def run_servers(arguments: Arguments) -> None:
    if not (listed := list_servers(arguments.config)):
        raise AuditError(f"{arguments.config} names no server.")
    print(aligned(list(listed.items())), end="")


def run_binder(arguments: Arguments) -> None:
    print(share.binder_link(arguments.folder))
    say(share.BINDER_NOTE)


def run_lab(arguments: Arguments) -> int:
    root = locate(arguments.folder)
    if made := share.lay_out(root):
        say(f"Laid out {counted(len(made), 'file')} in {root}.")
    if arguments.no_start:
        return 0
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={root}",
        "--MappingKernelManager.transport_encryption=auto",
        f"--LabApp.default_url=/lab/tree/{share.FIRST_NOTEBOOK}",
    ]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command += [*arguments.jupyter, "--allow-root"] if is_root else arguments.jupyter
    if os.name == "posix":
        os.execv(sys.executable, command)
    return subprocess.call(command)
