"""The parameters, tools and result fields that a description names, and that are not there."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from auditkit.model.data import plain
from auditkit.reading.actions import described
from auditkit.reading.results import Fields, usable
from auditkit.reading.text import Text, first_part, name_style, name_words, parse
from auditkit.reading.tool import ToolReading
from auditkit.reading.tool_names import names_of
from auditkit.reading.vocabulary import CACHED_TEXTS, cues, stem, stems, synonyms, words

_SAME_FIELD = [frozenset(map(stem, group)) for group in synonyms.field]


class Reference(NamedTuple):
    name: str
    pointer: str
    sentence: str
    meant: str = ""  # the real name, if this is another spelling of it


@lru_cache(maxsize=CACHED_TEXTS)
def _parameter_candidates(text: Text) -> list[tuple[str, bool]]:
    """Each name that reads like a parameter's, with whether the text calls it one outright."""
    found = [(match[1] or match[2], match[0], False) for match in cues.sets_a_name.all(text)] if text.names else []
    for match in cues.called_a_parameter.all(text) if "param" in text or "argument" in text else ():
        name = match[2] or match[3]
        the_word = match[1] and name.islower() and name not in words.about_a_parameter
        found.append((name, f"`{name}`" if the_word or "'" in match[0] or '"' in match[0] else match[0], True))
    return [
        (name, outright)
        for name, phrase, outright in dict.fromkeys(found)
        if (f"`{name}`" in phrase or re.fullmatch(r"[a-z]+(?:_\w+|(?:[A-Z][a-z]+)+)", name))
        and not (name.isupper() or "." in name or name in ("true", "false", "null"))
    ]


def _documented_arguments(tool: ToolReading) -> Iterator[tuple[str, str]]:
    """Each name at the first level of an `Args:` block, or after `:param`, with its line."""
    lines = tool.description.splitlines() if ":" in tool.description else []
    for line in lines if ":param " in tool.description else ():
        if line.lstrip().startswith(":param ") and (note := cues.argument_note(line)):
            yield note[2], line.strip()
    start = next((n for n, line in enumerate(lines) if cues.argument_heading(line)), len(lines))
    indent = None
    for line in takewhile(lambda line: line.strip() and not cues.doc_outputs(line), lines[start + 1 :]):
        match = cues.argument_note(line)
        indent = len(line) - len(line.lstrip()) if indent is None else indent
        if len(line) - len(line.lstrip()) < indent:
            return
        if match and len(match[1]) == indent and match[2][0].islower():
            yield match[2], line.strip()


def _stray_parameters(text: Text, tool: ToolReading) -> Iterator[str]:
    """The names that a call is told to have, or that are a parameter's in another style, and that nothing has."""
    known = names_of(tool.surface)
    for name in _code_names(text):
        if name in known.field_names_and_values or name in tool.surface.by_name:
            continue
        # A spelling that the parameter's own text uses is the name that the value has upstream.
        spelt = name_words(name)
        is_respelt = any(p.words == spelt and name not in p.description for p in tool.parameters)
        if not (is_respelt or cues.may_demand(text)) or known.tool_meant_by(name):
            continue
        sentence = text.sentence_with(name)
        general = sentence.replace(name, "THIS")
        beside_one = any(other.name in sentence.names for other in tool.parameters)
        is_demanded = cues.demands_it(general) or (beside_one and cues.demands_all(general))
        if (is_demanded or is_respelt) and not tool.others_in(sentence) and not cues.of_other_code(general):
            yield name


@lru_cache(maxsize=CACHED_TEXTS)
def _code_names(text: Text) -> list[str]:
    return [name for name in text.names if re.fullmatch(r"[a-z]{2,}(?:(?:_[a-z\d]+)+|(?:[A-Z][a-z\d]+)+)", name)]


def missing_parameters(tool: ToolReading) -> list[Reference]:
    surface, documented = tool.surface, dict(_documented_arguments(tool))
    known = {field.name for field in tool.fields} | words.leftover | {"context", "args"} if documented else set()
    known |= {tool.wrapper.name} if tool.wrapper else set()
    found = [
        Reference(name, "/description", line)
        for name, line in documented.items()
        if name.partition(".")[0] not in known
    ]
    for pointer, text in tool.texts:
        for name, outright in _parameter_candidates(text):
            fields = (*tool.fields, *tool.outputs)
            is_known = name in surface.by_name or (tool.wrapper and name == tool.wrapper.name)
            if is_known or any(name in (f.name, *f.words, *map(plain, f.enum)) for f in fields):
                continue
            # In a parameter's own description, "pass x" mostly names a value.
            is_value = text != tool.description and (
                name not in names_of(surface).field_names_and_values or name_words(name)[-1:] == ("id",)
            )
            sentence = text.sentence_with(name)
            if (outright or not is_value) and not tool.others_in(sentence) and not cues.of_something_else(sentence):
                found.append(Reference(name, pointer, sentence))
        if _code_names(text):
            found += (Reference(name, pointer, text.sentence_with(name)) for name in _stray_parameters(text, tool))
    real = {name_words(field.name): field.name for field in reversed(tool.fields)} if found else {}
    first = {reference.name: reference for reference in reversed(found)}
    return [reference._replace(meant=real.get(name_words(name), "")) for name, reference in sorted(first.items())]


