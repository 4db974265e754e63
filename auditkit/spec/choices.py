"""Showing which tools a model picked for the test prompts, for a terminal and as Markdown."""

from collections.abc import Sequence

from auditkit.analysis.choices import definitions_digest
from auditkit.model.evidence import Choice, ChoiceRun
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.surface import Surface
from auditkit.model.text import aligned, clip, code, codes, counted

_PAIRS_SHOWN = 5


def _summary(run: ChoiceRun) -> str:
    said = [
        f"The model {code(run['model'])} chose among the tools of {code(run['surface'])} for "
        f"{counted(len(run['results']), 'prompt')}, once each. No tool was called."
    ]
    if run["offered"] < run["tools"]:
        said.append(
            f"Each prompt came with {run['offered']} of the {run['tools']:,} tools: the wanted one, and those that "
            "BM25 ranks best."
        )
    if run["renamed"]:
        said.append(f"Sent under another name, as OpenAI's API would refuse them: {codes(run['renamed'], 3)}.")
    if run["not_counted"]:
        said.append(f"Left out for being quoted in the description: {counted(run['not_counted'], 'prompt')}.")
    return " ".join(said)


def _scores(run: ChoiceRun) -> list[list[str]]:
    """A header and rows, with a column for each version of the definitions."""
    scores, prompts = [score for score in (run["before"], run["after"]) if score], len(run["results"])
    confused = [{(pair["tool"], pair["with"]): pair["times"] for pair in score["confused"]} for score in scores]
    pairs = dict.fromkeys(pair for times in confused for pair in list(times)[:_PAIRS_SHOWN])
    return [
        ["Outcome", *["As sent", "With the fixes"][: len(scores)]],
        ["Top 1", *(f"{score['top1']} of {prompts} ({score['top1'] / prompts:.1%})" for score in scores)],
        ["No call", *(str(score["no_call"]) for score in scores)],
        ["Invalid calls", *(str(score["invalid"]) for score in scores)],
        *([f"{code(a)} loses to {code(b)}", *(str(times.get((a, b), 0)) for times in confused)] for a, b in pairs),
    ]


def _outcome(choice: Choice) -> str:
    picked = clip(choice["picked"] or "(no call)", 70)
    return f"{picked} ({clip(choice['invalid'], 60)})" if choice["invalid"] else picked


def choices_text(run: ChoiceRun) -> str:
    """The prompts that went wrong, and the scores."""
    header, *rows = _scores(run)
    wrong = []
    for row in run["results"]:
        made = [choice for choice in (row["before"], row["after"]) if choice]
        if any(choice["picked"] != row["tool"] or choice["invalid"] for choice in made):
            wrong.append([clip(row["prompt"], 60), row["tool"], *map(_outcome, made)])
    header = [heading.upper() for heading in header]
    blocks = [
        _summary(run).replace("`", "") + "\n",
        aligned([["PROMPT", "WANTED", *header[1:]], *wrong]) if wrong else "",
        aligned([header, *([cell.replace("`", "") for cell in row] for row in rows)]),
    ]
    return "\n".join(filter(None, blocks))


def choices_markdown(run: ChoiceRun, surfaces: Sequence[Surface] = ()) -> Markdown:
    """The scores. With the audit's surfaces, it says so if the definitions have changed since."""
    current = [(surface.name, definitions_digest(surface.by_name)) for surface in surfaces]
    stale = bool(current) and (run["surface"], run["definitions"]) not in current
    warning = " **These results are stale: the definitions have changed since.**" if stale else ""
    header, *rows = _scores(run)
    return Markdown(f"{inline(_summary(run))}{warning}\n\n{table(header, rows)}")
