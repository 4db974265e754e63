"""The commands of the second reader, and the fix."""

import sys
from pathlib import Path

from auditkit.cli.commands import Arguments, as_json, emit, given_audit, say
from auditkit.collect.files import decode, locate, read_text
from auditkit.export.brief import briefs, told
from auditkit.model.data import AuditError
from auditkit.model.text import counted, one_line
from auditkit.workspace.answers import Receipt
from auditkit.workspace.fixing import Fix
from auditkit.workspace.folder import Folder
from auditkit.workspace.places import code_folder, lines_for_reader, stored_code
from auditkit.workspace.workspace import Workspace


def _folders(arguments: Arguments) -> list[Path]:
    return [path for source in arguments.sources if ((path := locate(source)) / "audit.toml").is_file()]


def _code(arguments: Arguments) -> Path | None:
    stored = (stored_code(Folder(path)) for path in _folders(arguments))
    return code_folder(arguments.code) if arguments.code else next(stored, None)


def run_brief(arguments: Arguments) -> None:
    audit = given_audit(arguments)
    code = lines_for_reader(_code(arguments), audit.surfaces) if arguments.with_code else None
    parts = briefs(audit, arguments.context, arguments.all, code)
    say(told(parts) if parts else f"{told(parts)} Add --all to have them read again.")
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
    folders = _folders(arguments)
    more = arguments.docs or arguments.clients or arguments.protocol
    if folders and len(arguments.sources + arguments.stdio) == 1 and not more:
        fix = Workspace(folders[0]).fix(surface=arguments.surface, code=arguments.code)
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
    elif arguments.output:
        emit(fix.patch, arguments)
    else:
        sys.stdout.buffer.write(fix.patch.encode())  # with each file's own line ends
