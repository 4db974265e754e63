"""Writing an output file, and refusing to where that would replace an input or another file of the user's."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from auditkit.collect.fetching import live_server
from auditkit.collect.files import matching, write_text
from auditkit.collect.secrets import variables
from auditkit.model.data import AuditError
from auditkit.model.settings import Source
from auditkit.workspace.folder import STORED_PARTS, Folder

# No output of ours is a program or a setting.
_NEVER_OURS = re.compile(r".*\.(py|ipynb|[cm]?[jt]sx?|go|rs|java|kt|cs|rb|php|sh|toml|ya?ml)|\.(env|git).*")
_PATCH_OR_ITS_LETTER = re.compile(rb'--- "?a/|# Correct the definitions? of |# Mark failed tool calls')


def _named_by(source: Source) -> Iterator[Path]:
    """Its list or config, and the files that its command names."""
    if source.path:
        yield Path(source.path)
    if live := live_server(source):
        named = [part for word in live.argv for part in (word, word.partition("=")[2])] + [*live.env.values()]
        named += [name.removeprefix("file:") for name in variables(live) if name.startswith("file:")]
        yield from filter(os.path.isfile, (Path(live.cwd, name) for name in named))


def _files(inputs: Iterable[Source | Path]) -> Iterator[Path]:
    """Each input, and all that an audit folder among them names."""
    for path in (p for given in inputs for p in (_named_by(given) if isinstance(given, Source) else matching(given))):
        yield path
        if (folder := Folder(path)).config.is_file():
            settings = folder.settings()
            for name in filter(None, (*settings.docs, settings.code)):
                yield from matching(path / Path(name).expanduser())
            for source in folder.sources():
                yield from _named_by(source)


def _opening(text: str) -> list[str]:
    """What outputs of one kind have in common: the first key of JSON, or two words of the title or the first line."""
    words = re.findall(r"\w+", re.sub(r"(?s)^(#[^:\n]*):.*", r"\1", text[:200]))
    return words[: 1 if text.startswith("{") else 2]


def _is_an_earlier_output(path: Path, text: str) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return _opening(file.read(200)) in ([], _opening(text)) or path.suffix == ".patch"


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


def remove_stale_patch(target: Path) -> bool:
    """A patch or a pull request of an earlier fix could be sent in error. Any other file stays."""
    is_ours = target.is_file() and not target.is_symlink() and bool(_PATCH_OR_ITS_LETTER.match(target.read_bytes()))
    if is_ours:
        target.unlink()
    return is_ours
