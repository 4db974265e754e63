"""Getting an audit to other people: the starter project, a Binder link, and the folder as one file."""

import io
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from urllib.parse import quote

from auditkit.collect.files import locate, read_text, write_json
from auditkit.model.data import AuditError, Object
from auditkit.workspace.folder import MERGED, Folder, is_ours

FIRST_NOTEBOOK = "notebooks/01_audit.ipynb"
BINDER_NOTE = "It works once the audit, with its workbench.ipynb, is committed and pushed to a public repository."
_STORED = ("snapshots/*/*.json", "evidence/**/*.json", "review/*.jsonl")
_HOSTS = {"github.com": "gh", "gitlab.com": "gl"}
# A link can name only a file, so the audit gets a notebook that opens the folder it lies in.
_CELL: Object = {"cell_type": "code", "id": "open", "metadata": {}, "execution_count": None, "outputs": []}
_OPENER = {
    "cells": [_CELL | {"source": 'import auditkit\n\nauditkit.workbench(".")'}],
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
    "nbformat": 4,
    "nbformat_minor": 5,
}


def lay_out(target: Path) -> list[Path]:
    """Copy the notebooks and the demo audit to a folder. What is already there stays as it is."""
    package = Path(__file__).parent.parent
    starter = package / "starter" if (package / "starter").is_dir() else package.parent
    # Files of our demo must not be mixed into an audit that somebody keeps under the same name.
    parts = ["notebooks"] if (target / "data/demo").exists() else ["notebooks", "data/demo"]
    made = []
    for path in sorted(path for part in parts for path in (starter / part).rglob("*")):
        copy = target / path.relative_to(starter)
        if path.is_file() and not os.path.lexists(copy) and ".ipynb_checkpoints" not in path.parts:
            copy.parent.mkdir(parents=True, exist_ok=True)
            made.append(Path(shutil.copyfile(path, copy)))
    return made


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True, text=True, check=False)
    except OSError:
        raise AuditError("git is not on PATH. Install it.") from None
    return done.stdout.strip() if done.returncode == 0 else ""


def _builds(root: Path) -> bool:
    """Whether the repository tells Binder what to install. Binder looks in only one of three folders."""
    folder = next((root / name for name in ("binder", ".binder") if (root / name).is_dir()), root)
    others = [path for name in ("requirements.txt", "Dockerfile", "postBuild") if (path := folder / name).is_file()]
    return (folder / "environment.yml").is_file() or any("auditkit" in read_text(path) for path in others)


def binder_link(folder: str | Path) -> str:
    """A link that opens the workbench on this audit on Binder. The audit must be pushed to a public repository."""
    path = locate(folder).resolve()
    Folder(path).settings()
    root, remotes = _git(path, "rev-parse", "--show-toplevel"), _git(path, "remote").split()
    if not root or not remotes:
        raise AuditError("The audit is not in a git repository with a remote. Push it to a public one first.")
    remote = _git(path, "remote", "get-url", "origin" if "origin" in remotes else remotes[0])
    address = re.fullmatch(r"(?:\w+://)?(?:[^/]*@)?([\w-]+(?:\.[\w-]+)+)(?::\d+)?[:/](.+?)(?:\.git)?/?", remote)
    if not address:
        raise AuditError("The remote is not on a public host, so Binder cannot reach it.")
    host, project = address.groups()
    kind = _HOSTS.get(host, "git")
    where = project if kind == "gh" else quote(project if kind == "gl" else f"https://{host}/{project}", safe="")
    if not _builds(Path(root)):
        raise AuditError(
            f"{root} has no environment.yml, so Binder would not install auditkit. "
            "Keep the audit in a clone of auditkit, or add an environment.yml that installs it."
        )
    branch = quote(_git(path, "branch", "--show-current") or "HEAD", safe="")
    notebook = (path / "workbench.ipynb").relative_to(Path(root).resolve()).as_posix()
    if not (path / "workbench.ipynb").exists():
        write_json(Folder(path).own(path / "workbench.ipynb"), _OPENER)
    opens = quote(f"lab/tree/{quote(notebook)}")
    return f"https://mybinder.org/v2/{kind}/{where}/{branch}?urlpath={opens}"


def zipped(folder: Path) -> bytes:
    """What the audit consists of, and nothing else that lies in its folder."""
    stored = [path for pattern in _STORED for path in sorted(folder.glob(pattern)) if path.is_file() and is_ours(path)]
    lists = (folder / source.path for source in Folder(folder).settings().surfaces.values() if not source.server)
    uploads = [path for path in lists if path.is_relative_to(folder / "uploads") and path.is_file()]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(f"{folder.name}/.gitattributes", f"{MERGED}\n")
        for path in dict.fromkeys([folder / "audit.toml", *stored, *uploads]):
            if path.resolve() == folder.resolve() / path.relative_to(folder):  # no link leads elsewhere
                archive.write(path, path.relative_to(folder.parent))
    return buffer.getvalue()
