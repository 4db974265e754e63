"""What a tool gives back, by its output schema and by the calls that were recorded."""

from collections import defaultdict
from collections.abc import Sequence

from auditkit.model.data import Object, as_dict
from auditkit.model.evidence import Probe
from auditkit.model.lazy import once, remembered
from auditkit.model.schema import Schema, infer_schema, is_open
from auditkit.reading.actions import described, handle_of, thing_of
from auditkit.reading.secrets import without_secret_fields
from auditkit.reading.text import is_plural, parse
from auditkit.reading.tool import ParameterReading, ToolList, ToolReading
from auditkit.reading.vocabulary import cues, stem, stems, words

Fields = Sequence[ParameterReading]

_SMALL_TYPES = frozenset({"boolean", "integer", "number", "null"})
_CONTENT_BLOCK = frozenset({"type", "text", "annotations", "_meta", "isError"})


def usable(fields: Fields) -> bool:
    """Whether at least one named field carries data, beyond a wrapper round one blob."""
    if len(fields) == 1 and fields[0].name.lower() in words.blob:
        blob = fields[0]
        forms = [node for _, node in blob.branches] or [blob.schema]
        return not (
            blob.is_opaque or blob.types == {"object"} or all(is_open(n) or n.get("type") == "string" for n in forms)
        )
    return bool(fields) and not _is_content_block(fields)


def _is_content_block(fields: Fields) -> bool:
    """An SDK writes the schema of the protocol's own text block for a function that returns one."""
    if sum(field.name in ("type", "text") for field in fields[:12]) < 2:
        return False
    outer = {field.name for field in fields if not field.nested}
    inner = {field.name for field in fields if field.depth == 1}
    wrapped = outer - _CONTENT_BLOCK <= words.blob and (inner <= _CONTENT_BLOCK or {"annotations", "_meta"} <= inner)
    return outer <= _CONTENT_BLOCK or (wrapped and {"type", "text"} <= inner)


def opaque_payload(fields: Fields) -> Fields:
    """The untyped fields, if they are what the result is for."""
    top = [field for field in fields if not field.nested and not cues.side_field_name(field.spoken)]
    if len(top) > 3 and any(field.name == "id" for field in top):  # a record, whose open parts are side matter
        top = [field for field in top if field.name in words.blob or "array" in field.types or not field.is_opaque]
    opaque = [field for field in top if field.is_opaque and field.types]
    typed = [
        f for f in top if not f.is_opaque and (f.item.get("properties") or f.spoken.endswith(("text", "markdown")))
    ]
    opaque = opaque or [field for field in top if field.is_opaque and (len(top) < 6 or field.name in words.blob)]
    return opaque if len(opaque) > len(typed) else []


def is_unhelpful(error: str) -> bool:
    return bool(cues.unhelpful_error(error))


@remembered
def pasted_schemas(surface: ToolList) -> set[str]:
    """The tools whose output schema most of the surface shares, and which names nothing of their own."""
    holders = defaultdict(list)
    for tool in surface.by_name.values():
        if fields := as_dict(tool.output.raw.get("properties")):
            holders[frozenset(fields)].append(tool)
    return {
        tool.name
        for fields, tools in holders.items()
        if len(tools) >= max(3, len(surface.by_name) * 0.6) and len({described(tool).verb for tool in tools}) > 1
        for tool in tools
        if all(tool.output.raw == other.output.raw for other in tools[:2])
        and (parse(" ".join(f.name for f in tool.outputs)).stems - stems.envelope).isdisjoint(tool.own_stems)
    }


