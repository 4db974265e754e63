"""Names, and descriptions that cannot be told apart."""

from collections import defaultdict

from auditkit.model.text import ALL, code, codes, counted, listing
from auditkit.reading.concepts import find_concepts, find_variants
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.text import name_style
from auditkit.reading.tool import ToolReading
from auditkit.reading.tool_names import names_of
from auditkit.rules.base import Case, Faults, rule

VAGUE = Case(
    one="{tool} has a name that does not say what it acts on.",
    many="{tools} have names that do not say what they act on.",
    fix="Rename it after its action and its object.",
    fix_many="Rename each after its action and its object.",
)


@rule("P2", theme="name", kind="confusable")
def vague_name(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Names that say nothing.

    The name is the first thing that a model reads, and with tool search sometimes the only one.

    Need: Name the action and the thing that it acts on.
    Done: Each name has a verb and a specific noun.
    Bad: {"name": "process_data"}
    Good: {"name": "renew_loan"}
    """
    if tool.has_vague_name:
        yield VAGUE.fault("/name", tool.name)


ODD_STYLE = Case("The usual style of the names is {usual}, but not for {some}.", fix="Rename {names} in {usual}.")


@rule("P3", theme="name", kind="inconsistency")
def mixed_name_styles(surface: SurfaceIndex) -> Faults:
    """Names in more than one style.

    A model that has seen `get_book` writes `get_loan`, and not `getLoan`.

    Need: Use one style for all names. Keep an old name as an alias until the next breaking release.
    Done: All names share one style.
    Bad: {"tools": [{"name": "get_book"}, {"name": "get_shelf"}, {"name": "getLoan"}]}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_shelf"}, {"name": "get_loan"}]}
    """
    if len(names_of(surface).name_styles) > 1:
        usual = names_of(surface).name_styles.most_common(1)[0][0]
        odd = sorted(name for name in surface.by_name if name_style(name) not in ("", usual))
        yield ODD_STYLE.fault("", ", ".join(odd), usual=usual, some=codes(odd, 5), names=codes(odd, ALL))


SEVERAL_VERBS = Case("The names use {verbs} for one kind of action.")


@rule("P3", theme="name", confidence="medium", kind="inconsistency")
def mixed_verbs(surface: SurfaceIndex) -> Faults:
    """Several verbs for one action.

    A model takes two verbs to mean two behaviours, and guesses the wrong one when it recalls a name.

    Need: Use one verb for each action, in the next breaking release.
    Done: No two verbs in the names mean the same.
    Bad: {"tools": [{"name": "get_book"}, {"name": "retrieve_loan"}], "times": 2}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_loan"}], "times": 2}
    """
    for group, verbs in surface.mixed_verbs().items():
        counts = listing(f"{code(verb)} ({counted(times, 'tool')})" for verb, times in verbs.items())
        yield SEVERAL_VERBS.fault("", ", ".join(verbs), subject=group, verbs=counts)


COMMON = Case(
    "Another server may well use {some} too.", fix="Start the names of the tools with the product's name.", guess=True
)


@rule("P3", theme="name", confidence="medium", kind="confusable")
def colliding_names(surface: SurfaceIndex) -> Faults:
    """Names that another server is likely to use too.

    Not every client puts the server's name in front, and a model sees the tools of all servers in one list.

    Need: Put the product's name in front, in the next breaking release.
    Done: Each of these names says which product it belongs to.
    Bad: {"name": "read_file"}
    Good: {"name": "library_read_file"}
    """
    if common := sorted(name for name, tool in surface.by_name.items() if tool.has_common_name):
        yield COMMON.fault("", ", ".join(common), some=codes(common, ALL))


TWIN = Case(
    one="{tool} has the same description as {others}.",
    many="{tools} each have the same description as another tool.",
    harm="A model has only the names to choose by.",
    fix="Say what sets it apart.",
)


@rule("P1", theme="choose", kind="contradiction")
def twin_description(surface: SurfaceIndex) -> Faults:
    """Tools with the same description.

    A model has only the names to choose by, and one of the two descriptions is probably a leftover copy.

    Need: Say in each description what sets that tool apart.
    Done: No two tools share a description.
    Bad: {"tools": [{"name": "get_book", "description": "Gets a book."}, {"name": "get_loan", "description": "Gets
        a book."}]}
    Good: {"tools": [{"name": "get_book", "description": "Gets a book."}, {"name": "get_loan", "description": "Gets
        a loan."}]}
    """
    groups = defaultdict(list)
    for tool in surface.by_name.values():
        if tool.description.strip():
            groups[" ".join(tool.description.lower().split()).rstrip(".")].append(tool)
    for twins in groups.values():
        names = sorted(tool.name for tool in twins)
        for tool in twins if len(twins) > 1 else ():
            others = codes([name for name in names[:4] if name != tool.name], 3)
            yield TWIN.fault("/description", tool.description, tool=tool.name, others=others)


VARIANT = Case(
    one="{tool} seems by its name to be another version of {others}, and nothing says when to pick which.",
    many="{tools} seem by their names to be versions of other tools, and nothing says when to pick which.",
    harm="A model may pick the wrong one.",
    fix="Merge the versions, or say when to pick each.",
    guess=True,
    covers=("no-boundary",),
    weight=3,
)
DEPRECATED = Case(
    one="{tool} is deprecated in favour of {successor}, but still listed.",
    many="{tools} are deprecated, but still listed.",
    harm="A model pays for each listed tool, and can pick it.",
    fix="Stop listing it; calls to it can still be answered.",
    fix_many="Stop listing them; calls to them can still be answered.",
)


@rule("P2", theme="choose", kind="confusable", confidence="medium")
def needless_twin(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Several versions of one tool.

    A model cannot tell which version is meant, and may pick the old one for its plainer name.

    Need: Keep one version, or say in each description when to pick it.
    Done: No deprecated tool is listed, and no two tools differ only by a word such as "enhanced".
    Bad: {"tools": [{"name": "add_note"}, {"name": "add_note_enhanced"}]}
    Good: {"tools": [{"name": "add_note"}, {"name": "add_loan"}]}
    """
    if others := find_variants(surface).get(tool.name):
        yield VARIANT.fault("/name", ", ".join(others), others=codes(others, 5))
    elif tool.is_deprecated and (successors := tool.others_in(tool.text)):
        yield DEPRECATED.fault("/description", successors[0], successor=code(successors[0]))


OTHER_NAME = Case(
    one="{tool} has {name} for what is called {usual} in {others}.",
    many="{tools} have {name} for what is called {usual} in {others}.",
    harm="A model that carries the name over from one tool to the next sends the wrong one.",
    fix="Rename {name} to {usual}.",
    severity="P2",
)


SYNONYM = OTHER_NAME._replace(
    one="{tool} has {name} where {usual} is usual, as in {others}.",
    many="{tools} have {name} where {usual} is usual, as in {others}.",
    fix="If both mean the same, rename {name} to {usual}.",
    severity="P3",
)


@rule("P3", theme="name", kind="inconsistency")
def parameter_names_differ(surface: SurfaceIndex) -> Faults:
    """One concept under several parameter names.

    A model carries a name over from one tool to the next, where it is refused or ignored.

    Need: Use one name for each concept, and accept the old names until the next breaking release.
    Done: Each concept has one parameter name.
    Source: github.com/eresende/pitlane-mcp/issues/107
    Bad: {"tools": [{"name": "a", "parameters": {"per_page": {}}}, {"name": "b", "parameters": {"perPage": {}}}]}
    Good: {"tools": [{"name": "a", "parameters": {"per_page": {}}}, {"name": "b", "parameters": {"per_page": {}}}]}
    """
    for concept in find_concepts(surface):
        case = SYNONYM if concept.basis == "synonym" else OTHER_NAME
        others = codes((parameter.tool.name for parameter in concept.names[concept.usual]), 2)
        for name, parameters in list(concept.names.items())[1:]:
            told = {"name": code(name), "usual": code(concept.usual), "others": others}
            for p in parameters:
                yield case.fault(p.pointer, concept.usual, subject=name, tool=p.tool.name, **told)
