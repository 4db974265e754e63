"""Reading a JSON or CSV file of test prompts, each with the tool that should answer it."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from auditkit.collect.files import parse_documents, read_text
from auditkit.collect.progress import tell
from auditkit.model.data import AuditError, Object, as_dict, as_list, as_text
from auditkit.model.evidence import Prompt
from auditkit.model.text import counted, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.text import loosely

_COLUMNS = {
    "prompt": ("prompt", "query", "request", "question"),
    "tool": ("tool", "expected", "expectedtool", "toolname"),
}


def read_prompts(path: Path) -> list[Prompt]:
    """From JSON, JSON Lines or CSV."""
    text = unicodedata.normalize("NFC", read_text(path))
    if path.suffix.lower() in (".json", ".jsonl") or text.lstrip()[:1] in ("[", "{"):
        values = parse_documents(text, path)
        rows = [row for value in values for row in as_list(as_dict(value).get("prompts", value)) or [value]]
        numbered = [(f"entry {n}", as_dict(row)) for n, row in enumerate(rows, 1)]
    else:
        numbered = _csv_rows(text, path)
    prompts = []
    for place, row in numbered:
        cells = {_column(key): as_text(value).strip() for key, value in row.items()}
        if not cells.get("tool") or "prompt" not in cells:
            raise AuditError(f'{path}, {place}: expected a "prompt" and a "tool".')
        if cells["prompt"]:  # a starter file has blanks to fill in
            prompts.append(Prompt(prompt=cells["prompt"], tool=cells["tool"]))
    if not prompts:
        raise AuditError(f"{path} holds no prompt. Fill in at least one.")
    return prompts


def prompts_for(surface: SurfaceIndex, surfaces: Sequence[SurfaceIndex], path: Path) -> list[Prompt]:
    """One file serves a whole audit, so the prompts for tools that only other surfaces have are left out."""
    elsewhere = {name for other in surfaces for name in other.by_name} - surface.by_name.keys()
    prompts = read_prompts(path)
    kept = [row for row in prompts if row["tool"] not in elsewhere]
    if not kept:
        raise AuditError(f"{path} holds no prompt for a tool of {surface.name}. Add one, or pick another surface.")
    if left_out := [row["tool"] for row in prompts if row["tool"] in elsewhere]:
        tell(f"Left out {counted(len(left_out), 'prompt')}, as {surface.name} does not offer {listing(left_out)}.")
    return kept


def _column(heading: str) -> str:
    bare = loosely(heading)
    return next((column for column, spellings in _COLUMNS.items() if bare.removesuffix("s") in spellings), bare)


def _csv_rows(text: str, path: Path) -> list[tuple[str, Object]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            header = next((row for row in reader if set(_COLUMNS) <= set(map(_column, row))), None)
            if header:
                rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row)) and row != header]
                rows = [(n, row) for n, row in rows if not (row[0].startswith(("#", "```")) and len(row) == 1)]
                if wide := next((n for n, row in rows if any(row[len(header) :])), None):
                    raise AuditError(f"{path}, line {wide}: more cells than headings. Put the prompt in quotes.")
                return [(f"line {n}", dict(zip(header, row, strict=False))) for n, row in rows]
        except csv.Error as error:
            raise AuditError(f"{path}, line {reader.line_num}: {error}.") from None
    raise AuditError(f'{path} has no header row with the columns "prompt" and "tool".')
