"""From the trace of one call to the facts that are kept of it."""

from collections.abc import Iterator

from auditkit.code.handlers.entries import Entry
from auditkit.code.handlers.names import TooLong
from auditkit.code.handlers.trace import Program
from auditkit.code.handlers.tracer import Tracer
from auditkit.code.handlers.values import ARGUMENTS, NOTHING, TOOL_NAME, Call, Mark, Value, holding
from auditkit.code.handlers.words import says
from auditkit.code.syntax import Syntax, bound_names
from auditkit.model.handler import FACT_KINDS
from auditkit.model.tool import Tool
from auditkit.reading.text import loosely

_MESSAGE_KEYS = ("content", "Content", "text", "Text")
_ERROR_FLAGS = ("isError", "IsError", "is_error")
_STRUCTURED_KEYS = ("structuredContent", "StructuredContent", "structured_content")
_NO_FALLBACKS = (None, "", -1)  # these stand for "not given"


def _object(role: str, **fields: Value) -> Value:
    return holding(fields.values(), "object", fields=fields, role=role, is_shared=True)


def _field(value: Value, keys: tuple[str, ...]) -> Value:
    return next((value.fields[key] for key in keys if key in value.fields), NOTHING)


def _message(value: Value, depth: int = 0) -> Iterator[Value]:
    """A result, and all that makes up its whole message, unless it may be marked as an error."""
    for option in value.options if depth < 8 else ():
        may_hold_flag = option.kind == "object" and option.parts and not option.syntax and depth == 0
        class_has_flag = (
            option.syntax and option.syntax.names.keys() & _ERROR_FLAGS and not option.fields.keys() & _ERROR_FLAGS
        )
        if _field(option, _ERROR_FLAGS).truth is False and not (may_hold_flag or class_has_flag):
            yield option
            yield from _message(_field(option, _MESSAGE_KEYS), depth + 1) if option.fields else ()
            if option.kind in ("list", "json", "text") and len(option.parts) == 1 and not option.role:
                yield from _message(option.parts[0], depth + 1)


