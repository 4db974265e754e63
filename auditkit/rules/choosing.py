"""Principles 1 to 4: can a model tell that this is the tool to call?"""

from auditkit.model.text import codes, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.sentences import without_headings
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Fault, Faults, rule


@rule("P2", theme="choose", principle="clear-description")
def unclear_description(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that add nothing to the name.

    The description is all that a model has to choose by. One that repeats the name costs tokens and settles nothing.

    Need: Say what comes back, and the scope, behaviour or limit that the name does not give.
    Done: Each description holds at least one fact beyond the tool's name.
    Source: github.com/danny-avila/LibreChat/issues/13209
    Bad: {"description": "Get a specific book."}
    Good: {"description": "Returns a book's title, author and shelf."}
    """
    does = tool.described
    wanted = "what it changes and what comes back" if does.action in ("creates", "changes") else "what comes back"
    if not tool.description.strip():
        yield Fault(
            "The tool has no description.",
            f"Describe what it does, and {wanted}.",
            "/description",
            severity="P1",
            gist="can only be picked by name, for lack of a description",
        )
    elif tool.text.language == "other":
        yield UNKNOWN
    elif (added := tool.new_words) < 2:
        if does.action == "deletes":
            wanted = "what else goes with it, and whether it can be undone"
        how_little = "says little more than the name" if added else "only says the name again"
        message = f"The description, {quote(without_headings(tool.narrative), 90)}, {how_little}."
        fix = f"Say in the description {wanted}."
        # One word can be a real fact, and only a reader can tell.
        yield Fault(message, fix, "/description", tool.description, confidence="low" if added else "high")
    else:
        yield PASS


@rule("P2", theme="choose", principle="symptom-triggers")
def no_trigger(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that name a function and not a situation.

    A model starts from what the user said or what just went wrong, and matches that against the descriptions.

    Need: Add one sentence that begins "Use when", and names the situation in a user's words.
    Done: Each description says when to use the tool.
    Bad: {"description": "Returns a book's title, author and shelf."}
    Good: {"description": "Returns a book's shelf. Use when a reader cannot find it."}
    """
    if tool.unreadable:
        yield UNKNOWN
    elif tool.triggers:
        yield PASS
    else:
        yield Fault("The description does not say when to use the tool.", "", "/description", tool.description)


@rule("P2", theme="choose", principle="negative-space", confidence="medium", kind="confusable")
def no_boundary(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Close siblings with no word on which to pick.

    Most wrong calls are a wrong choice between two tools that both look right.

    Need: In each description, name the sibling and the case in which it is the better choice.
    Done: Each tool with a close sibling names it, or says when not to be used.
    Bad: {"tools": [{"name": "list_books"}, {"name": "search_books"}]}
    Good: {"tools": [{"name": "list_books", "description": "To find one by title, use search_books instead."},
        {"name": "search_books", "description": "Do not use this to browse a shelf."}]}
    """
    if tool.boundaries:
        yield PASS
    elif not (others := surface.siblings.get(tool.name)):
        yield NA
    elif tool.unreadable:
        yield UNKNOWN
    else:
        rivals = codes(others, 3, "or")
        message = f"A model could pick {rivals} for the same request, and is not told when that is the better choice."
        close = any(surface.jobs[tool.name].is_close(surface.jobs[other]) for other in others)
        fix = f"Say when to use {codes(others[:3], last='or')} instead."
        yield Fault(message, fix, "/description", tool.description, confidence="medium" if close else "low")


@rule("P3", theme="choose", principle="sample-prompts")
def no_sample_prompt(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No request in a user's own words.

    One quoted request is the cheapest routing hint there is, for a model and for a client's tool search.

    Need: Quote in the description one short request that the tool answers.
    Done: Each description quotes a request.
    Bad: {"description": "Returns a book's shelf."}
    Good: {"description": "Returns a book's shelf, as in 'where do I find Dune?'"}
    """
    if tool.has_sample_prompt:
        yield PASS
    elif tool.unreadable:
        yield UNKNOWN
    else:
        yield Fault("The definition quotes no request in a user's words.", "", "/description", tool.description)
