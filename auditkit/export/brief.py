"""The prompt for a second reader: the task, the definitions, what is known already, and the form of the answer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from auditkit.analysis.tokens import count, is_exact
from auditkit.audit.audit import Audit
from auditkit.model.data import AuditError, Json, compact, digest, lists_by_key
from auditkit.model.finding import Finding, is_routine
from auditkit.model.handler import Lines
from auditkit.model.surface import Surface
from auditkit.model.text import clip, counted, escaped_in_json, visible
from auditkit.reading.actions import thing_of
from auditkit.reading.effects import effect_of
from auditkit.reading.tool import ToolReading
from auditkit.review.quotes import beside_tools, briefed
from auditkit.spec.document import template

DEFAULT_CONTEXT = 100_000
_ANSWER_SHARE = 0.25  # of the context
_MOST_ENTRIES = 50  # of prompts or resources: a server may list each of its files
_MOST_FINDINGS = 40  # that one brief asks for
_LONGEST_LINE = 500
_JUDGED_BADLY = ("negative-space", "clear-description")


class Brief(NamedTuple):
    text: str
    tokens: int
    tools: list[str]
    version: str  # of the definitions

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Brief of {counted(len(self.tools), 'tool')}, {self.tokens:,} tokens>"


def _line(value: Json) -> str:
    return escaped_in_json(compact(value))


def _known(finding: Finding) -> list[object]:
    state = ["the auditor dismissed it"] if finding.status == "false-positive" else []
    return [finding.id, finding.tool, finding.kind, finding.severity, clip(finding.message, 160), *state]


def _is_told(finding: Finding) -> bool:
    return finding.proposal == "finding" or not (finding.hidden or is_routine(finding) or finding.severity == "P3")


def _entry(audit: Audit, tool: ToolReading) -> tuple[list[str], list[str]]:
    """The lines of one tool: each distinct definition, and what is known of it."""
    definitions = dict.fromkeys(_line(briefed(s.by_name[tool.name].sent)) for s in audit.offered[tool.name])
    return list(definitions), [_line(_known(f)) for f in audit.by_tool.get(tool.name, []) if _is_told(f)]


def _beside(surface: Surface) -> Iterator[str]:
    for key, value in beside_tools(surface).items():
        if isinstance(value, list) and len(value) > _MOST_ENTRIES:
            value = [*value[:_MOST_ENTRIES], f"and {len(value) - _MOST_ENTRIES:,} more"]
        yield _line({key: briefed(value)})


def _listing(tools: Sequence[ToolReading], code: Mapping[str, Lines]) -> list[str]:
    """The code of these tools, each line once."""
    lines = {place: text for tool in tools for place, text in code.get(tool.name, {}).items()}
    listing = []
    for file, number in sorted(lines):
        if (file, number - 1) not in lines:
            listing.append(f"File {_line(file)}:")
        listing.append(f"{number}| {visible(clip(lines[file, number].expandtabs(2), _LONGEST_LINE))}")
    return listing


def _write(audit: Audit, tools: Sequence[ToolReading], first: bool, gists: bool, code: Mapping[str, Lines]) -> Brief:
    names, entries = [tool.name for tool in tools], [_entry(audit, tool) for tool in tools]
    held = set(names)
    others = [tool for name, tool in audit.fingerprints.tools.items() if name not in held]
    beside = [line for surface in audit.surfaces if first for line in _beside(surface)]
    definitions = [line for lines, _ in entries for line in lines]
    listing = _listing(tools, code)
    text = template("brief.txt").render(
        # The server cannot know the mark, since it is made from the server's own text.
        mark=digest("".join([*definitions, *beside, *listing])),
        code=listing,
        handlers=_line({name: audit.handler(name) for name in names if name in code}),
        definitions=definitions,
        beside=list(dict.fromkeys(beside)),
        index=[_line([t.name, clip(t.text.opening, 70)] if gists else t.name) for t in others],
        known=[_line(_known(f)) for f in audit.by_tool.get(None, []) if first and _is_told(f)]
        + [line for _, lines in entries for line in lines],
        failing={p: _line([name for name in names if audit.graded[name].verdicts[p] == "fail"]) for p in _JUDGED_BADLY},
        effects=_line({tool.name: effect.does for tool in tools if not (effect := effect_of(tool)).is_settled}),
        most=min(5 + len(tools) // 3, _MOST_FINDINGS),
        version=audit.fingerprints.server,
        read=_line(names) if others else "",
    )
    return Brief(text, count(text), names, audit.fingerprints.server)


def _families(tools: Sequence[ToolReading]) -> list[list[ToolReading]]:
    """Tools that act on the same thing, which a reader must see side by side."""
    families = lists_by_key((thing_of(tool), tool) for tool in tools)
    return sorted(families.values(), key=lambda family: min(tool.name for tool in family))


def briefs(
    audit: Audit, context: int = DEFAULT_CONTEXT, everything: bool = False, code: Mapping[str, Lines] | None = None
) -> list[Brief]:
    """One brief for the tools that no reader has seen as they are, or several if one would not fit the context.

    No code is in it but the `code` that is given here.
    """
    code = code or {}
    tools = [audit.fingerprints.tools[name] for name in (audit.offered if everything else audit.proposals.unread)]
    if not tools and (audit.offered or audit.review.answers):
        return []
    most = int(context * (1 - _ANSWER_SHARE))
    if (whole := _write(audit, tools, True, True, code)).tokens <= most:
        return [whole]
    gists = _write(audit, [], True, True, code).tokens < most / 2
    room = most - _write(audit, [], True, gists, code).tokens
    # A tool's name stands up to five times beside its definition.
    sizes = {
        t.name: count("\n".join([*(entry := _entry(audit, t))[0], *entry[1], *[_line(t.name)] * 5])) for t in tools
    }

    def size(part: Sequence[ToolReading]) -> int:
        return sum(sizes[tool.name] for tool in part) + count("\n".join(_listing(part, code)))

    if room < (largest := max((size([tool]) for tool in tools), default=1)):
        needed = int((most - room + largest) / (1 - _ANSWER_SHARE)) + 1
        raise AuditError(f"A context of {context:,} tokens is too small for this server. It needs at least {needed:,}.")
    parts: list[list[ToolReading]] = [[]]
    for family in _families(tools):
        for group in [family] if size(family) <= room else [[tool] for tool in family]:
            if size(parts[-1] + group) > room:
                parts.append([])
            parts[-1] += group
    return [_write(audit, part, number == 0, gists, code) for number, part in enumerate(parts)]


def cost_notice(parts: Sequence[Brief]) -> str:
    """What a brief costs, to be shown before it is sent."""
    if not parts:
        return "A reader has seen each tool as it is now, so there is nothing to send."
    tools, tokens = sum(len(part.tools) for part in parts), sum(part.tokens for part in parts)
    cost = f"{'' if is_exact() else 'about '}{tokens:,} tokens"
    cost += f", in {len(parts)} parts" if len(parts) > 1 else ""
    return f"The brief holds {counted(tools, 'tool')} and has {cost}."
