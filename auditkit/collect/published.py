"""The published code of a package, unpacked into the cache. None of it is installed, built or run."""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from auditkit.collect.files import cache_folder, slug
from auditkit.collect.progress import tell
from auditkit.model.data import AuditError, digest
from auditkit.model.text import clip, one_line

# Only a name and a version: an address or a folder would have the tool build it.
_FORMS = {
    "npm": re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*(?:@(?:(?P<version>\d+\.\d+\.\d[\w.+-]*)|\w[\w.-]*))?", re.A),
    "pypi": re.compile(r"\w[\w.-]*(?:==(?P<version>\d[\w.+!]*))?", re.A),
}
_SECONDS = 300


def is_published(code: str | Path) -> bool:
    return isinstance(code, str) and code.startswith(("npm:", "pypi:"))


def cached_package(address: str) -> Path:
    """Where it is, if it has been fetched."""
    return cache_folder() / "code" / f"{slug(address)[:80]}-{digest(address)[:8]}"


def _download(registry: str, package: str, folder: str) -> Path:
    if registry == "npm":
        command = [shutil.which("npm") or "npm", "pack", "--ignore-scripts", "--loglevel=error", package]
    else:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
        command += ["--only-binary=:all:", "--ignore-requires-python", package]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_SECONDS
        )
        said = re.sub(r"://\S*@", "://", done.stderr)
    except (OSError, subprocess.TimeoutExpired) as error:
        said = f"It needs {'npm' if registry == 'npm' else 'pip'} ({type(error).__name__})."
    if archive := next(Path(folder).glob("*.tgz" if registry == "npm" else "*.whl"), None):
        return archive
    wheel = "" if registry == "npm" else " Only a wheel is taken, since a source distribution would have to be built."
    raise AuditError(f"Could not get {registry}:{package}. {clip(one_line(said), 200)}{wheel} Give a folder instead.")


def fetch_package(address: str) -> Path:
    """The folder of `npm:NAME[@VERSION]` or `pypi:NAME[==VERSION]`. One exact version is fetched once."""
    registry, _, package = address.partition(":")
    if not (form := _FORMS[registry].fullmatch(package)):
        raise AuditError(f"{address} names no package. Write npm:NAME[@VERSION] or pypi:NAME[==VERSION].")
    target = cached_package(address)
    if form["version"] and target.is_dir():
        return target
    tell(f"Getting the code of {address}. None of it is run.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        archive, unpacked = _download(registry, package, scratch), Path(scratch, "unpacked")
        try:
            if registry == "npm":
                shutil.unpack_archive(archive, unpacked, "gztar", filter="data")
                unpacked = next(unpacked.iterdir())
            else:
                shutil.unpack_archive(archive, unpacked, "zip")
            shutil.rmtree(target, ignore_errors=True)
            unpacked.rename(target)
        except (OSError, StopIteration, tarfile.TarError, zipfile.BadZipFile) as error:
            raise AuditError(f"Could not unpack {address}: {error}") from None
    return target


def package_run_by(argv: Sequence[str]) -> str:
    """The package that an `npx` or `uvx` command starts, as an address for `--code`."""
    runner = Path(argv[0]).stem if argv else ""
    registry = {"npx": "npm", "bunx": "npm", "uvx": "pypi"}.get(runner)
    rest = [part for word in argv[1:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
    while rest and rest[0] in ("-y", "--yes", "-q", "--quiet", "--from", "--package"):
        rest.pop(0)
    if not registry or not rest:
        return ""
    package = rest[0].removesuffix("@latest")
    package = re.sub(r"\[.*\]", "", package).replace("@", "==") if registry == "pypi" else package
    return f"{registry}:{package}" if _FORMS[registry].fullmatch(package) else ""
