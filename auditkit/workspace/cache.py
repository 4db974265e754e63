"""What the rules found, kept in the user's cache folder. A damaged or unwritable cache is only slower."""

import hashlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import jsonschema_rs
import orjson
import Stemmer

from auditkit.audit.engine import Checked, check_surfaces
from auditkit.collect.files import cache_folder, write_text
from auditkit.model.data import AuditError, as_sent, compact
from auditkit.reading.index import SurfaceIndex

_MOST_BYTES = 500_000_000


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@cache
def _our_code() -> str:
    package = Path(__file__).parent.parent
    files = sorted(path for path in package.glob("*/*") if path.suffix in (".py", ".toml"))
    libraries = [sys.version, Stemmer.version(), str(Path(jsonschema_rs.__file__).stat().st_mtime_ns)]
    return _hash("\0".join([*libraries, *(path.read_text(encoding="utf-8") for path in files)]))


def _key(surfaces: Sequence[SurfaceIndex]) -> str:
    settings = replace(surfaces[0].settings, name="", auditor="", surfaces={})
    lists = [(surface.error, vars(surface.snapshot)) for surface in surfaces]
    return _hash(_our_code() + repr(settings) + as_sent([vars(surfaces[0].evidence), lists]))


@cache
def _make_room(folder: Path) -> None:
    """Once in a process, drop the oldest results that are over the limit."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    size = 0
    for path in sorted(folder.glob("result-*.json"), key=os.path.getmtime, reverse=True):
        size += path.stat().st_size
        if size > _MOST_BYTES:
            path.unlink()


def check_once(surfaces: Sequence[SurfaceIndex]) -> Checked:
    folder = cache_folder()
    path = folder / f"result-{_key(surfaces)[:32]}.json"
    with suppress(OSError, ValueError):
        first, _, rest = path.read_text(encoding="utf-8").partition("\n")
        if first == f'["{_hash(rest)}",':
            return Checked.from_json(orjson.loads(rest[:-1]))
    checked = check_surfaces(surfaces)
    with suppress(OSError, AuditError):
        _make_room(folder)
        rest = compact(checked.to_json()) + "]"
        write_text(path, f'["{_hash(rest)}",\n{rest}')  # with a checksum, since damage can leave valid JSON
    return checked