@lru_cache(maxsize=CACHED_TEXTS)
def _tool_candidates(text: str) -> set[tuple[str, bool]]:
    """Each compound name that the text points to, with whether it is plainly meant as a tool."""
    found = set()
    for match in cues.points_to_a_name.all(text):
        style = name_style(name := match[2] or match[4])
        if style and not cues.not_a_tool(text[match.end() : match.end() + 20]):
            called = (match[1] or "").lower().startswith(("call", "invoke"))
            found.add((name, called or (style != "kebab-case" and bool(match[3] or match[5]))))
    return found


def _misspelt_tools(text: Text, tool: ToolReading) -> Iterator[str]:
    """The names that can only be a tool's, though no word points to them."""
    for name in _code_names(text):
        meant = tool.surface.by_name.get(names_of(tool.surface).tool_meant_by(name))
        if not meant or meant.name == tool.name or cues.of_other_code(text.sentence_with(name).replace(name, "THIS")):
            continue
        if meant.words == name_words(name) or described(meant).verb.word in name_words(name):
            yield name


def missing_tools(tool: ToolReading) -> list[Reference]:
    """Each name once, at the first of its places."""
    surface, found = tool.surface, []
    for pointer, text in tool.texts:
        if not text.names or not names_of(surface).may_name_missing_tool(text):
            continue
        pointed_to = (
            name
            for name, called_one in _tool_candidates(text)
            if names_of(surface).looks_like_a_tool(name, called_one)
            or ((called_one or f"`{name}`" in text) and names_of(surface).tool_meant_by(name))
        )
        for name in {*pointed_to, *_misspelt_tools(text, tool)}:
            if not cues.of_another_time(sentence := text.sentence_with(name)):
                with_prefix = first_part(tool.name) + name
                meant = with_prefix if with_prefix in surface.by_name else names_of(surface).tool_meant_by(name)
                found.append(Reference(name, pointer, sentence, meant))
    return list({reference.name: reference for reference in sorted(found, reverse=True)}.values())


def _held(fields: Fields) -> set[str]:
    """The first letters of each word that the fields hold, and of their synonyms."""
    held = parse(" ".join(f"{f.name} {f.description[:200]} {' '.join(map(str, f.enum))}" for f in fields)).stems
    return {word[:5] for word in held.union(*(group for group in _SAME_FIELD if group & held))}


def broken_promises(tool: ToolReading, fields: Fields) -> tuple[list[str], str]:
    """What "Returns a, b and c" promises that no field holds, and that sentence."""
    for sentence in tool.text.sentences if usable(fields) else ():
        if not (match := cues.promise(sentence)) or any(field.is_opaque for field in fields if field.name != "raw"):
            continue
        series = cues.end_of_promise.before(re.sub(r"\([^)]*\)", "", match[match.lastindex or 1]))
        items = [cues.around_a_promise.cut(item.strip(" .")) for item in cues.between_promises.pattern.split(series)]
        wanted = {
            item: said
            for item in items
            if len(item.split()) <= 4
            and not item.startswith("no ")
            and not cues.about_the_order(item)
            and (said := parse(item).stems - stems.function - stems.generic_field - parse(tool.name).stems)
        }
        held = _held(fields) if wanted else set()
        missing = [item for item, said in wanted.items() if held.isdisjoint(word[:5] for word in said)]
        # A description is trusted only where it is mostly right about the other fields.
        trusted = len(missing) * 2 <= len(wanted) and not cues.either_promise(series)
        broken = [item for item in missing if trusted and not cues.abstract_promise(item)]
        if broken := broken or [item for item in missing if re.fullmatch(r"`\w+`|[a-z]+_\w+", item)]:
            return broken, sentence
    return [], ""


def promises_fields(tool: ToolReading) -> bool:
    """Whether the description spells out the names of result fields."""
    promises = filter(None, map(cues.promise, tool.narrative.sentences))
    inputs = {parameter.name for parameter in tool.parameters}
    named = (set(parse(cues.end_of_promise.before(match[match.lastindex or 1])).names) - inputs for match in promises)
    return any(
        sum(name[0].islower() and "-" not in name and name not in tool.surface.by_name for name in names) > 1
        for names in named
    )
