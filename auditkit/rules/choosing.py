"""Principles 1 to 4: can a model tell that this is the tool to call?"""

from auditkit.model.text import codes, quote
from auditkit.reading.actions import described
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.sentences import boundaries, has_sample_prompt, new_words, triggers, without_headings
from auditkit.reading.siblings import jobs_of, siblings_of
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Case, Faults, rule

NO_DESCRIPTION = Case(
    one="{tool} has no description.",
    many="{tools} have no description.",
    harm="A model has nothing but the name to choose by.",
    fix="Describe what it does, and {wanted}.",
    question="What does it do beyond what its name says, and what comes back?",
    severity="P1",
    weight=1,
)
REPEATS_NAME = Case(
    one="{tool} says little more than its name in its description, {said}.",
    many="{tools} have descriptions that say little more than their names.",
    fix="Say in the description {wanted}.",
    question=NO_DESCRIPTION.question,
)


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
    does = described(tool)
    wanted = "what it changes and what comes back" if does.action in ("creates", "changes") else "what comes back"
    if not tool.description.strip():
        yield NO_DESCRIPTION.fault("/description", wanted=wanted)
    elif tool.text.language == "other":
        yield UNKNOWN
    elif (added := new_words(tool)) < 2:
        if does.action == "deletes":
            wanted = "whether anything else is deleted, and whether that can be undone"
        said = quote(without_headings(tool.narrative.partition("\n\n")[0] or tool.narrative), 90)
        confidence = "low" if added else "high"  # one word can be a real fact, and only a reader can tell
        yield REPEATS_NAME.fault("/description", tool.description, confidence=confidence, said=said, wanted=wanted)
    else:
        yield PASS


NO_TRIGGER = Case(
    "{tool} names no situation in which to use it.", many="{tools} name no situation in which to use them."
)
NO_TRIGGER_OR_SAMPLE = Case(
    one="{tool} names no situation in which to use it, and quotes no request that it answers.",
    many="{tools} name no situation in which to use them, and quote no request that they answer.",
    fix="Add one sentence that begins “Use when”, with a request in a user's own words.",
    covers=("no-sample-prompt",),
)


@rule("P2", theme="choose", principle="symptom-triggers")
def no_trigger(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that name a function and not a situation.

    A model starts from what the user said or what just went wrong, and matches that against the descriptions.

    Need: Add one sentence that begins “Use when”, and names the situation in a user's words.
    Done: Each description says when to use the tool.
    Bad: {"description": "Returns a book's title, author and shelf."}
    Good: {"description": "Returns a book's shelf. Use when a reader cannot find it."}
    """
    if tool.unreadable:
        yield UNKNOWN
    elif triggers(tool):
        yield PASS
    else:
        yield (NO_TRIGGER if has_sample_prompt(tool) else NO_TRIGGER_OR_SAMPLE).fault("/description", tool.description)


NO_BOUNDARY = Case(
    one="{tool} may be confused with {rivals}, and does not say when to use which.",
    many="{tools} may be confused with a close sibling, and do not say when to use which.",
    fix="Say when to use {first} instead.",
    question="When should a model use this tool, and when its close sibling?",
    guess=True,
)


@rule("P2", theme="choose", principle="negative-space", confidence="medium", kind="confusable", needs="inputSchema")
def no_boundary(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Close siblings with no word on which to pick.

    Most wrong calls are a wrong choice between two tools that both look right.

    Need: In each description, name the sibling and the case in which it is the better choice.
    Done: Each tool with a close sibling names it, or says when not to be used.
    Bad: {"tools": [{"name": "list_books"}, {"name": "search_books"}]}
    Good: {"tools": [{"name": "list_books", "description": "To find one by title, use search_books instead."},
        {"name": "search_books", "description": "Do not use this to browse a shelf."}]}
    """
    if boundaries(tool):
        yield PASS
    elif not (others := siblings_of(surface).get(tool.name)):
        yield NA
    elif tool.unreadable:
        yield UNKNOWN
    else:
        # Nobody should be sent to a deprecated tool, which has a finding of its own.
        jobs, current = jobs_of(surface), [other for other in others if not surface.by_name[other].is_deprecated]
        close = any(jobs[tool.name].is_close(jobs[other]) for other in current)
        others = current or others
        named = {"rivals": codes(others, 3, "or"), "first": codes(others[:3], last="or")}
        yield NO_BOUNDARY.fault("/description", tool.description, confidence="medium" if close else "low", **named)


NO_SAMPLE = Case("{tool} quotes no request that it answers.", many="{tools} quote no request that they answer.")


@rule("P3", theme="choose", principle="sample-prompts")
def no_sample_prompt(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No request in a user's own words.

    One quoted request is the cheapest routing hint there is, for a model and for a client's tool search.

    Need: Quote in the description one short request that the tool answers.
    Done: Each description quotes a request.
    Bad: {"description": "Returns a book's shelf."}
    Good: {"description": "Returns a book's shelf, as in 'where do I find Dune?'"}
    """
    if has_sample_prompt(tool):
        yield PASS
    elif tool.unreadable:
        yield UNKNOWN
    else:
        yield NO_SAMPLE.fault("/description", tool.description)
