"""Names, and descriptions that cannot be told apart."""

from collections import Counter, defaultdict

from auditkit.analysis.effects import effect, verb_action
from auditkit.analysis.words import name_style, name_words, stem, vocabulary
from auditkit.model.surface import Surface
from auditkit.model.text import code, codes, listing
from auditkit.model.tool import Tool
from auditkit.rules.base import Fault, Faults, rule

_VAGUE = vocabulary(
    "do run execute process handle manage perform call get set data item thing stuff tool helper util info task "
    "request main operation"
)
_EVERYWHERE = vocabulary(
    "file directory folder user issue page document message query table url web config content search fetch task "
    "event comment note"
)
_SYNONYMS = ({"get", "retrieve", "fetch"}, {"update", "patch", "modify"}, {"create", "post"})
NAMING_RULES = ("vague-name", "mixed-name-styles", "mixed-verbs", "colliding-names")


@rule("P2", theme="choose")
def vague_name(tool: Tool, surface: Surface) -> Faults:
    """Names that say nothing.

    The name is the first thing that a model reads, and with tool search sometimes the only one.

    Need: Name the action and the thing that it acts on.
    Done: Each name has a verb and a specific noun.
    Bad: {"name": "process_data"}
    Good: {"name": "renew_loan"}
    """
    parts = [word for word in name_words(tool.name) if not word.isdigit()]
    if (
        parts
        and all(stem(word) in _VAGUE for word in parts)
        and not {"task", "tasks", "item", "items", "request"} & set(parts[1:])
    ):
        yield Fault(
            f"The name {code(tool.name)} does not say what the tool acts on.",
            "Rename it after its action and its object.",
            "/name",
            tool.name,
        )


@rule("P3", theme="choose")
def mixed_name_styles(surface: Surface) -> Faults:
    """Names in more than one style.

    A model that has seen `get_book` writes `get_loan`, and not `getLoan`.

    Need: Use one style for all names. Keep an old name as an alias until the next breaking release.
    Done: All names share one style.
    Bad: {"tools": [{"name": "get_book"}, {"name": "get_shelf"}, {"name": "getLoan"}]}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_shelf"}, {"name": "get_loan"}]}
    """
    styles = Counter(sorted(filter(None, map(name_style, surface.by_name))))
    if len(styles) > 1:
        usual = styles.most_common(1)[0][0]
        odd = sorted(name for name in surface.by_name if name_style(name) not in ("", usual))
        yield Fault(
            f"The usual style is {usual}, but not for {codes(odd, 5)}.",
            f"Rename {codes(odd, 5)} in {usual}.",
            "",
            ", ".join(odd),
        )


@rule("P3", theme="choose", confidence="medium")
def mixed_verbs(surface: Surface) -> Faults:
    """Several verbs for one action.

    A model takes two verbs to mean two behaviours, and guesses the wrong one when it recalls a name.

    Need: Use one verb for each action, in the next breaking release.
    Done: No two verbs in the names mean the same.
    Bad: {"tools": [{"name": "get_book"}, {"name": "retrieve_loan"}], "times": 2}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_loan"}], "times": 2}
    """
    verbs = Counter(verb for tool in surface.tools if (verb := effect(tool).verb) in name_words(tool.name)[:2])
    for synonyms in _SYNONYMS:
        if len(used := sorted(verb for verb in synonyms if verbs[verb] > 1)) > 1:
            counts = listing(f"{code(verb)} ({verbs[verb]})" for verb in used)
            yield Fault(f"The names say {counts} for one kind of action.", "", "", ", ".join(used), min(synonyms))


@rule("P3", theme="choose", confidence="medium")
def colliding_names(surface: Surface) -> Faults:
    """Names that another server is likely to use too.

    Not every client puts the server's name in front, and a model sees the tools of all servers in one list.

    Need: Put the product's name in front, in the next breaking release.
    Done: No name is only a common verb and a common noun.
    Bad: {"name": "read_file"}
    Good: {"name": "library_read_file"}
    """

    def is_common(name: str) -> bool:
        parts = name_words(name)
        return 0 < len(parts) <= 2 and stem(parts[-1]) in _EVERYWHERE and verb_action(parts[0]) is not None

    if common := sorted(filter(is_common, surface.by_name)):
        yield Fault(
            f"Another server could well use {codes(common, 6)} too.",
            "Add the product's name as a prefix.",
            "",
            ", ".join(common),
        )


@rule("P1", theme="choose")
def twin_description(surface: Surface) -> Faults:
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
                f"Say what sets it apart from {others}.",
                "/description",
                tool.description,
                tool=tool.name,
            )
