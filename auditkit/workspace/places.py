"""Reading a server's code or saved list for the place and the handler of each tool, and keeping what that shows."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from auditkit.code.excerpts import quote_finder
from auditkit.code.lists import lines_in_list
from auditkit.collect.files import locate, project_root, read_text, relative
from auditkit.collect.progress import tell
from auditkit.collect.published import cached_package, fetch_package, is_published
from auditkit.model.data import AuditError
from auditkit.model.evidence import Evidence
from auditkit.model.handler import CodeFacts, Lines
from auditkit.model.places import Place, Places
from auditkit.model.surface import Surface
from auditkit.workspace.folder import Folder, has_keys

if TYPE_CHECKING:
    from auditkit.code.project import Project

_PACKAGE = Path(__file__).resolve().parent.parent


def code_folder(given: str | Path) -> Path:
    """The folder that the user names, or that of the published package, which is fetched."""
    if is_published(given):
        return fetch_package(str(given))
    if not (path := locate(given)).is_dir():
        raise AuditError(f"{given} is not a folder. Name the folder that holds the server's source code.")
    return path


def code_setting(given: str | Path, folder: Path) -> str:
    """How audit.toml names this code. A mistake in it shows now."""
    path = code_folder(given)
    return str(given) if is_published(given) else relative(path, folder)


def stored_code(folder: Folder) -> Path | None:
    """Nothing is fetched: a published package is where the last pull put it."""
    if is_published(code := folder.settings().code):
        return cached_package(code)
    code = code.replace("${auditkit}", str(_PACKAGE))  # for the demo
    return (folder.path / Path(code).expanduser()).resolve() if code else None


def parsed(code: Path) -> "Project":
    """One reading of the code, for both its places and its handlers. The parsers are loaded only now."""
    from auditkit.code.project import Project

    return Project(code)


def in_code(surface: Surface, project: "Project", start: Path) -> Places:
    from auditkit.code.search import find_places

    code, found = project.folder, find_places(project, surface.snapshot.tools)
    tools = {name: {at: str(place) for at, place in places.items()} for name, places in found.items()}
    # Where the cache and our own package are differs from one machine to the next.
    root = "" if code.parent in (cached_package("").parent, _PACKAGE) else relative(code, start)
    return Places(surface=surface.name, in_code=True, root=root, tools=tools)


def read_handlers(project: "Project", surfaces: Sequence[Surface]) -> list[CodeFacts]:
    from auditkit.code.handlers.finder import read_code

    found = [read_code(project, surface) for surface in surfaces if surface.reached]
    for note in dict.fromkeys(note for facts in found for note in facts["notes"]):
        tell(note)
    return found


def lines_for_reader(code: Path | None, surfaces: Sequence[Surface]) -> dict[str, Lines]:
    from auditkit.code.handlers.finder import Handlers

    if not code:
        raise AuditError("The audit has no code to show. Pull it with --code first.")
    return Handlers(parsed(code), [tool for surface in surfaces for tool in surface.tools]).lines()


def _gone_quotes(folder: Folder, code: Path) -> list[str]:
    find = quote_finder(code)
    claims = (claim for answer in folder.read_all("proposals") for claim in answer.get("findings", ()))
    return [claim["quote"] for claim in claims if "place" in claim and not find(claim["place"], claim["quote"])]


def in_list(surface: str, path: Path, start: Path) -> Places:
    tools = {}
    with suppress(AuditError):  # a folder of tool files has no lines
        for name, lines in lines_in_list(read_text(path)).items():
            kept = (at for at in lines if at.count("/") < 2 or at.rpartition("/")[0].endswith("/properties"))
            tools[name] = {at: str(Place(path.name, lines[at])) for at in kept if not at or lines[at] != lines[""]}
    return Places(surface=surface, in_code=False, root=relative(path.parent, start), tools=tools)


def keep_places(folder: Folder, changed: Collection[str], when: str) -> None:
    """Read the code again, and each saved list that gave a new snapshot. An idle pull writes nothing."""
    code, stored = stored_code(folder), folder.read("places")
    if code and not code.is_dir():
        tell(f"The code folder {code} is not there, so a tool list that has changed is audited without its code.")
        folder.write("code", [facts for facts in folder.read("code") if facts.get("surface") not in changed])
        code = None
    places = {entry.get("surface"): entry for entry in stored}
    for source in folder.sources():
        if source.name in changed:
            places.pop(source.name, None)
            if source.path and not source.server and not code:
                places[source.name] = in_list(source.name, Path(source.path), folder.path)
    if code:
        surfaces, project = folder.surfaces(folder.settings(), Evidence()), parsed(code)
        places |= {surface.name: in_code(surface, project, folder.path) for surface in surfaces}
        gone = _gone_quotes(folder, code)
        folder.keep_code([facts | {"gone_quotes": gone} for facts in read_handlers(project, surfaces)], when)
    elif not folder.settings().code:
        folder.write("code", [])
    if (entries := [entry for entry in places.values() if entry.get("tools")]) != stored:
        folder.write("places", entries)


def refresh_published(folder: Folder) -> None:
    """A pull gets the package again, as it does the server. If that fails, the code that was there is read."""
    if is_published(code := folder.settings().code):
        try:
            fetch_package(code)
        except AuditError as error:
            tell(str(error))


def stored_places(folder: Folder, surfaces: Sequence[str]) -> list[Places]:
    """With each root as seen from the project, which is where a code host looks for the files."""
    entries = folder.read("places", has_keys(*Places.__required_keys__, tools=dict))
    return [
        entry | {"root": entry["root"] and relative((folder.path / entry["root"]).resolve(), project_root())}
        for entry in entries
        if entry["surface"] in surfaces
    ]