class Result:
    def __init__(self, tool: ToolReading) -> None:
        self._tool = tool
        self.declared = tool.outputs
        self.is_pasted = bool(self.declared) and tool.name in pasted_schemas(tool.surface)
        self.is_declared = usable(self.declared) and not self.is_pasted
        # The calls of an earlier definition are out of date.
        self.calls = [call for call in tool.surface.probes.get(tool.name, ()) if call["definition"] == tool.digest]
        self.successes: list[Probe] = [call for call in self.calls if call["outcome"] == "ok"]

    @property
    def _samples(self) -> list[Object]:
        kept = [call["data"] for call in self.successes if call["data"] is not None]
        return [sample if isinstance(sample, dict) else {"items": sample} for sample in kept]

    @once
    def seen_schema(self) -> Object:
        """A draft for the owner. A secret should leave the result, so it has no field here."""
        return infer_schema(list(map(without_secret_fields, self._samples)))

    @once
    def seen(self) -> Fields:
        return self._tool.read_fields(Schema(infer_schema(self._samples), "/outputSchema"))

    @once
    def fields(self) -> Fields | None:
        """Declared or seen. None when nothing shows them."""
        declared = self.declared if self.is_declared else None
        return [*(declared or []), *self.seen] if self.successes else declared

    @once
    def options(self) -> Fields:
        """The optional parameters that change what comes back."""
        tool, does = self._tool, described(self._tool)
        optional = [p for p in tool.parameters if not p.required and not cues.not_an_option_name(p.spoken)]
        read_only = tool.annotations.get("readOnlyHint")
        if (
            does.action == "reads"
            or (does.action == "acts" and "query" in tool.words and "runs" in does.verb.hazards)
            or "answers" in does.verb.traits
            or (read_only is True and does.verb.word != "wait")
            or (does.action == "unclear" and read_only is None)
        ):
            return optional
        return [p for p in optional if p.kind == "limit" or cues.shapes_result_name(p.spoken)]

    @property
    def is_paged(self) -> bool:
        """Whether a call can ask for a part of it."""
        return any(p.kind in ("limit", "cursor") or p.is_page_number for p in self._tool.parameters)

    @once
    def can_grow(self) -> bool:
        """Whether it is a list or a text that can grow without bound."""
        tool, does, verb = self._tool, described(self._tool), described(self._tool).verb
        if self.is_declared and all(field.types and field.types <= _SMALL_TYPES for field in self.declared):
            return False
        if self.is_paged:
            return True
        if "runs" in verb.hazards and any(parameter.name in words.program for parameter in tool.parameters):
            return True  # whatever the program prints
        if verb.word == "call" or (verb.word == "fetch" and any(p.name == "url" for p in tool.parameters)):
            return True  # whatever is at the other end
        if tool.words[-1:] == ("snapshot",) and "capture" in verb.family:
            return True
        if cues.returns_a_picture(tool.text.opening) and not any(map(is_plural, tool.subject[-1:])):
            return False  # there is no next page of a picture
        if "reads" not in does.actions and not (does.action == "unclear" and tool.annotations.get("readOnlyHint")):
            return False
        if sum(parameter.shape == "date" for parameter in tool.parameters) > 1:
            return True  # a range of dates
        last = tool.subject[-1] if tool.subject else ""
        if self._is_one_record(last):
            return False
        if "many" in verb.traits or "diff" in tool.subject or stem(last) in stems.unbounded:
            return words.one_piece.isdisjoint(tool.subject)
        if is_plural(last):
            return not any(p.required and "array" in p.types for p in tool.parameters)
        return bool(cues.returns_many(tool.text.opening))

    def _is_one_record(self, last: str) -> bool:
        if self.is_declared:
            long = (
                f
                for f in self.declared
                if f.is_opaque
                or "array" in f.types
                or (
                    f.words
                    and (
                        f.words[-1] in words.blob
                        or stem(f.words[-1]) in stems.unbounded | stems.bulky
                        or f.words[-1] == "body"
                    )
                )
            )
            return next(long, None) is None
        by_id = any(
            p.required and p.kind == "id" and handle_of(p) == thing_of(self._tool) for p in self._tool.parameters
        )
        return by_id and not is_plural(last) and stem(last) not in stems.unbounded | stems.bulky

    @once
    def is_new_thing(self) -> bool:
        """Whether something outlives the call that a later call may need to name."""
        tool, does = self._tool, described(self._tool)
        if does.action != "reads" and cues.makes_a_new_thing(tool.text.opening):
            return True
        if "attaches" in does.verb.traits and cues.attached_thing(" ".join(tool.words)) and "comment" not in tool.name:
            return False
        leaves = "leaves" in does.verb.traits and does.verb.word in tool.words and not tool.marked_read_only
        return bool(does.file_evidence) or "creates" in does.actions or leaves

    def says_more(self, fields: Fields) -> bool:
        """Whether these fields, or a recorded text, tell if there is more."""
        limited = any(parameter.kind == "limit" for parameter in self._tool.parameters)
        names = [field.spoken for field in fields if field.depth <= 1]
        cursors = {
            p.name for p in self._tool.parameters if (p.kind == "cursor" or p.name == "offset") and not p.is_numeric
        }
        told = any(call["says_more"] for call in self.successes) or any(field.name in cursors for field in fields)
        return told or any(cues.more_field_name(name) or (not limited and name.endswith("count")) for name in names)

    @property
    def seems_whole(self) -> bool:
        """Whether it may well never be cut: it is said to hold all, or is a write's receipt, or has a total."""
        tool = self._tool
        can_be_cut = any(p.kind in ("limit", "cursor") for p in tool.parameters)
        has_total = any("total" in field.text.words for field in self.declared if field.is_numeric)
        return has_total or described(tool).writes or (not can_be_cut and bool(cues.selects_all(tool.text.opening)))

    @property
    def seems_named(self) -> bool:
        """Whether the new thing may go by a name, which the caller chose or the result holds."""
        given = [p for p in self._tool.parameters if p.required and p.takes_text and p.kind == "other"]
        returned = {field.name: field for field in self.fields or () if not field.nested}
        named = {"name", thing_of(self._tool)}
        is_chosen = any(p.name in returned or cues.naming_name(p.spoken) for p in given)
        return is_chosen or any(not named.isdisjoint(parse(name).stems) for name in returned)

    @property
    def unreported_options(self) -> Fields:
        """The options that no field repeats, if those are nearly all of them."""
        outer = [field for field in self.fields or () if not field.nested]
        missing = [p for p in self.options if not any(parse(p.name).stems <= parse(f.name).stems for f in outer)]
        echoed = len(missing) <= len(self.options) * 0.8 or any(cues.echo_field_name(f.spoken) for f in outer)
        return [] if echoed else missing

    @property
    def stranded_cursor(self) -> ParameterReading | None:
        """The cursor of the next page, if the tool has no way to take it and names no tool that has."""
        tool = self._tool
        cursor = next((f for f in self.declared if f.depth <= 1 and f.kind == "cursor" and "next" in f.words), None)
        if not cursor or self.is_pasted or tool.others_in(cursor.text) or "properties" not in tool.arguments[1]:
            return None
        takes_one = any(f.is_opaque or cues.goes_on_name(f.spoken) or "cursor" in f.text.words for f in tool.fields)
        points_on = any(tool.others_in(s) and cues.goes_on_name(s) for s in tool.text.sentences)
        return None if takes_one or points_on else cursor

    @property
    def has_address(self) -> bool:
        return any(cues.address_field_name(f.spoken) or f.item.get("properties") for f in self.fields or ())


@remembered
def result_of(tool: ToolReading) -> Result:
    return Result(tool)
