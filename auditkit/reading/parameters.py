"""What kind of thing a parameter is, by its own name, schema and words."""

from functools import lru_cache
from typing import Any, Literal

from auditkit.model.lazy import once
from auditkit.model.schema import is_open
from auditkit.model.tool import Parameter
from auditkit.reading.text import parse
from auditkit.reading.vocabulary import CACHED_TEXTS, cues, stems, words

Kind = Literal["id", "cursor", "limit", "other"]

_SHAPES = (
    ("date", cues.date_name), ("duration", cues.duration_name), ("selector", cues.selector_name),
    ("pattern", cues.pattern_name), ("locale code", cues.locale_code_name), ("query", cues.query_name),
    ("key", cues.key_name), ("code", cues.code_name), ("cell range", cues.cell_range_name),
)  # fmt: skip


@lru_cache(maxsize=CACHED_TEXTS)
def kind_of(name: str, said: str, types: frozenset[str], has_enum: bool) -> Kind:
    last = name.rpartition(" ")[2]
    if "boolean" in types or "object" in types or (has_enum and not cues.limit_name(name)):
        return "other"
    if cues.cursor_name(name) or (name in words.position and "string" in types and cues.holds_a_cursor(said)):
        return "cursor"
    if last in words.id or (last in words.code and cues.issued(said)) or cues.described_as_id(said):
        known = cues.not_issued_name(name) or cues.chosen_or_known(said) or last in words.known_by_heart
        return "other" if known else "id"
    if "array" in types or cues.not_a_count_name(name):
        return "other"
    if name in words.end_of_a_list and types == {"string"} and not cues.about_a_count(said):
        return "other"  # the head of a branch
    counts = types & {"integer", "number"} and last not in ("offset", "page") and cues.limit(said)
    return "limit" if counts or cues.limit_name(name) else "other"


@lru_cache(maxsize=CACHED_TEXTS)
def shape_of(name: str, said: str, kind: Kind) -> str:
    if kind in ("cursor", "limit") or cues.credential_name(name) or cues.has_no_form(f"{name}. {said[:60]}"):
        return ""
    if kind == "id" or name.rpartition(" ")[2] in words.id:
        return "ID"
    if found := next((shape for shape, cue in _SHAPES if cue(name)), ""):
        return found
    if name == "q" and not said:
        return "query"
    if cues.plain_name(name):
        return ""
    if match := cues.has_a_form(said[:200]):
        return match.lastgroup or ""
    return "shown" if cues.shows_a_form(said) and not cues.free_text_name(name) else ""


def is_part_of(word: str, name: str) -> bool:
    """Also in full or in short: "repository" for `repo`, and the other way round."""
    parts = parse(name).stems
    return word in parts or word in name.lower() or any(len(part) > 2 and word.startswith(part) for part in parts)


@lru_cache(maxsize=CACHED_TEXTS)
def beyond_the_name(text: str, name: str) -> list[str]:
    """The words of a short description that are neither filler, a product's name nor the parameter's own."""
    said = parse(cues.purpose.cut(cues.proper_noun.cut(text))).stems - stems.function - stems.label
    return [word for word in said if not is_part_of(word, name)]


class ParameterText(Parameter):
    """A parameter or a result's field, as far as its own name, schema and words show it."""

    __slots__ = ("spoken", "text", "words")

    def __init__(self, *place: Any) -> None:
        super().__init__(*place)
        name = parse(self.name[:300])
        self.words, self.spoken, self.text = name.words, name.spoken, parse(self.prose)

    @property
    def is_deprecated(self) -> bool:
        return self.schema.get("deprecated") is True or bool(cues.deprecated(self.prose[:200]))

    @property
    def is_page_number(self) -> bool:
        return self.spoken in ("page", "offset")

    @once
    def is_opaque(self) -> bool:
        if self.types and self.types.isdisjoint(("object", "array")):
            return False
        return is_open(self.item if "array" in self.types else self.schema)

    @property
    def is_free_record(self) -> bool:
        """Whether any keys are meant to be allowed, or their form is shown."""
        return bool(
            cues.free_record(self.prose)
            or cues.names_its_keys(self.prose)
            or (cues.free_record_name(self.spoken) and not self.required)
        )

    @property
    def follows_a_standard(self) -> bool:
        """Whether its description names the syntax, which a model may know."""
        return bool(cues.names_a_syntax(self.prose) or cues.known_language(self.prose))

    @property
    def is_save_target(self) -> bool:
        if "string" in self.types and cues.save_target_name(self.spoken):
            return True
        said = self.text.lowered
        if "sav" not in said and "writ" not in said:
            return False
        return bool(cues.save_target(said) or parse(said[:200].partition(". ")[0]).affirms(cues.saves_file))

    @property
    def safe_value(self) -> bool | None:
        """For a flag that is a safeguard, the value at which it holds a call back."""
        if "boolean" not in self.types:
            return None
        if cues.preview_name(self.spoken):
            return True
        return False if self.words[:1] == ("confirm",) or cues.forcing_name(self.spoken) else None

    @property
    def counts_characters(self) -> bool:
        return bool(cues.counts_characters(f"{self.spoken} {self.prose[:60]}"))

    @property
    def is_choice(self) -> bool:
        return 2 <= len(self.enum) <= 12