class Traced:
    """One call of a tool with all its arguments, through one entry."""

    def __init__(self, program: Program, tool: Tool, entry: Entry) -> None:
        self.tool, self.entry = tool, entry
        tracer = Tracer(program, tool.name, entry.named)
        self.trace, self.result, self.is_whole = tracer.trace, NOTHING, False
        function = entry.function
        while function.kind != "function" and function.parts:  # to what an unknown wrapper holds
            function = next((part for part in function.parts if part.kind == "function"), function.parts[-1])
        self.language = function.syntax.language if function.syntax else ""
        try:
            if function.syntax:
                self.result = tracer.call(self._call(function.syntax))
                tracer.finish()
                self.is_whole = True
        except (TooLong, RecursionError):
            self.trace.followed = False

    def _call(self, function: Syntax) -> Call:
        """The call that the SDK makes."""
        fields = {
            name: Value(sources=frozenset({Mark("argument", argument=name)}), verbatim=frozenset({name}), argument=name)
            for name in (parameter.name for parameter in self.tool.parameters)
        }
        sent = holding(fields.values(), "object", fields=fields, role="arguments").marked(ARGUMENTS)
        parsed = holding([sent], "object", fields=fields, role="parsed")
        name = Value("constant", self.tool.name, role="name", sources=frozenset({TOOL_NAME}))
        inner = _object("", name=name, Name=name, arguments=sent, Arguments=sent)
        request = _object("request", params=inner, Params=inner, arguments=sent, Arguments=sent)
        context = Value(path="context")
        parameters = [one for one in function.parameters if one.text not in ("self", "cls")]
        names = [one.text if self.language == "go" else " ".join(bound_names(one)) for one in parameters]
        way = self.entry.way
        takes_keywords = way == "registered" or fields.keys() & names or "**" in function.word("parameters")
        if self.language == "python" and way in ("registered", "named") and takes_keywords:
            named = {key: value.marked(Mark("parsed"), ARGUMENTS) for key, value in fields.items()}
            return Call(function, self.entry.function, [], named | {"**": context})

        def guessed(parameter: Syntax, text: str) -> Value:
            if says("request_name", text):
                return request
            if way == "branch" and says("name_name", text):
                return name
            is_pattern = parameter.text.startswith("{") and fields.keys() & text.split()
            return parsed if is_pattern or says("arguments_name", text.partition(" ")[0]) else context

        if way == "dispatcher" and self.language == "python":
            given = [context, inner] if names and says("context_name", names[0]) else [name, sent]
        elif way == "dispatcher" or (way == "registered" and self.language == "typescript"):
            given = [request if way == "dispatcher" else parsed, context]
        else:
            given = list(map(guessed, parameters, names))
            if self.language == "go" and given and given[-1] is context and not says("context_name", names[-1]):
                given[-1] = parsed
        return Call(function, self.entry.function, given, {})

    @property
    def used(self) -> set[str]:
        return {mark.argument for mark in self.trace.used if mark.kind == "argument"}

    def marks(self, handler: Syntax) -> Iterator[Mark]:
        if self.is_whole:
            yield from (mark for mark in self.trace.seen if mark.kind in FACT_KINDS)
            yield from self._of_arguments(handler)
            yield from self._of_results()

    def _of_arguments(self, handler: Syntax) -> Iterator[Mark]:
        trace, offered = self.trace, [parameter.name for parameter in self.tool.parameters]
        used = self.used
        shown = {mark.argument for mark in self.result.marks("argument")}
        read = {mark.argument: mark.at for mark in trace.seen if mark.kind == "read"}
        writes = any(mark.kind == "write" for mark in trace.seen)
        # If no argument seems to be used, they more likely arrive in a way that we do not know.
        has_arrived = used or shown or (len(offered) == 1 and read and self.entry.is_sure)
        if has_arrived and not says("records", self.tool.name):
            for name in (name for name in offered if name not in used):
                if name not in shown:
                    yield Mark("unused", read.get(name, handler), name)
                elif writes and used:
                    yield Mark("echoed", read.get(name, handler), name)
        is_filled = Mark("parsed") in trace.used
        defaults = {p.name for p in self.tool.parameters if is_filled and p.schema.get("default") is not None}
        for mark in trace.used:
            if mark.kind == "fallback" and mark.argument not in defaults:
                if mark.value not in _NO_FALLBACKS and (mark.value != 0 or mark.value is False):
                    yield mark
            # A limit that is compared elsewhere is the size of one page of many.
            elif mark.kind == "least" and not trace.is_checked(mark.argument) and not self._tells(mark.argument):
                yield mark._replace(kind="cap")
            elif mark.kind == "hidden" and mark._replace(kind="read") in trace.seen and not _is_old_name(mark, used):
                yield mark
        yield from (mark for mark in trace.tested if mark.kind == "confined")

    def _tells(self, argument: str) -> bool:
        """Whether the result gives the argument's value."""
        parts = (part for one in _message(self.result) for part in (one, *one.fields.values()))
        return any(argument == part.argument or argument in part.verbatim for part in parts)

    def _of_results(self) -> Iterator[Mark]:
        for result in self._results():
            message = list(_message(result))
            # Where we do not know the caller, only what is plainly the SDK's result is sure to be sent as it is.
            objects = (one for one in message[:2] if one.kind == "object")
            is_result = any(one.path or one.fields.keys() & {"content", "Content"} for one in objects)
            if not message or not (is_result or self.entry.is_sure):
                continue
            failures = [one.failure for one in message if one.failure]
            if not any(says("answers", key) for one in message for key in one.fields):
                yield from (failure for failure in failures if failure not in self.trace.dealt_with)
            if not result.failure:
                yield from result.marks("cut")
                yield from self._of_success(result, [one for one in message if not one.failure])

    def _of_success(self, result: Value, message: list[Value]) -> Iterator[Mark]:
        structured = _field(result, _STRUCTURED_KEYS)
        if structured is NOTHING:
            texts = (one for one in message if one.kind == "json")
            yield from (Mark("json", one.at) for one in texts if not all(part.failure for part in one.parts[0].options))
        if not (self.entry.is_sure and self.tool.output.raw and _is_literal(result)):
            return
        if self.language == "python" and self.entry.way == "registered" and not result.path:
            structured = result
        elif structured is NOTHING and self.language == "typescript" and not result.marks("failure"):
            yield Mark("result", result.at)
        for option in filter(_is_literal, structured.options):
            yield Mark("result", option.at, value=tuple(option.fields))

    def _results(self) -> Iterator[Value]:
        for option in self.result.options:
            if self.language != "go":
                yield option
            elif option.kind == "list" and option.parts and option.parts[-1].truth is False:  # with no error
                result, output = option.parts[0], option.parts[1] if len(option.parts) == 3 else NOTHING
                if output.truth is False:
                    yield from result.options
                elif result.truth is False:  # the SDK makes a result of the typed output
                    yield from output.options


def _is_old_name(hidden: Mark, used: set[str]) -> bool:
    """Whether it is another spelling of an argument that is used too, or what one falls back to."""
    own, line = loosely(hidden.argument), hidden.at.file.lines[hidden.at.line - 1] if hidden.at else ""
    return any(
        own in loosely(name) or loosely(name) in own or (name in line and says("alternative", line)) for name in used
    )


def _is_literal(value: Value) -> bool:
    """Whether all its keys are known."""
    return (
        value.kind == "object" and bool(value.at) and not (value.parts or value.is_shared or value.syntax or value.role)
    )


def start_prints(serve: Syntax) -> list[Syntax]:
    """The prints in the same block as a call that serves, if that is over stdio."""
    block = serve.around("block") or serve
    is_stdio = "stdio" in block.text.lower() or serve.text.endswith("()")
    while_serving = (one for one in block.children if one.line < serve.line or serve.language == "typescript")
    return [one for one in while_serving if is_stdio and says("plain_print", one.text)]
