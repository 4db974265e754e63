"""Names, and descriptions that cannot be told apart."""

from collections import defaultdict

from auditkit.model.text import ALL, code, codes, counted, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.text import name_style
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, rule

NAMING_RULES = ("vague-name", "mixed-name-styles", "mixed-verbs", "colliding-names", "parameter-names-differ")


@rule("P2", theme="choose", kind="confusable")
def vague_name(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Names that say nothing.

    The name is the first thing that a model reads, and with tool search sometimes the only one.

    Need: Name the action and the thing that it acts on.
    Done: Each name has a verb and a specific noun.
    Bad: {"name": "process_data"}
    Good: {"name": "renew_loan"}
    """
    if tool.has_vague_name:
        message = f"The name {code(tool.name)} does not say what the tool acts on."
        yield Fault(message, "Rename it after its action and its object.", "/name", tool.name)


@rule("P3", theme="choose", kind="inconsistency")
def mixed_name_styles(surface: SurfaceIndex) -> Faults:
    """Names in more than one style.

    A model that has seen `get_book` writes `get_loan`, and not `getLoan`.

    Need: Use one style for all names. Keep an old name as an alias until the next breaking release.
    Done: All names share one style.
    Bad: {"tools": [{"name": "get_book"}, {"name": "get_shelf"}, {"name": "getLoan"}]}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_shelf"}, {"name": "get_loan"}]}
    """
    if len(surface.name_styles) > 1:
        usual = surface.name_styles.most_common(1)[0][0]
        odd = sorted(name for name in surface.by_name if name_style(name) not in ("", usual))
        yield Fault(
            f"The usual style is {usual}, but not for {codes(odd, 5)}.",
            f"Rename {codes(odd, ALL)} in {usual}.",
            "",
            ", ".join(odd),
        )


@rule("P3", theme="choose", confidence="medium", kind="inconsistency")
def mixed_verbs(surface: SurfaceIndex) -> Faults:
    """Several verbs for one action.

    A model takes two verbs to mean two behaviours, and guesses the wrong one when it recalls a name.

    Need: Use one verb for each action, in the next breaking release.
    Done: No two verbs in the names mean the same.
    Bad: {"tools": [{"name": "get_book"}, {"name": "retrieve_loan"}], "times": 2}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_loan"}], "times": 2}
    """
    for group, verbs in surface.mixed_verbs().items():
        counts = listing(f"{code(verb)} ({times})" for verb, times in verbs.items())
        yield Fault(f"The names say {counts} for one kind of action.", "", "", ", ".join(verbs), group)


@rule("P3", theme="choose", confidence="medium", kind="confusable")
def colliding_names(surface: SurfaceIndex) -> Faults:
    """Names that another server is likely to use too.

    Not every client puts the server's name in front, and a model sees the tools of all servers in one list.

    Need: Put the product's name in front, in the next breaking release.
    Done: No name is only a common verb and a common noun.
    Bad: {"name": "read_file"}
    Good: {"name": "library_read_file"}
    """
    if common := sorted(name for name, tool in surface.by_name.items() if tool.has_common_name):
        message = f"Another server could well use {codes(common, 6)} too."
        yield Fault(message, f"Put the product's name in front of {codes(common, ALL)}.", "", ", ".join(common))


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
            yield Fault(
                f"The description is the same as that of {others}.",
                "Say what sets it apart from the others.",
                "/description",
                tool.description,
                tool=tool.name,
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
    if others := surface.variants.get(tool.name):
        message = f"By its name it is another version of {codes(others, 5)}, and nothing says when to pick which."
        yield Fault(
            message,
            "Merge the versions, or say when to pick each.",
            "/name",
            ", ".join(others),
            gist="may be mixed up with another version of the same tool",
            weight=3,
        )
    elif tool.is_deprecated and (successors := tool.others_in(tool.text)):
        message = f"It is deprecated in favour of {code(successors[0])}, but a model still sees it and pays for it."
        yield Fault(
            message,
            "Stop listing it; calls to it can still be answered.",
            "/description",
            successors[0],
            gist="can still be picked although deprecated",
        )


@rule("P3", theme="choose", kind="inconsistency")
def parameter_names_differ(surface: SurfaceIndex) -> Faults:
    """One concept under several parameter names.

    A model carries a name over from one tool to the next, where it is refused or ignored.

    Need: Use one name for each concept, and accept the old names until the next breaking release.
    Done: Each concept has one parameter name.
    Source: github.com/eresende/pitlane-mcp/issues/107
    Bad: {"tools": [{"name": "a", "parameters": {"per_page": {}}}, {"name": "b", "parameters": {"perPage": {}}}]}
    Good: {"tools": [{"name": "a", "parameters": {"per_page": {}}}, {"name": "b", "parameters": {"per_page": {}}}]}
    """
    for concept in surface.concepts:
        uses = listing((f"{code(name)} ({counted(len(uses), 'tool')})" for name, uses in concept.names.items()), 20)
        message = f"One thing is called {uses}."
        for name, parameters in list(concept.names.items())[1:]:
            for parameter in parameters:
                fix = f"Call it {code(concept.usual)} everywhere."
                severity = "P3" if concept.basis == "synonym" else "P2"
                yield Fault(
                    message,
                    fix,
                    parameter.pointer,
                    concept.usual,
                    name,
                    severity,
                    tool=parameter.tool.name,
                    gist="may be called with another tool's name for the same argument",
                )
