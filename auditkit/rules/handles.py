"""Principles 8 and 9: can a model get the IDs and cursors that a call takes?"""

import re

from auditkit.analysis.effects import effect
from auditkit.analysis.handoffs import Handoff, handoff
from auditkit.analysis.parameters import about, is_handle, kind
from auditkit.analysis.words import (
    cue,
    lower_sentences,
    unreadable,
)
from auditkit.model.surface import Surface
from auditkit.model.text import code, codes
from auditkit.model.tool import Tool
from auditkit.rules.base import NA, UNKNOWN, Faults, at_parameter, rule

_GUARD = cue(
    r"\b(?:do not|don't|never|must not|not) (?:\w+ (?:or )?){0,2}?(?:invent|guess|make (?:\w+ )?up|construct|assume|"
    r"infer|hard-?code|hallucinate|fabricate|modify|edit)|"
    r"\b(?:use|pass|send|give) only\b|\bonly (?:use |pass )?(?:an? |the )?(?:\w+ )?(?:ids?|values?|cursors?)\b|"
    r"\bexact\b|\bexactly as (?!doc)|\bverbatim\b|\bunchanged\b|"
    r"\bmust (?:come|be (?:one|a value|an id|obtained|taken|from|retrieved|copied|the \w+ (?:returned|from)))|"
    r"\b(?:made-up|invented|guessed)\b|\bonly (?:accepts|from|those)\b|必须是通过|不要(?:编造|猜)|不能(?:编造|猜)|严禁"
)


def _source_fix(passed: Handoff) -> str:
    name = code(passed.parameter.name)
    if kind(passed.parameter) == "cursor":
        return f"Say which field of the previous response goes into {name}."
    sure = passed.sure_sources
    if sure and passed.producers[0].tool == sure[0]:
        return f"Say where to get {name}: {codes(sure[:2], last='or')} returns it."
    if likely := [producer.tool for producer in passed.producers]:
        return f"Say where to get {name}: probably from {codes(likely[:2], last='or')}."
    return f"Say where to get {name}."


@rule("P2", principle="handle-recovery")
def handle_without_source(tool: Tool, surface: Surface) -> Faults:
    """Handles that do not say where they come from.

    A model that has no ID and is not told where to get one asks the user, or makes one up.

    Need: In the description of each ID or cursor, name the tool or the earlier response that gives it.
    Done: A model that lacks a handle can get it by following the parameter's description.
    Bad: {"parameters": {"loan_id": {"type": "string", "description": "The loan to renew."}}}
    Good: {"parameters": {"loan_id": {"type": "string", "description": "As returned by an earlier call."}}}
    """
    handles = [parameter for parameter in tool.parameters if is_handle(parameter)]
    if not handles:
        yield NA
    for parameter in handles:
        passed, name = handoff(tool, parameter, surface), code(parameter.name)
        if passed.sourced:
            continue
        fix = _source_fix(passed)
        severity = "P1" if effect(tool).action == "deletes" and parameter.required else "P2"
        yield (
            UNKNOWN
            if unreadable(tool)
            else at_parameter(parameter, f"Nothing says where to get {name}.", fix, severity=severity)
        )


@rule("P3", principle="invent-guards")
def no_invent_guard(tool: Tool, surface: Surface) -> Faults:
    """Handles with no warning against guessing.

    A made-up ID looks as good as a real one, and may name somebody else's record.

    Need: Add "Use only a value that you were given" to each handle.
    Done: Each handle tells the model not to guess.
    Bad: {"parameters": {"loan_id": {"type": "string", "description": "From an earlier call."}}}
    Good: {"parameters": {"loan_id": {"type": "string", "description": "From an earlier call. Never guess one."}}}
    """
    handles = [parameter for parameter in tool.parameters if is_handle(parameter)]
    if not handles:
        yield NA
    elif not any(_GUARD(s) and re.search(r"\bids\b|identifiers|(?:an|the) id\b", s) for s in lower_sentences(tool)):
        for parameter in handles:
            if not _GUARD(about(tool, parameter)):
                fault = at_parameter(parameter, f"Nothing tells the model not to guess {code(parameter.name)}.", "")
                yield UNKNOWN if unreadable(tool) else fault
