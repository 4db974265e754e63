"""Where a handler does not do what its definition says. Each finding rests on one line of the code."""

from typing import Any

from auditkit.model.data import as_list
from auditkit.model.handler import Fact
from auditkit.model.places import by_file
from auditkit.model.text import code, codes
from auditkit.reading import against_code
from auditkit.reading.actions import described
from auditkit.reading.effects import effect_of, harm_of, program_of
from auditkit.reading.handler import fact_on, facts_of
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.results import result_of
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.writes import risky_defaults
from auditkit.rules.base import Case, Fault, Faults, rule
from auditkit.rules.edits import add_sentence, set_hints


def _shown(case: Case, fact: Fact, parameter: ParameterReading | None = None, **more: Any) -> Fault:
    """The line's text is the evidence, so a line that only moves reopens no decision."""
    fault = case.at(parameter, **more) if parameter else case.fault(**more)
    return fault._replace(evidence=fact["line"], location=fact["place"])


IGNORED = Case(
    one="{tool} offers {parameter}, and its handler never uses what is sent.",
    many="{tools} offer {parameter}, and their handlers never use what is sent.",
    harm="The call succeeds as if the argument had been obeyed.",
    fix="Pass {parameter} on, or take it out of the schema.",
)
IGNORED_SAFEGUARD = IGNORED._replace(
    harm="A call can then act in another place, or on more, than the caller asked for, and still succeed."
)
ECHOED = IGNORED._replace(
    one="{tool} repeats {parameter} in its result, and leaves it out of what it writes.",
    many="{tools} repeat {parameter} in their results, and leave it out of what they write.",
)


