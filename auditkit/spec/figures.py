"""The tables of the audit spec."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath

from auditkit.analysis.prompts_resources import gaps, summary
from auditkit.audit.audit import Audit
from auditkit.audit.facts import HandoffRow
from auditkit.audit.telling import grouped
from auditkit.model.data import lists_by_key
from auditkit.model.evidence import Confusion, Probe, RoutingRun
from auditkit.model.finding import PRINCIPLES
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.surface import Surface
from auditkit.model.text import ALL, code, codes, counted, listing
from auditkit.model.tool import TOKEN_PARTS, Tokens
from auditkit.reading.index import SurfaceIndex
from auditkit.rules import RULES
from auditkit.rules.clients import chosen_clients, title

# Each state of a tool on a principle, with its mark and heading. The last two are misses with no open finding.
STATES = {
    "pass": ("✓", "Met"),
    "fail": ("✗", "Missed"),
    "na": ("·", "Does not apply"),
    "unknown": ("?", "Not decided"),
    "likely": ("(✗)", "Perhaps missed"),
    "accepted": ("~", "Accepted"),
}
_TRANSPORTS = {"file": "saved list", "stdio": "stdio", "http": "Streamable HTTP", "sse": "legacy SSE"}
_FOLDERS = re.compile(r"(?<![\w:/.}])(?:[A-Za-z]:|~|\.\.)?[\\/](?:[^\s\\/]+[\\/])+")
_MOST_ROWS = 30


def reached(audit: Audit) -> list[SurfaceIndex]:
    return [surface for surface in audit.surfaces if surface.reached]


def version(surface: Surface) -> str:
    info = surface.snapshot.server_info
    return " ".join(str(info[key]) for key in ("name", "version") if info.get(key))


def without_folders(text: str) -> str:
    """The owner has no use for the layout of the auditor's machine."""
    return _FOLDERS.sub("", text)


def surfaces(audit: Audit) -> Markdown:
    def row(surface: Surface) -> Sequence[object]:
        snapshot = surface.snapshot
        if not surface.reached:
            return code(surface.name), "not reached", "", "", ""
        count = f"{len(surface.tools):,}{' (cut short)' if snapshot.cut_short else ''}"
        revision = surface.revision + ("" if snapshot.protocol else " (assumed)")
        when = snapshot.captured_at[:10] + (" (the last pull failed)" if surface.error else "")
        is_file = snapshot.transport == "file"
        origin = PureWindowsPath(snapshot.origin).name if is_file else without_folders(snapshot.origin)
        source = f"{_TRANSPORTS.get(snapshot.transport, '')}, {code(origin)}"
        return code(surface.name), source, count, revision, when

    return table(("Surface", "Source", "Tools", "Protocol revision", "Pulled"), map(row, audit.surfaces))


def beside_tools(surface: Surface) -> str:
    """One line on the instructions, prompts, resources and app pages."""
    return " ".join([summary(surface.snapshot), *gaps(surface.snapshot)]).strip() if surface.reached else ""


def clients(audit: Audit) -> Markdown:
    """What each client makes of each surface. Those with no known obstacle share a line."""
    relevant = [
        f
        for f in audit.all
        if f.status != "false-positive"
        and (f.clients or (f.severity == "P0" and f.rule in RULES and RULES[f.rule].theme == "load"))
    ]

    def cell(client: str, surface: Surface) -> str:
        here = [f for f in relevant if surface.name in f.surfaces and (client in f.clients or not f.clients)]
        said = []
        for mark, level in (("✗", ("P0",)), ("⚠", ("P1", "P2", "P3"))):
            found = [f for f in here if f.severity in level]
            tools = {f.tool for f in found if f.tool}
            causes = listing(
                (re.sub(r"-\d+$", "", f.subject if f.clients else f.rule).replace("-", " ") for f in found), 3
            )
            if found:
                said.append(f"{mark} {causes}" + (f" ({counted(len(tools), 'tool')})" if tools else ""))
        return "; ".join(said) or "✓"

    rows = [
        (title(client), *(cell(client, s) for s in reached(audit))) for client in chosen_clients(audit.settings.clients)
    ]
    blocked = [row for row in rows if set(row[1:]) != {"✓"}]
    if not blocked:
        return inline(f"None of the {len(rows)} clients that were checked has a known obstacle.")
    clear = listing((row[0] for row in rows if row not in blocked), ALL)
    legend = "✗ is a refusal; ⚠ is a cut, a cap, or a refusal by some versions."
    if clear:
        legend += f" No obstacle is known for {clear}."
    return Markdown(
        f"{table(('Client', *(code(surface.name) for surface in reached(audit))), blocked)}\n\n{inline(legend)}"
    )


