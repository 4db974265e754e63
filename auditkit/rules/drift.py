"""Surfaces and documents that disagree on what exists."""

from collections.abc import Iterator, Sequence

from auditkit.analysis.inventory import inventory
from auditkit.model.data import nearest, plain
from auditkit.model.evidence import Document, ListedTool, Mention
from auditkit.model.text import ALL, code, codes, listing, quote
from auditkit.reading.index import SurfaceIndex, tools_by_name
from auditkit.reading.stated_values import other_default, values_outside_enum
from auditkit.reading.text import loosely
from auditkit.reading.tool import ToolReading
from auditkit.reading.tool_names import names_of
from auditkit.rules.base import Case, Fault, Faults, rule

_READ_BY_MODELS = (".mdc", "rules", "agents.md", "claude.md", "gemini.md", "skill.md", "instructions.md", "llms.txt")


def _in(case: Case, document: Document, line: int, evidence: str, subject: str, **more: str) -> Fault:
    file, location = document["file"], f"{document['file']}:{line}"
    return case.fault(
        "", evidence, subject=f"{file} {subject}", location=location, place=code(location), file=code(file), **more
    )


def _whole(surfaces: Sequence[SurfaceIndex]) -> bool:
    return not any(surface.snapshot.cut_short for surface in surfaces)


ONLY_ON_SOME = Case(
    one="No surface but {having} offers {some}.",
    harm="A prompt that works there fails on the others.",
    fix="Offer {names} on every surface, or declare the difference.",
    severity="P0",
)
DEFINED_DIFFERENTLY = Case(
    one="The surfaces differ in the {part} of {some}.",
    fix="Serve one definition of {names} everywhere, or declare the difference.",
)


