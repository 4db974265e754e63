"""What each command does. One that returns a number gives it as the exit status."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from auditkit.audit.audit import Audit
from auditkit.cli.arguments import (
    Arguments,
    as_json,
    emit,
    given_audit,
    given_oauth,
    given_options,
    given_sources,
    note_added,
    say,
)
from auditkit.collect.documents import document_paths
from auditkit.collect.files import decode, locate, parse_json, project_root, read_json, read_text, relative
from auditkit.collect.models import Endpoint
from auditkit.collect.sources import list_servers, split_name
from auditkit.export import manifest, sarif, tables
from auditkit.export.brief import briefs, cost_notice
from auditkit.model.data import AuditError, compact
from auditkit.model.finding import Finding
from auditkit.model.text import aligned, counted, one_line
from auditkit.spec.choices import choices_text
from auditkit.workspace import share
from auditkit.workspace.answers import Receipt
from auditkit.workspace.compare import diff
from auditkit.workspace.fixing import Fix
from auditkit.workspace.folder import Folder
from auditkit.workspace.model_choices import route
from auditkit.workspace.outputs import report, show, starter_prompts
from auditkit.workspace.places import code_folder, lines_for_reader, stored_code
from auditkit.workspace.safe_output import remove_stale_patch
from auditkit.workspace.workspace import Workspace


def _folders(arguments: Arguments) -> list[Folder]:
    return [folder for source in arguments.sources if (folder := Folder(locate(source))).config.is_file()]


def _sole_folder(arguments: Arguments) -> Folder | None:
    """The audit folder, if the command is about it alone. Only then does it keep what the command finds."""
    return next(iter(_folders(arguments)), None) if len(arguments.sources + arguments.stdio) == 1 else None


def _code(arguments: Arguments) -> Path | None:
    return code_folder(arguments.code) if arguments.code else next(map(stored_code, _folders(arguments)), None)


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
    if not sources and (arguments.header or arguments.env or given_oauth(arguments) or arguments.timeout):
        raise AuditError(
            "--header, --env, --oauth and --timeout go with a source. For a known surface, edit audit.toml."
        )
    folder = Folder(locate(arguments.folder))
    before = folder.settings().surfaces if folder.config.is_file() else {}
    audit = Workspace(arguments.folder).pull(*sources, **given_options(arguments), trust=arguments.trust).audit
    note_added(before, audit)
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
    emit(report(arguments.folder, summary=arguments.summary), arguments)


def run_directories(arguments: Arguments) -> None:
    emit(show(given_audit(arguments), "directories"), arguments)


def run_inventory(arguments: Arguments) -> None:
    audit = given_audit(arguments)
    found = audit.facts.inventory
    rows = []
    for name, having in found.offered.items():
        marks = ("yes" if surface in having else "-" for surface in found.surfaces)
        rows.append((name, *marks, ", ".join(found.differences.get(name, []))))
    listed = aligned([("TOOL", *found.surfaces, "DIFFERS IN"), *rows])
    emit(as_json(asdict(found)) if arguments.format == "json" else f"{listed}\n{show(audit, 'inventory')}", arguments)


def run_manifest(arguments: Arguments) -> int:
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
    emit(as_json(found.to_json()) if arguments.format == "json" else f"{aligned(rows)}{found.summary}\n", arguments)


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
        tokens = f"{record['tokens']:,} tokens{'' if record['tokens_exact'] else ' (estimated)'}"
        print(one_line(f"{record['tool']}: {record['outcome']} in {record['ms']} ms, {tokens}{said}"))


def run_route(arguments: Arguments) -> None:
    if not arguments.prompts and (arguments.endpoint or arguments.model):
        raise AuditError("A model needs prompts: add --prompts FILE. Without --endpoint, this writes a starter file.")
    if not arguments.prompts:
        if arguments.output and locate(arguments.output).exists():
            raise AuditError(f"{arguments.output} exists, and a starter file would replace your prompts. Name another.")
        return emit(starter_prompts(given_audit(arguments)), arguments)
    model = arguments.endpoint, arguments.model, arguments.key_env
    asked = Endpoint(*model) if any(model) else None
    audit, prompts = given_audit(arguments), locate(arguments.prompts)
    run = route(audit, _sole_folder(arguments), prompts, arguments.surface, arguments.ranker, asked)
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


def run_brief(arguments: Arguments) -> None:
    audit = given_audit(arguments)
    code = lines_for_reader(_code(arguments), audit.surfaces) if arguments.with_code else None
    parts = briefs(audit, arguments.context, arguments.all, code)
    say(cost_notice(parts) if parts else f"{cost_notice(parts)} Add --all to have them read again.")
    if not parts:
        return
    if not 0 <= arguments.part <= len(parts):
        raise AuditError(f"The brief has {counted(len(parts), 'part')}, so there is no part {arguments.part}.")
    if arguments.part or len(parts) == 1 or not arguments.output:
        if len(parts) > 1:
            say(f"This is part {arguments.part or 1}. Get another with --part N, or each in a file with -o FILE.")
        emit(parts[max(arguments.part - 1, 0)].text, arguments)
        return
    target = Path(arguments.output)
    for number, part in enumerate(parts, 1):
        arguments.output = str(target.with_stem(f"{target.stem}-{number}"))
        emit(part.text, arguments)
        say(f"Part {number} is in {arguments.output}: {part.tokens:,} tokens.")


def _show(receipt: Receipt) -> None:
    print("\n".join(map(one_line, str(receipt).splitlines())))


def run_propose(arguments: Arguments) -> None:
    text = decode(sys.stdin.buffer.read()) if arguments.answer == "-" else read_text(locate(arguments.answer))
    _show(Workspace(arguments.folder).propose(text, reader=arguments.reader))


def run_read(arguments: Arguments) -> None:
    reader = {key: getattr(arguments, key) for key in ("command", "endpoint", "model", "context", "with_code")}
    _show(Workspace(arguments.folder).read(**reader, key_variable=arguments.key_env, everything=arguments.all))


def run_fix(arguments: Arguments) -> None:
    if (folder := _sole_folder(arguments)) and not (arguments.docs or arguments.clients or arguments.protocol):
        fix = Workspace(folder.path).fix(surface=arguments.surface, code=arguments.code)
    else:
        fix = Fix(given_audit(arguments), arguments.surface, _code(arguments))
    if arguments.format == "json":
        emit(as_json(fix.to_json()), arguments)
    elif arguments.format != "patch":
        emit(fix.pull_request if arguments.format == "pr" else fix.markdown, arguments)
    else:
        _emit_patch(fix, arguments)


def _emit_patch(fix: Fix, arguments: Arguments) -> None:
    for line in fix.unplaced + fix.notes:
        say(line)
    if not fix.patch:
        cause = "no edit could be made in the code" if fix.unplaced else "there is no edit to make"
        say(f"The patch is empty, so nothing was written: {cause}.")
        if arguments.output and remove_stale_patch(locate(arguments.output)):
            say(f"{arguments.output} held the patch of an earlier fix, and was removed.")
    elif arguments.output:
        emit(fix.patch, arguments)
    else:
        sys.stdout.buffer.write(fix.patch.encode())  # with each file's own line ends