def presence(audit: Audit) -> Markdown:
    """The tools, grouped by the surfaces that have them."""

    def row(label: str, names: list[str]) -> Sequence[object]:
        reasons = [reason for name in names if (reason := audit.settings.intention(name))]
        intended = f". Intended for {len(reasons)}: {'; '.join(dict.fromkeys(reasons))}" if reasons else ""
        return label, len(names), codes(names, 6) + intended

    found = audit.facts.inventory
    everywhere = [name for name, having in found.offered.items() if len(having) == len(found.surfaces)]
    rows = [
        ("every surface", len(everywhere), codes(everywhere, 6)),
        *(row(f"only {codes(having)}", names) for having, names in found.partial().items()),
        *(row(f"differ in {kind}", names) for kind, names in found.by_difference().items()),
    ]
    return table(("Tools", "Count", "Names"), rows)


def states(audit: Audit) -> dict[str, dict[str, str]]:
    """By tool and principle. Only a miss that the spec lists is a `fail`, so that its counts agree."""
    found = {name: dict(tool.verdicts) for name, tool in sorted(audit.graded.items())}
    missed = (f for f in audit.all if f.is_true and (f.decides or f.proposal == "fail"))
    for same in grouped(missed, lambda finding: (finding.tool, finding.principle)):
        tool, principle = same[0].tool, same[0].principle
        if tool in found and principle and not any(finding.is_open for finding in same):
            found[tool][principle] = "accepted" if any(f.status == "accepted" for f in same) else "likely"
    return found


def scorecard(audit: Audit) -> Markdown:
    """A row for each principle, and then one for each tool."""
    by_tool = states(audit)
    tallies = [Counter(of_tool[principle] for of_tool in by_tool.values()) for principle in PRINCIPLES]
    shown = {state: STATES[state] for state in STATES if any(tally[state] for tally in tallies)}
    principles = table(
        ("No.", "Principle", *(f"{heading} {mark}" for mark, heading in shown.values())),
        ((n + 1, text, *(tallies[n][state] for state in shown)) for n, text in enumerate(PRINCIPLES.values())),
    )
    rows = (
        (code(name), audit.graded[name].quality, *(STATES[s][0] for s in row.values())) for name, row in by_tool.items()
    )
    return Markdown(f"{principles}\n\n{table(('Tool', 'Quality', *map(str, range(1, len(PRINCIPLES) + 1))), rows)}")


def _parts(tokens: Sequence[Tokens]) -> list[int]:
    return [
        sum(counts["total"] for counts in tokens),
        *(sum(counts[part] for counts in tokens) for part in TOKEN_PARTS),
    ]


def surface_tokens(audit: Audit) -> Markdown:
    window = audit.settings.thresholds["context_window"]
    rows = [
        (code(s.name), *_parts([t.tokens for t in s.tools if not t.page_only]), f"{s.tokens / window:.1%}")
        for s in reached(audit)
    ]
    total = "Tokens" if audit.tokens_exact else "Tokens (estimate)"
    return table(
        ("Surface", total, "Descriptions", "Input schemas", "Output schemas", f"Of a context of {window:,}"), rows
    )


def tool_tokens(audit: Audit) -> Markdown:
    tools = sorted(
        (tool.definition for tool in audit.graded.values()), key=lambda tool: (-tool.tokens["total"], tool.name)
    )
    rows = [(code(tool.name), *_parts([tool.tokens])) for tool in tools[:10]]
    return table(("Largest tools", "Tokens", "Description", "Input schema", "Output schema"), rows)


