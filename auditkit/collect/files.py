"""Files as people save them, read the same way everywhere; and writes that never leave half a file."""

import json
import os
import re
import shutil
import sys
import tomllib
import uuid
from collections.abc import Container
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import rapidjson
from platformdirs import user_cache_path
from turbohtml.detect import Detection, detect

from auditkit.model.data import MAX_BYTES, MAX_DEPTH, AuditError, Json, Object, digest, pretty, too_deep
from auditkit.model.text import numbered

_WESTERN = Detection(tld="uk")  # where a few accents fit several code pages, it is Windows-1252
_NOTE_OR_FENCE = re.compile(r"^(?:#|//|```).*", re.M)
_SLIPS_IN_TOML = {
    "```": "Take out the code fence.",
    "\xa0": "Replace each no-break space by a plain one.",
    "“": "Use straight quotes.",
    "\\": "Write a Windows path in single quotes.",
}
_MOST_ALIASES = 30  # in YAML, where each can multiply the size of a value
_LONE_SURROGATE = re.compile(r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|[c-fC-F](?<!\\u[dD][89abAB]..\\u..))")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def project_root() -> Path:
    """Where a relative path starts: here, or in a notebook the parent of `notebooks/`."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" and "ipykernel" in sys.modules else here


def home_expanded(text: str) -> str:
    return os.path.expanduser(text)  # noqa: PTH111  (a Path would raise on an unknown user, and rewrite other text)


def locate(path: str | Path) -> Path:
    return Path(os.path.normpath(project_root() / home_expanded(str(path))))


def matching(pattern: Path) -> list[Path]:
    """What an absolute path or glob names."""
    anchor = Path(pattern.anchor)
    return [pattern] if pattern.exists() else sorted(anchor.glob(str(pattern.relative_to(anchor))))


def cache_folder() -> Path:
    return Path(os.environ.get("AUDITKIT_CACHE") or user_cache_path("auditkit", appauthor=False))


def relative(path: Path, start: Path) -> str:
    """A path that survives a move of the project, if the two have a folder in common."""
    shared = path.parts[:2] == start.parts[:2]
    return Path(os.path.relpath(path, start) if shared else path).as_posix()


def slug(name: str) -> str:
    """A file name for any text. Names that differ stay different, also where case is ignored."""
    safe = re.sub(r"[^\w.-]+", "-", name.lower()).strip(".-")[:60]
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", safe)
    return safe if safe == name and safe and not reserved else f"{digest(name)[:6]}-{safe}".rstrip("-")


def folder_name(title: str) -> str:
    """A readable name for a new folder: `bobs-notes` for "Bob's notes"."""
    return slug(re.sub(r"[^\w.]+", "-", re.sub("['’]", "", title.lower()))[:60].strip(".-") or "audit")


def free_name(wanted: str, taken: Container[str], joint: str = "-") -> str:
    return next(name for name in numbered(wanted, joint) if name not in taken)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def decode(data: bytes, where: object = "The input") -> str:
    """Bytes in any common encoding, as text with plain line ends."""
    text = data.decode(detect(data, _WESTERN).codec or "utf-8")
    if "\0" in text[:16]:
        raise AuditError(f"{where} is not text, or is UTF-32, or UTF-16 without a byte order mark. Save it as UTF-8.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, most: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > most else file.read(most + 1)
        if max(path.stat().st_size, len(data)) > most:
            raise AuditError(f"{path} is larger than the limit of {most // 1_000_000} MB. Split it.")
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return decode(data, path)


def _in_a_row(text: str) -> list[Json]:
    values, position = [], 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = _DECODER.raw_decode(text, space.end())
        values.append(value)
    return values


def _values(text: str) -> list[Json]:
    with suppress(json.JSONDecodeError):
        return _in_a_row(text)
    try:
        return _in_a_row(text := _NOTE_OR_FENCE.sub("", text))
    except json.JSONDecodeError as error:
        plain = error
    try:
        return [rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS, allow_nan=False)]
    except rapidjson.JSONDecodeError as error:  # the parser that came further has met the real fault
        offset, _, reason = str(error).removeprefix("Parse error at offset ").partition(": ")
        position = len(text.encode()[: int(offset)].decode(errors="ignore"))
        raise max(plain, json.JSONDecodeError(reason.rstrip("."), text, position), key=lambda e: e.pos) from None


def parse_documents(text: str, where: object) -> list[Json]:
    """Each JSON value in the text. Comments and trailing commas are allowed."""
    try:
        values = _values(text)
        if too_deep(values):
            raise RecursionError
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise AuditError(f"{where}, {place}: not valid JSON ({error.msg}). Fix it, or save it again.") from None
    except RecursionError:
        raise AuditError(f"{where} is nested deeper than the limit of {MAX_DEPTH} levels.") from None
    except ValueError:
        raise AuditError(f"{where} holds a number with thousands of digits. Fix it.") from None
    if not values:
        raise AuditError(f"{where} is empty. Save it again.")
    if _LONE_SURROGATE.search(text):  # half of a pair could not be written to any output
        whole = json.dumps(values, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        values = json.loads(whole)
    return values


def parse_json(text: str, where: object) -> Json:
    first, *others = parse_documents(text, where)
    if others:
        raise AuditError(f"{where} holds {len(others) + 1} JSON values where one is expected.")
    return first


def read_json(path: Path) -> Json:
    """One of our own files. Indentation makes it larger than the list that it holds."""
    return parse_json(read_text(path, MAX_BYTES * 10), path)


def read_toml(path: Path) -> Object:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> Object:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]  # it may hold a secret, and so is not quoted
        hint = next((f" {mend}" for sign, mend in _SLIPS_IN_TOML.items() if sign in line), "")
        raise AuditError(f"{path} is not valid TOML: {error}.{hint}") from None


def parse_yaml(text: str, path: Path) -> Json:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.tokens import AliasToken

    try:
        if sum(isinstance(token, AliasToken) for token in YAML().scan(text)) > _MOST_ALIASES:
            raise AuditError(f"{path} has more than the limit of {_MOST_ALIASES} aliases. Write some of them out.")
        return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text), default=str))  # YAML also has dates
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)  # the error's own text quotes the line, which may hold a secret
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise AuditError(f"{path}{place}: not valid YAML. Check the indents, which take only plain spaces.") from None


def write_text(path: Path, text: str) -> Path:
    """Replace a file in one step, and leave it alone if it already says this. A link and the file's mode stay."""
    data, target = text.encode(errors="replace"), Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe cannot be replaced
        elif not path.is_file() or path.read_bytes() != data:
            target.parent.mkdir(parents=True, exist_ok=True)
            with scratch.open("wb") as file:
                if path.is_file():
                    shutil.copymode(path, scratch)
                file.write(data)
            scratch.replace(target)
    except OSError as error:
        if scratch.is_file():
            scratch.unlink()
        raise AuditError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def write_json(path: Path, value: Json) -> Path:
    return write_text(path, pretty(value))
