"""Finding the file and line of each tool, and keeping them in the audit folder."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from auditkit.collect.files import locate, project_root, read_text, relative
from auditkit.collect.progress import tell
from auditkit.model.data import AuditError
from auditkit.model.places import Places
from auditkit.model.surface import Surface
from auditkit.workspace.folder import Folder


def code_folder(given: str | Path) -> Path:
    if not (path := locate(given)).is_dir():
        raise AuditError(f"{given} is not a folder. Name the folder that holds the server's source code.")
    return path


def stored_code(folder: Folder) -> Path | None:
    code = folder.settings().code
    return (folder.path / Path(code).expanduser()).resolve() if code else None


def in_code(surface: Surface, code: Path, start: Path) -> Places:
    from auditkit.code import find_places

    found = find_places(code, surface.snapshot.tools)
    tools = {name: {at: f"{file}:{line}" for at, (file, line) in places.items()} for name, places in found.items()}
    return Places(surface=surface.name, in_code=True, root=relative(code, start), tools=tools)


def in_list(surface: str, path: Path, start: Path) -> Places:
    from auditkit.code import lines_in_list

    tools = {}
    with suppress(AuditError):  # a folder of tool files has no lines
        for name, lines in lines_in_list(read_text(path)).items():
            kept = (at for at in lines if at.count("/") < 2 or at.rpartition("/")[0].endswith("/properties"))
            tools[name] = {at: f"{path.name}:{lines[at]}" for at in kept if not at or lines[at] != lines[""]}
    return Places(surface=surface, in_code=False, root=relative(path.parent, start), tools=tools)


def keep_places(folder: Folder, changed: Collection[str]) -> None:
    """Search the code again, and each saved list that gave a new snapshot. An idle pull writes nothing."""
    code, stored = stored_code(folder), folder.read("places")
    if code and not code.is_dir():
        tell(f"The code folder {code} is not there, so new findings get no file and line from it.")
        code = None
    places = {entry.get("surface"): entry for entry in stored}
    for source in folder.sources():
        if source.name in changed:
            places.pop(source.name, None)
            if source.path and not source.server and not code:
                places[source.name] = in_list(source.name, Path(source.path), folder.path)
    if code:
        places |= {s.name: in_code(s, code, folder.path) for s in folder.surfaces(folder.settings(), folder.evidence())}
    if (entries := [entry for entry in places.values() if entry.get("tools")]) != stored:
        folder.write("places", entries)


def stored_places(folder: Folder, surfaces: Sequence[str]) -> list[Places]:
    """With each root as seen from the project, which is where a code host looks for the files."""
    entries = folder.read("places")
    if not all(entry.keys() >= Places.__required_keys__ and isinstance(entry["tools"], dict) for entry in entries):
        raise AuditError(f"{folder.path / 'evidence/places.json'} is damaged. Delete it, and pull again.")
    return [
        entry | {"root": relative((folder.path / entry["root"]).resolve(), project_root())}
        for entry in entries
        if entry["surface"] in surfaces
    ]
