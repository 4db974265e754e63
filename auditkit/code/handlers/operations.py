"""What the operators make of values, in any language and however they are spelled."""

import re
from collections.abc import Sequence
from dataclasses import replace

from auditkit.code.handlers.trace import Trace
from auditkit.code.handlers.values import ARGUMENTS, HOLE, NOTHING, TOOL_NAME, Mark, Value, derived, either, holding
from auditkit.code.handlers.words import says
from auditkit.code.syntax import Syntax

_SHORTEST_CUT_TEXT = 100  # what is cut shorter is mostly an ID, a date or a label
_SHORTEST_CUT_LIST = 5
_ONLY_ERROR = {"error", "details", "code", "status_code"}  # an object with no other key has no answer in it
_EQUAL = {"==": True, "===": True, "is": True, "!=": False, "!==": False, "is not": False}


def text_of(pieces: Sequence[Value], at: Syntax) -> Value:
    """These, one after the other."""
    words = "".join(piece.words for piece in pieces)
    made = holding(pieces, "text" if HOLE in words else "constant", constant=words, parts=pieces[:1])
    made.role = "name" if HOLE not in words and any(piece.role == "name" for piece in pieces) else ""
    said = says("failure", words[:200])
    return made.failing(at, "missing" if said["missing"] else None) if said else made


def as_record(made: Value, at: Syntax) -> Value:
    """An object, which tells of a failure if its keys say so."""
    said = {key.lower(): value for key, value in made.fields.items()}
    has_failed = (
        any(option.constant is False for key in ("success", "ok") for option in said.get(key, NOTHING).options)
        or said.get("error", NOTHING).constant not in (None, False, "")
        or ("error" in said and said.keys() <= _ONLY_ERROR and all(o.truth is None for o in said["error"].options))
        or says("failed_status", said.get("status", NOTHING).words)
    )
    return made.failing(at) if has_failed and not any(says("answers", key) for key in said) else made


def with_fallback(value: Value, fallback: Value, at: Syntax) -> Value:
    """`value ?? fallback`, however that is written."""
    if value.kind == "constant":
        return fallback if value.constant is None else value
    if value.fields or value.is_arguments:
        return value
    if value.argument and value.kind != "either" and fallback.kind == "constant":
        return value.marked(Mark("fallback", at, value.argument, fallback.constant))
    return either([value, fallback])


def _tells_of_cut(at: Syntax) -> bool:
    """Whether the function's texts or keys, or the line itself, speak of a cut."""
    function = at.around("function") or at
    texts = [one.word("key") or one.text for one in function.walk() if one.kind == "string" or "key" in one.parts]
    return any(says("tells_of_cut", re.sub(r"\{.*?\}", "", text)) for text in texts if len(text) < 200)


def cut(value: Value, length: Value, at: Syntax, trace: Trace) -> Value:
    """The start of a text or a list."""
    trace.use(length)
    made = holding([value]).marked(*length.sources)
    owner = (at.part("callee") or at).part("object") or at
    is_list = re.search(r"(?i)[^su]s$|^(list|sorted)\(", owner.text)
    shortest = _SHORTEST_CUT_LIST if is_list else _SHORTEST_CUT_TEXT
    is_news = not (value.verbatim or value.marks("caught") or trace.aside)
    if is_news and (length.number or 0) >= shortest and not _tells_of_cut(at):
        return made.marked(Mark("cut", at, value=length.number))
    return made


def capped(value: Value, most: Value, at: Syntax) -> Mark | None:
    is_cap = value.argument and (most.number or 0) > 1 and not _tells_of_cut(at)
    return Mark("cap", at, value.argument, most.number) if is_cap else None


def contains(whole: Value, part: Value) -> Value | None:
    """`part in whole`, where that can be told."""
    if ARGUMENTS in whole.sources and whole.role and part.kind == "constant":
        return holding([whole.fields.get(part.words, NOTHING)])
    if part.role == "name" and whole.kind == "list" and whole.parts and all(p.kind == "constant" for p in whole.parts):
        return Value("constant", any(item.constant == part.constant for item in whole.parts), role="name")
    return None


def negated(value: Value, at: Syntax) -> Value:
    if (value := value.as_test).kind == "constant":
        return replace(value, constant=not value.constant, failure=None, other_tool="")
    made = holding([value])
    # `not (x is None)` is no longer a test for absence.
    made.sources = made.sources.difference(made.marks("absent"))
    return made.marked(Mark("absent", at, value.argument)) if value.argument else made


def equal(left: Value, right: Value, at: Syntax, trace: Trace) -> Value:
    left, right = (right, left) if left.kind == "constant" else (left, right)
    if left.kind == "constant":
        made = holding([left, right], "constant", constant=left.constant == right.constant)
        if "name" in (left.role, right.role):
            others = {left.words, right.words} - {trace.tool}
            made.role, made.other_tool = "name", others.pop() if len(others) == 1 else ""
        return made
    if right.kind == "constant" and right.constant in (None, "", "undefined"):
        return negated(left, at)
    if right.role == "name" or (TOOL_NAME in left.sources and isinstance(right.constant, str)):
        # One of the two names is not known, so this may be the branch of any other tool.
        return holding([left, right], "constant", constant=False)
    return derived(left, right)


def operate(operator: str, left: Value, right: Value, at: Syntax, trace: Trace) -> Value:
    if operator in _EQUAL:
        test = equal(left, right, at, trace)
        return test if _EQUAL[operator] else negated(test, at)
    if operator in ("in", "not in") and (found := contains(right, left)):
        return found if operator == "in" else negated(replace(found, argument=left.words), at)
    is_text = any(isinstance(one.constant, str) for one in (*left.options, *right.options))
    if operator in ("+", "+=") and is_text:
        return text_of([left, right], at)
    if operator == "%" and isinstance(left.constant, str):
        return text_of([replace(left, constant=left.words.replace("%s", "\0")), holding([right])], at)
    if operator == "/" and left.path.startswith("pathlib"):
        return holding([left, right], path=left.path, constant="/")
    made = trace.computed(left, right)
    if operator in (">", ">="):
        made.parts = [left, right]
    return made
