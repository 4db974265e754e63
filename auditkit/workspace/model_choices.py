"""Which tool each prompt leads to: by a ranking, and by a model's choice. No tool is called."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from auditkit.analysis import choices, routing
from auditkit.analysis.routing import is_quoted
from auditkit.analysis.tokens import count
from auditkit.audit.audit import Audit
from auditkit.collect.embeddings import embedder
from auditkit.collect.files import slug
from auditkit.collect.models import Endpoint
from auditkit.collect.progress import progress_line
from auditkit.collect.routing_prompts import prompts_for
from auditkit.model.data import AuditError, Json, compact, digest, one_of
from auditkit.model.evidence import Choice, ChoiceRun, ChosenPrompt, Prompt, RoutingRun
from auditkit.model.text import counted
from auditkit.model.tool import Tool
from auditkit.reading.index import SurfaceIndex
from auditkit.workspace.fixing import Fix
from auditkit.workspace.folder import Folder, has_keys
from auditkit.workspace.loading import pick_surface

_IS_AN_ANSWER = has_keys(asked=str, name=str | None, arguments=str)


class _Answers:
    """One model's answers, each kept as it comes under a digest of all that was asked."""

    def __init__(self, folder: Folder | None, endpoint: Endpoint) -> None:
        self._folder, self._endpoint, self._file = folder, endpoint, f"choices/{slug(endpoint.name)}"
        self._progress = progress_line(endpoint.name)
        self._known = {entry["asked"]: entry for entry in (folder.read(self._file, _IS_AN_ANSWER) if folder else ())}
        self._new = 0

    def choice(self, prompt: str, offered: Mapping[str, Tool], place: str) -> Choice:
        functions = [choices.as_function(tool, name) for name, tool in offered.items()]
        request = compact([prompt, functions])
        asked = digest(self._endpoint.identity + request)
        if asked not in self._known:
            self._progress(f"{place}, about {count(request):,} tokens")
            least = count(" ".join([prompt, *map(choices.shown_text, offered.values())]))
            name, arguments = self._endpoint.pick(prompt, functions, least)
            self._known[asked] = {"asked": asked, "prompt": prompt, "name": name, "arguments": arguments}
            self._new += 1
            if self._folder:
                self._folder.add(self._file, self._known[asked], "asked")
        return choices.judge(self._known[asked]["name"], self._known[asked]["arguments"], offered)

    def finish(self) -> None:
        self._progress(f"done, with {counted(self._new, 'new answer')}.")


def choose(
    folder: Folder | None,
    surface: SurfaceIndex,
    prompts: Sequence[Prompt],
    endpoint: Endpoint,
    fixed: Sequence[Json] | None = None,
) -> ChoiceRun:
    """What a model picks from the tools, and again with `fixed` in the place of the definitions of the same names."""
    shown = {name: tool for name, tool in surface.by_name.items() if not tool.page_only}
    for row in prompts:
        if one_of("tool in the prompts:", row["tool"], surface.by_name) not in shown:
            raise AuditError(f"No model sees {row['tool']!r}, as only a page may call it. Take its prompts out.")
    corrected = {tool.name: tool for tool in map(surface.view, reversed(fixed or []))}
    versions = [shown, {name: corrected.get(name, tool) for name, tool in shown.items()}]
    if choices.definitions_digest(versions[0]) == choices.definitions_digest(versions[1]):
        versions.pop()
    # A prompt that a fix quotes is left out on both sides, or the fix would win by knowing the test.
    fair = [row for row in prompts if not any(is_quoted(row["prompt"], tools[row["tool"]]) for tools in versions)]
    if not fair:
        raise AuditError("Each prompt is quoted in its own tool's description. Write some in a user's own words.")
    names, answers = choices.api_names(list(shown)), _Answers(folder, endpoint)
    shortlists = choices.shortlists(shown, fair)

    def picks(tools: Mapping[str, Tool], label: str) -> list[Choice]:
        offers = ({names[name]: tools[name] for name in shortlist} for shortlist in shortlists)
        return [
            answers.choice(row["prompt"], offered, f"prompt {number} of {len(fair)}{label}")
            for number, (row, offered) in enumerate(zip(fair, offers, strict=True), 1)
        ]

    before = picks(versions[0], "")
    after = picks(versions[1], " with the fixes") if len(versions) > 1 else None
    answers.finish()
    run = ChoiceRun(
        surface=surface.name,
        model=endpoint.name,
        definitions=choices.definitions_digest(shown),
        tools=len(names),
        offered=min(len(names), choices.MOST_TOOLS),
        renamed={name: sent for name, sent in names.items() if name != sent},
        not_counted=len(prompts) - len(fair),
        before=choices.score(fair, before),
        after=choices.score(fair, after) if after else None,
        results=[
            ChosenPrompt(**row, before=before[n], after=after[n] if after else None) for n, row in enumerate(fair)
        ],
    )
    if folder:
        folder.add("choices", run, "surface", "model")
    return run


def route(
    audit: Audit, folder: Folder | None, prompts: Path, surface: str, ranker: str, endpoint: Endpoint | None
) -> RoutingRun:
    """Rank one surface's tools for each prompt, and let a model choose if there is one. A `folder` keeps both."""
    chosen = pick_surface(audit.surfaces, surface)
    rows = prompts_for(chosen, audit.surfaces, prompts)
    run = routing.route(chosen, rows, embedder(ranker))
    if folder:
        folder.add("routing", run, "surface")
    if endpoint:
        run["choices"] = choose(folder, chosen, rows, endpoint, Fix(audit, chosen.name).tools)
    return run
