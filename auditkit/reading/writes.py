"""What a write does when an argument is left out, and what it leaves unsaid about the old value."""

from typing import NamedTuple

from auditkit.reading.actions import described, handle_of, thing_of
from auditkit.reading.effects import effect_of, harm_of
from auditkit.reading.handler import fact_on
from auditkit.reading.harms import is_bulk
from auditkit.reading.text import parse
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import NO_VERB, VERBS, cues, stem, stems, words


class Gap(NamedTuple):
    kind: str
    parameter: ParameterReading


def _unfiltered(tool: ToolReading) -> ParameterReading | None:
    """The optional parameter that is all that narrows a delete or a bulk update."""
    optional = [p for p in tool.parameters if not p.required and not p.has_default and "boolean" not in p.types]
    required = [p for p in tool.parameters if p.required]
    if any((p.kind == "id" and handle_of(p) == thing_of(tool)) or "array" in p.types for p in required):
        return None
    filters = [p for p in optional if cues.filter_name(p.spoken)]
    if filters and (is_bulk(tool) or not required) and not any(cues.filter_name(p.spoken) for p in required):
        return filters[0]
    narrowing = (p for p in optional if cues.narrows_to(p.prose))
    return next(narrowing, None) if not required and is_bulk(tool) and described(tool).action == "deletes" else None


def _resets_a_field(parameter: ParameterReading) -> bool:
    """Whether it has a default, in an update that promises to leave alone what a call does not send."""
    tool = parameter.tool
    if not parameter.has_default or "update" not in described(tool).verb.family or parameter.safe_value is not None:
        return False
    is_option = cues.shapes_result_name(parameter.spoken) or cues.call_option_name(parameter.spoken)
    return not is_option and parameter.kind == "other" and bool(cues.leaves_the_rest(tool.narrative))


def _risk_of_default(parameter: ParameterReading) -> str:
    tool, default = parameter.tool, parameter.schema.get("default")
    harm = harm_of(tool)
    destroys = harm and harm.hazard == "destroys" and not harm.parameter
    if (
        cues.visibility_name(parameter.spoken)
        and described(tool).action == "creates"
        and thing_of(tool) in stems.container
    ):
        public = default == "public" or (isinstance(default, bool) and default == ("public" in parameter.words))
        return "public" if public else "" if parameter.has_default or parameter.states_default else "unknown visibility"
    if default is True and cues.forcing_name(parameter.spoken):
        return "forced"
    if _resets_a_field(parameter):
        return "reset"
    if default is True and harm and harm.parameter is parameter:
        return "destroys"
    if default is False and harm and harm.bulk and cues.preview_name(parameter.spoken):
        return "no preview"
    if isinstance(default, str) and destroys and default in words.everything:
        return "" if cues.says_what_omitting_does(parameter.about) else "everything"
    if isinstance(default, str) and harm and default.lower() in words.live and cues.target_name(parameter.spoken):
        return "live"
    return ""


def risky_defaults(tool: ToolReading) -> list[Gap]:
    does = described(tool)
    if not does.writes or effect_of(tool).does == "reads":
        return []
    gaps = [Gap(risk, p) for p in tool.parameters if not p.required and (risk := _risk_of_default(p))]
    gaps += [Gap("reset", f) for f in tool.fields if f.depth == 1 and not f.required and _resets_a_field(f)]
    deletes = harm_of(tool) and does.action == "deletes"
    if (deletes or (does.action == "changes" and is_bulk(tool))) and (narrowing := _unfiltered(tool)):
        optional = [p for p in tool.parameters if not p.required and "boolean" not in p.types]
        if tool.has_conditions or any(map(cues.one_is_needed, (tool.narrative, *(p.prose for p in optional)))):
            return gaps
        if said := next(filter(cues.says_what_omitting_does, parse(narrowing.about).sentences), None):
            return [*gaps, Gap("said filter", narrowing)] if cues.selects_all(said) else gaps
        others = not any(p.required for p in tool.parameters) and len(optional) > 1
        kind = "refused" if fact_on(narrowing, "refusal") else "nothing required" if others else "filter"
        gaps.append(Gap(kind, narrowing))
    return gaps


def _destination(tool: ToolReading) -> ParameterReading | None:
    """The name under which the tool stores something, where one may exist already."""
    thing = thing_of(tool)
    verb, texts = described(tool).verb, [p for p in tool.parameters if "string" in p.types and p.kind == "other"]
    on_files = thing in ("file", "document")
    texts = [p for p in texts if words.origin.isdisjoint(p.words[:1]) and not cues.a_folder(p.prose)]
    # `copy_file` copies, even if its description opens with "Create".
    if any("overwrites" in VERBS.get(word, NO_VERB).hazards for word in (verb.word, *tool.words[:1])):
        named = (p for p in texts if cues.destination_name(p.spoken) and (on_files or p.words[-1] != "name"))
        if found := next(named, None):
            return found
    stores_a_file = verb.word in ("write", "save", "create") and (on_files or thing in (stem(verb.word), ""))
    stores_a_file = stores_a_file or (verb.word == "save" and bool(described(tool).file_evidence))
    return next((p for p in texts if stores_a_file and p.required and cues.path_name(p.spoken)), None)


def unclear_writes(tool: ToolReading) -> list[Gap]:
    does = described(tool)
    if not does.writes or effect_of(tool).does == "reads" or tool.unreadable:
        return []
    gaps = []
    if "update" in does.verb.family and does.verb.word not in ("set", "replace", "write", "put"):
        told = cues.says_replace_or_merge(tool.narrative)
        for field in tool.fields:
            if "array" in field.types and not field.nested and cues.members_name(field.spoken):
                gaps += (
                    []
                    if cues.says_replace_or_merge(field.about) or cues.replaces_lists(tool.narrative)
                    else [Gap("list", field)]
                )
            elif "object" in field.types and not field.schema.get("properties") and cues.record_name(field.spoken):
                gaps += [] if told or cues.says_replace_or_merge(field.all_prose) else [Gap("record", field)]
    if (destination := _destination(tool)) and not cues.says_if_it_exists(f"{tool.prose} {tool.parameter_words}"):
        gaps.append(Gap("destination", destination))
    return gaps
