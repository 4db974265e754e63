"""Writing an output without harm to the user's files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from auditkit.collect.files import write_text
from auditkit.collect.secrets import variables
from auditkit.collect.sources import resolve
from auditkit.model.data import AuditError
from auditkit.model.settings import Source
from auditkit.workspace.folder import STORED_PARTS, Folder

# No output of ours is a program or a setting.
_NEVER_OURS = re.compile(r".*\.(py|ipynb|[cm]?[jt]sx?|go|rs|java|kt|cs|rb|php|sh|toml|ya?ml)|\.(env|git).*")


def _named_by(source: Source) -> Iterator[Path]:
    if source.path:
        yield from _files([Path(source.path)])
    with suppress(AuditError):
        if (source.server or not source.path) and isinstance(live := resolve(source), Source):
            named = [part for word in live.argv for part in (word, word.partition("=")[2])] + [*live.env.values()]
            named += [name.removeprefix("file:") for name in variables(live) if name.startswith("file:")]
            yield from (path for name in named if os.path.isfile(path := Path(live.cwd, name)))  # noqa: PTH113  (any text)


def _files(inputs: Iterable[Source | Path]) -> Iterator[Path]:
    """Each input, and what an audit folder or a command among them names."""
    for given in inputs:
        if isinstance(given, Source):
            yield from _named_by(given)
        elif (folder := Folder(given)).config.is_file():
            settings = folder.settings()
            named = [folder.path / Path(name).expanduser() for name in (*settings.docs, settings.code) if name]
            yield from (path for pattern in named for path in _matches(pattern))
            yield from _files(source for source in folder.sources() if not (source.path and Path(source.path).is_dir()))
            yield from (Path(source.path) for source in folder.sources() if source.path)
            yield folder.path
        else:
            yield from _matches(given)


def _matches(pattern: Path) -> list[Path]:
    return [pattern] if pattern.exists() else [*Path(pattern.anchor).glob(str(pattern.relative_to(pattern.anchor)))]


def _is_an_earlier_output(path: Path, text: str) -> bool:
    """Outputs of one kind open with the same title, or the same two words."""
    with path.open(encoding="utf-8", errors="replace") as file:
        old, new = (
            re.findall(r"\w+", re.sub(r"(?s)^(#[^:\n]*):.*", r"\1", start))[:2]
            for start in (file.read(200), text[:200])
        )
    return old in ([], new) or path.suffix in (".patch", ".sarif")


def _objection(target: Path, text: str, inputs: Iterable[Source | Path], we_named_it: bool) -> str:
    real = Path(os.path.realpath(target))  # a write follows a link
    if any(
        real.is_relative_to(up / part) and (up / "audit.toml").is_file() for up in real.parents for part in STORED_PARTS
    ):
        return "is an input of an audit"
    if we_named_it and target.is_symlink():
        return "is a link"
    if not real.is_file():
        return ""
    files = [path.resolve() for path in _files(inputs) if path.exists()]
    if any(map(real.samefile, files)):
        return "is an input of this audit"
    if we_named_it or target.is_symlink() or _NEVER_OURS.fullmatch(real.name) or any(map(real.is_relative_to, files)):
        return "" if _is_an_earlier_output(real, text) else "is no earlier output of this kind"
    return ""


def write_output(target: Path, text: str, inputs: Iterable[Source | Path] = (), we_named_it: bool = False) -> None:
    """Among the inputs, or under a name that the user did not choose, only an earlier output is replaced."""
    if reason := _objection(target, text, inputs, we_named_it):
        mend = "Move it away" if we_named_it else "Name another file"
        raise AuditError(f"{target} {reason}, and was left as it is. {mend}.")
    write_text(target, text)
