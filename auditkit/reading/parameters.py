"""What kind of thing a parameter is, and what the definition says of it, wherever it says so."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from auditkit.model.data import plain
from auditkit.model.lazy import once
from auditkit.model.schema import is_open
from auditkit.model.tool import Parameter
from auditkit.reading.boilerplate import telling_text
from auditkit.reading.handoffs import trace
from auditkit.reading.text import CHINESE, Text, has_word, is_compound, name_words, parse
from auditkit.reading.vocabulary import CACHED_TEXTS, cues, stems, words

if TYPE_CHECKING:
    from auditkit.reading.tool import ToolReading

Kind = Literal["id", "cursor", "limit", "other"]

_SHAPES = (
    ("date", cues.date_name), ("duration", cues.duration_name), ("selector", cues.selector_name),
    ("pattern", cues.pattern_name), ("locale code", cues.locale_code_name), ("query", cues.query_name),
    ("key", cues.key_name), ("code", cues.code_name), ("cell range", cues.cell_range_name),
)  # fmt: skip
_AS_A_PARAMETER = ("`{}`", "*{}*", "'{}'", '"{}"', "{} param", "{} argument", "{}=", "{}:", "{} (")


@lru_cache(maxsize=CACHED_TEXTS)
def _kind(name: str, said: str, types: frozenset[str], has_enum: bool) -> Kind:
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
def _shape(name: str, said: str, kind: Kind) -> str:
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


def _is_part_of(word: str, name: str) -> bool:
    """Also in full or in short: "repository" for `repo`, and the other way round."""
    parts = parse(name).stems
    return word in parts or word in name.lower() or any(len(part) > 2 and word.startswith(part) for part in parts)


@lru_cache(maxsize=CACHED_TEXTS)
def _beyond_the_name(text: str, name: str) -> list[str]:
    """The words of a short description that are neither filler, a product's name nor the parameter's own."""
    said = parse(cues.purpose.cut(cues.proper_noun.cut(text))).stems - stems.function - stems.label
    return [word for word in said if not _is_part_of(word, name)]


class ParameterReading(Parameter):
    """A parameter or a result's field. Its `prose` takes in what an `Args:` block says of it."""

    tool: ToolReading
    handoff = once(trace)
    telling = once(telling_text)

    @once
    def text(self) -> Text:
        return parse(self.prose)

    @property
    def unreadable(self) -> bool:
        return self.tool.unreadable or self.text.language == "other"

    @property
    def is_deprecated(self) -> bool:
        return self.schema.get("deprecated") is True or bool(cues.deprecated(self.prose[:200]))

    @once
    def words(self) -> tuple[str, ...]:
        return name_words(self.name)

    @once
    def spoken(self) -> str:
        return parse(self.name[:300]).spoken

    @once
    def kind(self) -> Kind:
        kind = _kind(self.spoken, self.prose[:400], self.types, bool(self.enum))
        return "other" if kind != "other" and (self._is_an_edge or self._is_a_new_id) else kind

    @property
    def _is_an_edge(self) -> bool:
        """`top` beside `left` or `bottom` is a position."""
        return self.spoken == "top" and any(field.spoken in ("left", "bottom") for field in self.tool.fields)

    @property
    def _is_a_new_id(self) -> bool:
        """An optional `id` on a tool that creates is the caller's name for the new thing, unless it says otherwise."""
        if self.spoken != "id" or self.required or self not in self.tool.parameters:
            return False
        return self.tool.words[:1] == ("create",) and (not self.prose or "new" in self.text.words)

    @property
    def is_handle(self) -> bool:
        return self.kind in ("id", "cursor")

    @property
    def is_page_number(self) -> bool:
        return self.spoken in ("page", "offset")

    @once
    def shape(self) -> str:
        """The kind of text whose form a model could get wrong, or nothing for free text."""
        if self.enum or not self.takes_text or self.is_numeric:
            return ""
        return _shape(self.spoken, self.telling[:300], self.kind)

    @once
    def is_opaque(self) -> bool:
        if self.types and self.types.isdisjoint(("object", "array")):
            return False
        return is_open(self.item if "array" in self.types else self.schema)

    @property
    def is_free_record(self) -> bool:
        """Whether any keys are meant to be allowed, or their form is shown."""
        return bool(cues.free_record(self.prose) or (cues.free_record_name(self.spoken) and not self.required))

    @property
    def has_its_schema_elsewhere(self) -> bool:
        """Whether the definition names another tool that tells its shape."""
        sentences = (*self.text.sentences, *self.tool.narrative.sentences)
        return any(self.tool.others_in(sentence) and cues.about_a_shape(sentence) for sentence in sentences)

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

    @once
    def mentions(self) -> list[Text]:
        """The sentences of the tool's description that name this parameter as a parameter."""
        if self.name not in self.tool.narrative:
            return []
        holding = [sentence for sentence in self.tool.narrative.sentences if has_word(sentence, self.name)]
        marks = [form.format(self.name) for form in _AS_A_PARAMETER]
        return holding if is_compound(self.name) else [s for s in holding if any(mark in s for mark in marks)]

    @once
    def about(self) -> str:
        """Its own description, and each sentence of the tool's that has its name."""
        name, described = self.name.lower(), self.tool.text.lowered
        if name not in described and self.spoken not in described:
            return self.telling
        told = self.tool.narrative.sentences
        return "\n".join(
            [self.telling, *(s for s in told if has_word(s.lowered, name) or has_word(s.lowered, self.spoken))]
        )

    def _told_by_the_tool(self) -> Iterator[str]:
        """What the sentences that name it say, beside listing the parameters."""
        for sentence in self.mentions:
            names = {parameter.name for parameter in self.tool.parameters} | words.listing_glue
            yield " ".join(word for word in sentence.split() if word.strip("`'\",.") not in names)

    def statements(self) -> Iterator[str]:
        """Its own description, then each clause of the tool's that is about it alone."""
        yield self.prose
        if self.nested:
            return
        others = [other for other in self.tool.parameters if other is not self]
        for sentence in self.mentions:
            if sentence not in self.prose and not any(sentence in other.mentions for other in others):
                yield cues.turns_to_another_tool.before(sentence[sentence.find(self.name) :])
        if self.kind == "limit" and not any(other.kind == "limit" for other in others):
            yield from filter(cues.about_the_limit, self.tool.text.sentences)

    @property
    def is_label(self) -> bool:
        """Whether its description only says its name again."""
        text, tool = self.telling, self.tool
        if len(text) > 90 or self.schema.get("examples") or cues.offers_a_choice(text):
            return False
        if text.language != "en":
            return 0 < len(CHINESE.findall(text)) <= 4 and len(text) <= 6
        beyond = _beyond_the_name(text, self.name)
        if len(beyond) > 4 or '"' in text:
            return False
        new = [word for word in beyond if not _is_part_of(word, tool.name) and word not in tool.surface.product_words]
        # "The crash report ID" for `id` borrows one word from the description's opening.
        borrows = len(new) == 1 and len(text.split()) < 7 and parse(self.name).stems <= text.stems
        return not new or (borrows and new[0] in parse(tool.description[:100]).stems)

    @property
    def is_described(self) -> bool:
        return bool(self.prose and not self.is_label) or any(len(s.split()) > 5 for s in self._told_by_the_tool())

    @property
    def has_example(self) -> bool:
        nodes = (self.schema, self.item, *(branch for _, branch in self.branches))
        if any(node.get(key) for node in nodes for key in ("examples", "example", "pattern", "format", "default")):
            return True
        texts = (self.telling, *self._told_by_the_tool())
        return self.shape == "shown" or any(cues.example(cues.calls_a_tool.cut(text)) for text in texts)

    @once
    def states_default(self) -> bool:
        if cues.mentions_default(self.about):
            return True
        if not self.has_default or isinstance(self.schema["default"], bool):
            return False
        value = plain(self.schema["default"]).lower()
        return any("default" in s.lowered and has_word(s.lowered, value) for s in self.tool.text.sentences)

    @property
    def is_capped(self) -> bool:
        in_schema = self.enum or self.bound("maximum", "exclusiveMaximum") is not None
        return bool(in_schema or cues.mentions_maximum(self.about))

    @property
    def is_guarded(self) -> bool:
        """Whether the model is told not to guess it."""
        return self.tool.guards_ids or bool(cues.guard(self.about))

    @property
    def is_choice(self) -> bool:
        return 2 <= len(self.enum) <= 12

    @once
    def unnamed_values(self) -> list[str]:
        """The values of a short enum that no description names."""
        if not self.is_choice:
            return []
        explained = [plain(node.get("const")).lower() for _, node in self.branches if node.get("description")]
        said = "\n".join([self.tool.prose.lowered, *explained])

        def is_named(value: str) -> bool:
            return any(has_word(said, form) for form in (value, value.replace("_", " "), value.removesuffix("s")))

        return [value for value in sorted(map(plain, self.enum)) if not is_named(value.lower())]