@rule("P1", theme="know", kind="docs")
def surfaces_differ(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """Surfaces that offer different tools, or different definitions of one.

    A prompt or a workflow that was tested on one surface fails on another, and nobody can say what the product offers.

    Need: Generate every surface from one list of tools. Record an intended difference under `[intended]` in
        `audit.toml`.
    Done: Each difference between surfaces is declared as intended.
    Bad: {"surfaces": [{"name": "get_book"}, {"name": "get_loan"}]}
    Good: {"surfaces": [{"name": "get_book"}, {"name": "get_book"}]}
    """
    found, intention = inventory(*surfaces), surfaces[0].settings.intention
    for having, tools in found.partial().items() if _whole(surfaces) else ():
        if names := [name for name in tools if not intention(name)]:
            subject, told = (
                "only on " + ", ".join(sorted(having)),
                {"some": codes(names, 5), "names": codes(names, ALL)},
            )
            yield ONLY_ON_SOME.fault(
                "", ", ".join(names), subject=subject, surfaces=having, having=codes(having), **told
            )
    comparable = not any(surface.snapshot.unsaid for surface in surfaces)  # a partial definition differs from any
    for part, tools in found.by_difference().items() if comparable else ():
        if names := [name for name in tools if not intention(name)]:
            severity = "P2" if part in ("wording", "metadata", "schema dialect") else "P1"
            told = {"some": codes(names, 5), "names": codes(names, ALL), "part": part}
            yield DEFINED_DIFFERENTLY.fault("", ", ".join(names), subject=part, severity=severity, **told)


WRONG_COUNT = Case("{place} counts {count} tools ({said}), but {actual}.", fix="Correct the count in {file}.")


@rule("P2", theme="know", kind="docs")
def docs_wrong_count(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """A count of tools in the docs that matches no surface.

    Users and models cannot tell whether tools are missing from their client or from the docs.

    Need: Take counts from the generated manifest, or leave them out.
    Done: Each count in docs and tests equals that of a named surface.
    Bad: {"docs": "The server provides 3 tools."}
    Good: {"docs": "The server provides 1 tools."}
    """
    real = {len(surface.tools) for surface in surfaces} | {len(tools_by_name(surfaces))}
    actual = listing(f"{code(surface.name)} has {len(surface.tools)}" for surface in surfaces)
    for document in surfaces[0].evidence.docs if _whole(surfaces) else ():
        for claim in document["counts"]:
            if claim["count"] not in real:
                count, said = str(claim["count"]), quote(claim["text"], 70)
                yield _in(
                    WRONG_COUNT, document, claim["line"], claim["text"], count, count=count, said=said, actual=actual
                )


NO_SUCH_TOOL = Case("{place} names {name}, which no surface offers.", fix="Correct or remove {name} in {file}.")
MISNAMED_TOOL = NO_SUCH_TOOL._replace(
    one="{place} names {name}, which no surface offers; the nearest real name is {close}."
)


@rule("P1", theme="know", kind="docs")
def docs_name_missing_tool(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """Tools that the docs name and no surface offers.

    People and rule files teach that name to a model, which then calls a tool that is not there.

    Need: Correct or remove the name, or say how the tool is enabled.
    Done: Each tool in the docs exists, or is marked as optional.
    Bad: {"docs": "- `get_book`\\n- `get_loan`"}
    Good: {"docs": "- `get_book`\\n- `get_loan` (off by default)"}
    """
    tools = tools_by_name(surfaces)
    loose = {loosely(name): name for name in tools}
    for document in surfaces[0].evidence.docs if _whole(surfaces) else ():
        excused = {entry["name"] for entry in document["listed"] if entry["excused"]}
        # A stale entry in a list only misleads its reader. A model that is given the name calls it.
        stale = "P1" if document["file"].lower().endswith(_READ_BY_MODELS) else "P2"
        named: list[tuple[Mention, str]] = [(entry, stale) for entry in document["listed"]]
        named += [
            (m, "P1")
            for m in document["mentions"]
            if loosely(m["name"]) in loose
            or any(names_of(surface).looks_like_a_tool(m["name"]) for surface in surfaces)
        ]
        for entry, severity in named:
            name = entry["name"]
            # A title such as "Fetch" is no claim about the name of `fetch`.
            if name not in tools and name not in excused and not (name.istitle() and name.lower() in tools):
                close = (
                    loose.get(loosely(name))
                    or nearest(name, tools.keys() - set(document["seen"]))
                    or nearest(name, tools)
                )
                case = MISNAMED_TOOL if close else NO_SUCH_TOOL
                level = "P3" if close and close.lower() == name.lower() else severity
                yield _in(case, document, entry["line"], name, name, severity=level, name=code(name), close=code(close))


LEFT_OUT = Case("{place} lists {share} tools, and leaves out {some}.", fix="Add {names} to {file}.")


@rule("P2", theme="know", kind="docs")
def docs_omit_tool(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """Tools that a list in the docs leaves out.

    A user who approves the server by its docs does not know that these tools come with it.

    Need: Replace the list with the generated tool reference.
    Done: Each list of tools is complete.
    Bad: {"tools": [{"name": "get_book"}, {"name": "get_loan"}, {"name": "get_fine"}], "docs": "- `get_book`\\n-
        `get_loan`"}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_loan"}], "docs": "- `get_book`\\n- `get_loan`"}
    """
    tools, documents = tools_by_name(surfaces), surfaces[0].evidence.docs
    for document in documents:
        listed = {loosely(entry["name"]) for entry in document["listed"]}
        covered = [name for name in tools if loosely(name) in listed]
        if len(covered) < 2 and len(document["seen"]) >= max(3, len(tools) * 0.7):
            covered = document["seen"]  # it takes the tools in turn, in running text
        missing = sorted(tools.keys() - set(covered) - set(document["seen"]))
        # One of several pages need not list everything, and neither must a list of highlights.
        elsewhere = {entry["name"] for other in documents if other is not document for entry in other["listed"]}
        tries = len(covered) > 1 and len(covered) >= len(tools) * (0.8 if document["partial"] else 0.5)
        if missing and tries and not (set(missing) <= elsewhere and elsewhere.isdisjoint(covered)):
            line = next((entry["line"] for entry in document["listed"]), 1)
            told = {
                "share": f"{len(covered)} of {len(tools)}",
                "some": codes(missing, 12),
                "names": codes(missing, ALL),
            }
            yield _in(LEFT_OUT, document, line, ", ".join(missing), "", **told)


def _parameter_drift(entry: ListedTool, tool: ToolReading) -> Iterator[tuple[int, str, str, str]]:
    """The line, what it says, a subject and a severity: none, if it is no fault."""
    real = {field.name: field for field in reversed(tool.fields)}
    for claim in entry["parameters"]:
        name, text, line = claim["name"], claim["text"], claim["line"]
        field, of = real.get(name.partition(".")[0]), f"{code(name)} of {code(tool.name)}"
        if field is None:
            if not any(name in map(plain, other.enum) for other in tool.fields):
                hint = f"; the nearest is {code(close)}" if (close := nearest(name, real)) else ""
                yield line, f"gives a parameter {of}, which does not exist{hint}", name, "P1"
        elif stated := other_default(field, text):
            default = code(field.schema["default"])
            yield line, f"gives {code(stated)} as the default for {of}, and the schema {default}", name, "P1"
        elif extra := values_outside_enum(field, text):
            yield line, f"offers {codes(extra)} for {of}, which the enum refuses", name, "P1"
    left_out = sorted(parameter.name for parameter in tool.parameters if parameter.name not in entry["words"])
    missing = [name for name in left_out if not real[name].is_deprecated] or left_out
    if missing and any(claim["name"] in real for claim in entry["parameters"]):
        required = any(real[name].required for name in missing)
        yield (
            entry["line"],
            f"lists the parameters of {code(tool.name)} without {codes(missing, 12)}",
            "",
            "" if real[missing[0]].is_deprecated else "P2" if required else "P3",
        )


WRONG_PARAMETER = Case("{place} {said}.", fix="Bring the parameters in {file} in line with the schemas.")


@rule("P1", theme="know", kind="docs")
def docs_wrong_parameter(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """Parameters, values and defaults in the docs that differ from the schema.

    A call that follows the docs is refused, or does something else.

    Need: Generate the parameter lists from the manifest.
    Done: Each documented parameter, value and default matches the schema.
    Bad: {"parameters": {"isbn": {}}, "docs": "- `get_book`\\n  - `code` (string): The ISBN"}
    Good: {"parameters": {"isbn": {}}, "docs": "- `get_book`\\n  - `isbn` (string): The ISBN"}
    """
    for document in surfaces[0].evidence.docs:
        for entry in document["listed"]:
            variants = [
                s.by_name[entry["name"]] for s in surfaces if entry["name"] in s.by_name and not entry["excused"]
            ]
            # Docs that are true of one surface have not drifted.
            for line, said, subject, severity in min(
                (list(_parameter_drift(entry, tool)) for tool in variants), key=len, default=[]
            ):
                # Docs may well leave out what is deprecated, so that is hidden, and only there to be looked up.
                grade = {"severity": severity or "P3", "confidence": "" if severity else "low"}
                yield _in(WRONG_PARAMETER, document, line, said, f"{entry['name']} {subject}", said=said, **grade)