@rule("P1", theme="agree", kind="ignored-argument", needs="code")
def ignored_argument(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Arguments that have no effect.

    A model that sets a filter, a target or a dry run believes that it was applied, and nothing tells it otherwise.

    Need: Use each argument that the schema offers, or take it out.
    Done: Each argument reaches the work that the tool does.
    Bad: {"parameters": {"year": {}}, "code": "def get_book(year): return find()"}
    Good: {"parameters": {"year": {}}, "code": "def get_book(year): return find(year)"}
    """
    for parameter in tool.parameters:
        if (fact := fact_on(parameter, "unused", "echoed")) and not against_code.is_said_to_be_ignored(parameter):
            matters, writes = against_code.holds_back(parameter), effect_of(tool).does in ("writes", "destroys", "runs")
            severity = "P0" if matters and harm_of(tool) else "P1" if matters or writes else "P2"
            case = ECHOED if fact["kind"] == "echoed" else IGNORED_SAFEGUARD if matters and writes else IGNORED
            yield _shown(case, fact, parameter, severity=severity, weight=2 * matters + writes)


HIDDEN = Case(
    one="{tool} reads {item} from its arguments, and the schema does not offer that.",
    many="{tools} read {item} from their arguments, and their schemas do not offer that.",
    harm="A model cannot know of it, and a client may refuse a call that has it.",
    fix="Add {item} to the schema, or correct the spelling in the handler.",
)


@rule("P2", theme="agree", kind="hidden-argument", needs="code")
def hidden_argument(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Arguments that the handler reads and the schema lacks.

    Either a choice is out of every model's reach, or a misspelt name makes an offered one do nothing.

    Need: Offer each argument that the handler reads, under the same name.
    Done: The handler reads only what the schema offers.
    Bad: {"code": "case 'get_book': return find(args.year)"}
    Good: {"parameters": {"year": {}}, "code": "case 'get_book': return find(args.year)"}
    """
    is_open = not tool.input.raw or tool.input.raw.get("additionalProperties") not in (None, False)
    for fact in facts_of(tool, "hidden") if not is_open else ():
        name = fact["argument"]
        if not name.startswith("_") and all(field.name != name for field in tool.fields):
            yield _shown(HIDDEN, fact, pointer="/inputSchema", subject=name, item=code(name))


OTHER_DEFAULT = Case(
    one="{tool} states a default of {stated} for {parameter}, and its handler falls back to {real}.",
    many="{tools} state defaults that their handlers do not use.",
    harm="A call that leaves the argument out gets something else than it was promised.",
    fix="Use one default for {parameter}, in the definition and in the handler.",
    question="Is the default of {parameter} meant to be {stated} or {real}?",
)


@rule("P1", theme="agree", kind="default-differs", needs="code")
def real_default_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Defaults that the handler does not use.

    A model leaves out an argument whose default suits it, and cannot see that another value was taken.

    Need: Take the default in the definition and in the handler from one constant.
    Done: Each stated default is the one that applies.
    Bad: {"parameters": {"weeks": {"default": 8}}, "code": "case 'get_book': return find(args.weeks ?? 3)"}
    Good: {"parameters": {"weeks": {"default": 8}}, "code": "case 'get_book': return find(args.weeks ?? 8)"}
    """
    for parameter in tool.parameters:
        if found := against_code.contradicted_default(parameter):
            stated, fact = found
            yield _shown(OTHER_DEFAULT, fact, parameter, stated=code(stated), real=code(fact["value"]))


CAPPED = Case(
    one="{tool} lowers {parameter} to {most}, and neither the definition nor the result says so.",
    many="{tools} lower a limit, and neither their definitions nor their results say so.",
    harm="A model takes a part for the whole.",
    fix="State the maximum of {parameter}, and say in the result when it was applied.",
)
CUT = Case(
    one="{tool} cuts a text or a list in its result after {most} characters or items, and does not say so.",
    many="{tools} cut a part of their results, and their definitions do not say so.",
    harm="A model takes a part for the whole.",
    fix="State the limit in the description, and offer a way to get the rest.",
)


@rule("P2", theme="read", kind="silent-limit", needs="code")
def silent_limit(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Limits that nothing tells of.

    A model that asked for 200 and got 60 reports that there are 60.

    Need: State each limit in the definition, and say in the result when it was reached.
    Done: No argument is lowered and no result is cut without a word.
    Bad: {"parameters": {"limit": {}}, "code": "def get_book(limit): return find(min(limit, 60))"}
    Good: {"parameters": {"limit": {"maximum": 60}}, "code": "def get_book(limit): return find(min(limit, 60))"}
    Fixed: {"parameters": {"limit": {"description": "At most 60."}}}
    """
    for parameter in tool.parameters:
        if (cap := fact_on(parameter, "cap")) and not against_code.states_limit(tool, cap):
            most = f"{cap['value']:,g}"
            yield _shown(CAPPED, cap, parameter, most=most, edit=add_sentence(parameter, f"At most {most}.", False))
    for cut in [fact for fact in facts_of(tool, "cut") if not against_code.states_limit(tool, fact)][:1]:
        yield _shown(CUT, cut, pointer="/description", most=f"{cut['value']:,.0f}")


AS_SUCCESS = Case(
    one="{tool} can return a failure as an ordinary result.",
    many="{tools} can return failures as ordinary results.",
    harm="Clients, logs and retries take the call for a success, and a model may do so too.",
    fix="Mark the result with `isError`, or raise an error that the SDK marks.",
)
AS_SUCCESS_OFTEN = AS_SUCCESS._replace(one="{tool} can return a failure as an ordinary result, in {lines}.")
AS_SUCCESS_SHARED = AS_SUCCESS._replace(fix="Mark that failure with `isError`, in the code that the tools share.")


@rule("P1", theme="read", kind="error-as-success", needs="code")
def error_as_success(surface: SurfaceIndex) -> Faults:
    """Failures that come back as successes.

    Only `isError` tells a client that a call failed. Without it a model may report a write that never happened.

    Need: Mark each failure with `isError`, or raise an error that the SDK marks.
    Done: No handler returns a failure as an ordinary result.
    Bad: {"code": "def get_book(): return 'Error: the catalogue is down.'"}
    Good: {"code": "def get_book(): raise ToolError('The catalogue is down.')"}
    """
    failures = {tool.name: found for tool in surface.by_name.values() if (found := against_code.failures(tool))}
    places = {fact["place"] for found in failures.values() for fact in found}
    case = AS_SUCCESS_SHARED if len(places) == 1 < len(failures) else AS_SUCCESS
    for name, found in failures.items():
        if len(own := {fact["place"] for fact in found}) > 1:
            yield _shown(AS_SUCCESS_OFTEN, found[0], tool=name, lines=by_file(own))
        else:
            yield _shown(case, found[0], tool=name)


FIELD_ABSENT = Case(
    one="{tool} can return a result without {item}, which its output schema requires.",
    many="{tools} can return results that lack what their output schemas require.",
    harm="Such a call fails validation after the work is done.",
    fix="Always return {item}, or make it optional in the output schema.",
)
NO_STRUCTURE = Case(
    one="{tool} has an output schema, and can return a success with no structured content.",
    many="{tools} have output schemas, and can return a success with no structured content.",
    harm="Such a call fails validation after the work is done.",
    fix="Return `structuredContent` with each success.",
)


@rule("P1", theme="agree", kind="broken-promise", needs="code")
def result_lacks_field(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that lack what the output schema requires.

    The SDK or the client refuses such a result, and the model sees an error for a call that worked.

    Need: Return each required field on every path, or make it optional.
    Done: Each result that the handler builds meets the output schema.
    Bad: {"outputSchema": {"required": ["shelf"]}, "code": "def get_book(): return {'title': 'Dune'}"}
    Good: {"outputSchema": {"required": ["shelf"]}, "code": "def get_book(): return {'shelf': 3}"}
    """
    # The Python SDKs put what is not an object under `result` by themselves.
    required = [name for name in as_list(tool.output.raw.get("required")) if name != "result"]
    for fact in facts_of(tool, "result") if tool.output.raw else ():
        if fact["value"] is None:
            yield _shown(NO_STRUCTURE, fact, pointer="/outputSchema")
        elif absent := [name for name in required if name not in fact["value"]]:
            yield _shown(FIELD_ABSENT, fact, pointer="/outputSchema", subject="fields", item=codes(absent))


AS_TEXT = Case(
    one="{tool} turns its data into text, and returns no structured content.",
    many="{tools} turn their data into text, and return no structured content.",
    harm="A program has to parse the text, and nothing says which fields it has.",
    fix="Return the data as `structuredContent` too, and declare an output schema.",
    covers=("no-output-schema",),
    weight=-1,
)


@rule("P2", theme="read", kind="json-as-text", needs="code")
def json_as_text(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Data that is returned as text.

    Code that calls the tool has to guess the shape of the text, and indented JSON costs a model more tokens.

    Need: Return data as structured content, under an output schema.
    Done: No handler serialises its data into a text block alone.
    Bad: {"code": "def get_book(): return json.dumps(find())"}
    Good: {"code": "def get_book(): return find()"}
    """
    is_probed = any(probe["json_as_text"] for probe in result_of(tool).successes)  # then that is the finding
    return (_shown(AS_TEXT, fact, pointer="/outputSchema") for fact in facts_of(tool, "json") if not is_probed)


_BREAKS_STDIO = "Over stdio the client reads that as a message, and some clients drop the connection."
PRINTS = Case(
    one="{tool} can print to stdout during a call.",
    many="{tools} can print to stdout during a call.",
    harm=_BREAKS_STDIO,
)
PRINTS_AT_START = Case(one="The server prints to stdout as it starts.", harm=_BREAKS_STDIO)


def _serves_stdio(surface: SurfaceIndex) -> bool:
    return bool(surface.code and "stdio" in surface.code["uses"] and surface.snapshot.transport in ("stdio", "file"))


@rule("P1", theme="load", kind="stdout-noise", needs="code")
def prints_to_stdout(surface: SurfaceIndex) -> Faults:
    """Prints to stdout in a stdio server.

    Stdout carries the protocol, so any other line on it is a broken message.

    Need: Print to stderr, or use a logger.
    Done: Only the SDK writes to stdout.
    Bad: {"code": "def get_book(): print('Looking')"}
    Good: {"code": "def get_book(): print('Looking', file=sys.stderr)"}
    """
    for tool in surface.by_name.values() if _serves_stdio(surface) else ():
        yield from (_shown(PRINTS, fact, tool=tool.name) for fact in facts_of(tool, "print"))


@rule("P1", theme="load", kind="stdout-noise", needs="code")
def prints_at_start(surface: SurfaceIndex) -> Faults:
    """A print to stdout as a stdio server starts.

    It is the first line that each client reads, and it is no message of the protocol.

    Need: Print to stderr, or use a logger.
    Done: Nothing is printed to stdout at the start.
    Bad: {"code": "def get_book(): pass\\nprint('Ready')"}
    Good: {"code": "def get_book(): pass\\nprint('Ready', file=sys.stderr)"}
    """
    if surface.code and _serves_stdio(surface) and not surface.snapshot.noise:  # what the pull saw is told already
        yield from (_shown(PRINTS_AT_START, fact) for fact in surface.code["prints"][:1])


SPLICED = Case(
    one="{tool} pastes {parameter} into {language}, unquoted and unchecked.",
    many="{tools} paste an argument into {language}, unquoted and unchecked.",
    harm="Whoever can influence that text can change what is run.",
    weight=2,
)
# By language: its name in a sentence, and the fix.
_SPLICES = {
    "shell": ("a shell command", "Start the program without a shell, and pass its arguments as a list."),
    "code": ("code that it evaluates", "Pass the value as data, and evaluate no text that holds it."),
    "SQL": ("SQL", "Bind the value as a parameter. Quote the name of a table or a column, or check it against a list."),
}


@rule("P1", theme="trust", kind="runs-anything", needs="code")
def argument_is_spliced(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Arguments that become part of a command, of code or of SQL.

    A tool that looks harmless then runs anything, for whoever can put text in front of the model.

    Need: Pass arguments as a list or as bound values, never as part of the text that is run.
    Done: No argument reaches a shell, an evaluator or a database as syntax.
    Bad: {"parameters": {"isbn": {"type": "string"}}, "code": "def get_book(isbn): os.system(f'find {isbn}')"}
    Good: {"parameters": {"isbn": {"type": "string"}}, "code": "def get_book(isbn): subprocess.run(['find', isbn])"}
    """
    for parameter in tool.parameters if not program_of(tool) else ():
        schemas = (parameter.schema, parameter.item, *(branch for _, branch in parameter.branches))
        is_free = not parameter.enum and not any(schema.keys() & {"pattern", "format", "const"} for schema in schemas)
        if is_free and parameter.takes_text and (fact := fact_on(parameter, "splice")):
            language, fix = _SPLICES[fact["value"]]
            # Beside a tool that runs any SQL, this opens nothing new.
            is_known = fact["value"] == "SQL" and any(program_of(other) for other in surface.tools)
            severity = "P2" if is_known else "P0" if tool.marked_read_only and fact["value"] != "SQL" else "P1"
            yield _shown(SPLICED._replace(fix=fix), fact, parameter, language=language, severity=severity)


WRITES_UNSAID = Case(
    one="{tool} is described as a read, but its handler {deed}.",
    many="{tools} are described as reads, but their handlers write.",
    harm="A model has no reason to check with the user first.",
    fix="Say in the description what a call changes, and set `readOnlyHint: false`.",
)


@rule("P1", theme="trust", kind="false-safety", needs="code")
def reader_writes(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Tools that are described as reads, and write.

    Models call what reads freely, and users approve it without a look. Logs, caches and temporary files do not count.

    Need: Say what the tool changes, or move the write to a tool of its own.
    Done: No tool that is described as a read changes anything.
    Bad: {"code": "def get_book(): requests.delete('https://library.example/holds/1')"}
    Good: {"code": "def get_book(): requests.get('https://library.example/holds/1')"}
    Fixed: {"annotations": {"readOnlyHint": false}}
    """
    effect = effect_of(tool)
    if (
        effect.ground == "code"
        and effect.does in ("writes", "destroys")
        and described(tool).only_reads
        and not tool.is_marked
    ):
        deed = "deletes something" if effect.does == "destroys" else "writes"
        edit = set_hints(tool, False, readOnlyHint=False)
        yield WRITES_UNSAID.fault("/description", effect.evidence, location=effect.place, deed=deed, edit=edit)


REFUSES = Case(
    one="{tool} refuses a call that selects nothing, and its definition does not say so.",
    many="{tools} refuse a call that selects nothing, and their definitions do not say so.",
    weight=-1,
)


@rule("P2", theme="call", kind="undeclared-constraint", needs="code")
def unstated_requirement(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Optional arguments of which the handler needs one.

    The call does no harm, but a model learns what it must send only from the error.

    Need: Say which arguments a call needs at least.
    Done: Each definition says which of its optional arguments a call cannot do without.
    Bad: {"name": "delete_loans", "parameters": {"filter": {}}, "code": "case 'delete_loans': if (!args.filter) throw
        Error(); drop(args)"}
    Good: {"name": "delete_loans", "parameters": {"filter": {}}, "required": ["filter"]}
    """
    for kind, parameter in risky_defaults(tool):
        if kind == "refused" and (fact := fact_on(parameter, "refusal")):
            yield _shown(REFUSES, fact, parameter)


UNLISTED = Case(
    one="The code also declares {tools_left}, which the server did not list, so this audit does not cover that.",
    fix="Pull the server with the settings that turn on all its tools, or remove what is no longer used.",
)


@rule("P3", theme="know", kind="docs")
def unlisted_tools(surfaces: list[SurfaceIndex]) -> Faults:
    """Tools that the code declares and the server did not list.

    A setting may turn them on for some users, and no audit has seen them.

    Need: Audit the server with all its tools on, or remove those that are no longer used.
    Done: Each tool in the code is in an audited list.
    Bad: {"code": "def burn_book(): pass"}
    Good: {"code": "def get_book(): pass"}
    """
    declared = {name: fact for s in surfaces if s.code for name, fact in s.code["unlisted"].items()}
    if names := sorted(declared.keys() - {name for surface in surfaces for name in surface.by_name}):
        yield UNLISTED.fault("", ", ".join(names), tools_left=codes(names), location=declared[names[0]]["place"])