def savings(audit: Audit) -> list[str]:
    """What would change the cost. Surfaces of which the same is true share a line."""

    def of_surface(surface: Surface) -> Iterator[str]:
        costs = audit.facts.costs[surface.name]
        for how, saved in (
            ("dropping unused `$defs`", costs.unused_definitions),
            ("writing repeated objects once", costs.repeated_objects),
            ("saying repeated sentences once", costs.repeated_sentences),
        ):
            if saved and surface.tokens:
                yield f"About {saved:,} tokens ({saved / surface.tokens:.0%}) can be saved by {how}"
        if added := costs.safe_fixes:
            yield f"Stating the schemas' defaults, enum values and sources in words would add about {added:,} tokens"

    having = lists_by_key((line, surface.name) for surface in reached(audit) for line in of_surface(surface))
    return [f"{line} on {codes(names)}." if audit.surfaces[1:] else f"{line}." for line, names in having.items()]


def _handoff(group: list[HandoffRow]) -> Sequence[str]:
    sure = Counter(code(tool) for passed in group for tool in passed.sources)
    guessed = Counter(f"{code(tool)} (by its name)" for passed in group for tool in passed.guessed_sources)
    states = {state: [h.tool for h in group if h.state == state] for state in sorted({h.state for h in group})}
    return (
        codes((passed.parameter for passed in group), 2),
        listing(tool for tool, _ in (sure or guessed).most_common(3)) or "none seen",
        counted(len(group), "tool"),
        "; ".join(
            f"{len(tools)} aligned" if s == "aligned" else f"{s}: {codes(tools, 3)}" for s, tools in states.items()
        ),
    )


def handoffs(audit: Audit) -> Markdown:
    groups = lists_by_key((passed.handle, passed) for passed in audit.facts.handoffs)
    commonest = sorted(groups.values(), key=lambda group: -len(group))[:_MOST_ROWS]
    return table(("ID", "Returned by", "Taken by", "State"), map(_handoff, commonest))


def probes(audit: Audit) -> Markdown:
    """Facts about each call. Its arguments and values stay out."""
    surfaces = {surface.name: surface for surface in audit.surfaces}

    def row(probe: Probe) -> Sequence[object]:
        tool = surfaces[probe["surface"]].by_name.get(probe["tool"]) if probe["surface"] in surfaces else None
        stale = tool is None or tool.digest != probe["definition"]
        outcome = probe["outcome"] if probe["arguments_valid"] else f"{probe['outcome']}, on a bad argument"
        if stale:
            outcome += " (stale: the definition has changed)"
        kinds = [kind.replace("_", " ") for kind in probe["content"]]
        content = ", ".join(["structured", *kinds] if probe["structured"] else kinds)
        tokens = f"{'' if probe['tokens_exact'] else 'about '}{probe['tokens']:,}"
        return code(probe["tool"]), outcome, content, tokens, probe["ms"], probe["cold_start_ms"]

    return table(
        ("Tool", "Outcome", "Content", "Tokens", "Call (ms)", "Cold start (ms)"), map(row, audit.evidence.probes)
    )


def routing(run: RoutingRun) -> Markdown:
    scores = {"Names and descriptions": run["with_names"], "Descriptions alone": run["without_names"]}
    rows = [
        (label, score["prompts"], *(f"{score[key] / max(score['prompts'], 1):.1%}" for key in ("top1", "top5")))
        for label, score in scores.items()
    ]
    return table(("Ranked by", "Prompts", "Top 1", "Top 5"), rows)


def routing_is_stale(audit: Audit, run: RoutingRun) -> bool:
    return not any(s.name == run["surface"] and s.routing_digest == run["definitions"] for s in audit.surfaces)


def missed(run: RoutingRun, pair: Confusion) -> str:
    return next(
        row["prompt"]
        for row in run["results"]
        if row["counted"] and [row["tool"], *row["ranked"][:1]] == [pair["tool"], pair["with"]]
    )
