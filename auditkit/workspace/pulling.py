"""Pulling sources into an audit folder."""

from collections.abc import Sequence
from pathlib import Path

from auditkit.collect.documents import read_docs
from auditkit.collect.files import locate
from auditkit.collect.sources import fetch, require_one
from auditkit.model.data import AuditError, Json
from auditkit.model.settings import Source
from auditkit.reading.index import tools_by_name
from auditkit.workspace.folder import Folder
from auditkit.workspace.history import moment


def _portable(message: str) -> str:
    """A message without this machine's folders, since the audit is shared."""
    for folder, name in ((locate("."), "."), (Path.home(), "~")):
        message = message.replace(str(folder), name) if len(folder.parts) > 1 else message
    return message


def pull_into(folder: Folder, given: Sequence[Source], auditor: str, quiet: bool, **chosen: Json) -> None:
    """Pull the given sources, or else all that the folder knows. `chosen` are settings for audit.toml."""
    if given and folder.config.is_file():
        folder.settings()  # a fault in it should show before a slow pull
    found = {source.name: fetch(source, quiet) for source in given or folder.sources()}
    errors = {name: str(result) for name, result in found.items() if isinstance(result, AuditError)}
    if given:
        require_one(errors, len(found))  # a mistyped source leaves no trace
    when, first = moment(), not (folder.path / "snapshots").exists()
    folder.remember(given, auditor, **chosen)
    for result in found.values():
        if not isinstance(result, AuditError):
            folder.keep(result, when)
    failures = [failure for failure in folder.read("failures") if failure["surface"] not in found]
    failures += [{"surface": name, "error": _portable(error)} for name, error in errors.items()]
    folder.write("failures", sorted(failures, key=lambda failure: failure["surface"]))
    settings = folder.settings()
    tools = tools_by_name(folder.surfaces(settings, folder.evidence()) if settings.docs else [])
    folder.keep_docs(read_docs(settings.docs, folder.path, tools), when, first)
    require_one(errors, len(found))
