"""A fix as Markdown: each edit as a diff, with its cost and what it closes, and the questions for the owner."""

import difflib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from auditkit.audit.telling import of_tools, some_of, story_of, tools_of
from auditkit.fix.fixer import Fixer, Step
from auditkit.model.data import Json, Object, compact, lists_by_key, lookup
from auditkit.model.edit import differences
from auditkit.model.finding import Finding, is_routine
from auditkit.model.markdown import Markdown
from auditkit.model.places import Place, by_file
from auditkit.model.text import ALL, clip, code, codes, counted, lower_first
from auditkit.reading.against_code import failures
from auditkit.spec.document import render

if TYPE_CHECKING:
    from auditkit.code.patch.patcher import CodePatch

_BASES = {"safe": "The edit is safe.", "confirmed": "Confirmed by the auditor.", "rewrite": "", "replace": ""}


class _Edit(NamedTuple):
    tools: str
    said: str
    diff: str


def _lines(value: Json, gone: bool) -> list[str]:
    if value is None:
        return []
    return value.splitlines() if isinstance(value, str) else [clip(compact(value), 200 if gone else ALL)]


def diff_of(before: Object, after: Object) -> str:
    """What changes, under the pointer of each place."""
    lines = []
    for pointer in (step["path"] for step in differences(before, after)):
        old, new = _lines(lookup(before, pointer), True), _lines(lookup(after, pointer), False)
        changed = list(difflib.unified_diff(old, new, n=ALL, lineterm=""))[3:]
        lines += [f"@@ {' '.join(pointer.splitlines())} @@", *changed]
    return "\n".join(lines)


def _edits(fixer: Fixer) -> Iterator[_Edit]:
    """An edit that tools share is told once. What someone weighed comes before what is merely safe."""
    alike: dict[Hashable, list[Step]] = defaultdict(list)
    for step in sorted(fixer.steps, key=lambda step: step.basis == "safe"):
        story = story_of(step.what) if isinstance(step.what, Finding) else step.what
        alike[step.basis, story, "" if step.basis == "replace" else diff_of(step.before, step.after)].append(step)
    for steps in alike.values():
        faults = [step.what for step in steps if isinstance(step.what, Finding)]
        closed = [finding for step in steps for finding in step.closes]
        titles = "; ".join(dict.fromkeys(lower_first(fixer.audit.rule_text(f.rule, "title")) for f in closed))
        said = [
            of_tools(faults, "They").fault if faults else str(steps[0].what),
            _BASES[steps[0].basis],
            "It can break a caller." if any(step.breaking for step in steps) else "",
            f"Tokens: {sum(step.tokens for step in steps):+,}.",
            f"Closes {counted(len(closed), 'finding')}: {titles}." if closed else "",
        ]
        diff = diff_of(steps[0].before, steps[0].after)
        yield _Edit(codes((step.tool for step in steps), ALL), " ".join(filter(None, said)), diff)


def _questions(fixer: Fixer) -> list[str]:
    asked = lists_by_key((f.question, f) for f in sorted(fixer.unanswered, key=lambda f: (is_routine(f), f.severity)))
    rewrites = fixer.audit.decisions.rewrites.items()
    return [f"{text} ({code(tool)})" for tool, rewrite in rewrites for text in rewrite.questions] + [
        f"{text} {_where(text, findings)}" for text, findings in asked.items() if text
    ]


def _where(text: str, findings: list[Finding]) -> str:
    """The tools that a text is about. A parameter that several share is named once."""
    named = ((code(finding.parameter) if finding.parameter else "", finding) for finding in findings)
    tools = lists_by_key(("" if name in text else name, finding) for name, finding in named)
    said = (
        f"{name} in {some_of(tools_of(having))}" if name else codes(tools_of(having), ALL) or "the server"
        for name, having in tools.items()
    )
    return f"({'; '.join(said)})"


def _by_fix(findings: list[Finding]) -> dict[str, list[Finding]]:
    return lists_by_key((f"{f.message} {f.fix}" if f.is_written else f.fix, f) for f in findings)


def unplaced_lines(patch: "CodePatch") -> list[str]:
    left = lists_by_key((why, at) for at, why in patch.failures.items() if why)
    lines = [f"{by_file(at, ALL)}: mark each failure as an error. Not placed: {why}." for why, at in left.items()]
    for tool, pointer, value, reason, place in patch.unplaced:
        where = f" ({code(str(place))})" if place else ""
        edit = f"remove {code(pointer)}" if value is None else f"set {code(pointer)} to {compact(value)}"
        lines.append(f"{code(tool)}{where}: {edit}. Not placed: {reason}.")
    return lines


def _kind_of_change(pointer: str) -> str:
    if pointer.startswith("/annotations/"):
        return "annotations"
    if pointer in ("/description", "/title"):
        return "description or title"
    return "descriptions of parameters" if pointer.endswith("/description") else "schema"


def _marked(fixer: Fixer, patch: "CodePatch | None") -> list[Finding]:
    """The findings on failures, of the tools in which the patch marks each one as an error."""
    placed = set(patch.marked if patch else ())
    tools = fixer.before.by_name
    return [
        finding
        for finding in fixer.left
        if finding.kind == "error-as-success" and finding.tool in tools
        if (facts := failures(tools[finding.tool])) and all(fact["place"] in placed for fact in facts)
    ]


def pull_request(fixer: Fixer, patch: "CodePatch", notes: list[str]) -> Markdown:
    """It tells only what the patch makes, which may be less than the fix."""
    after, closed = fixer.closed_by(patch.tools)
    closed = closed + _marked(fixer, patch)
    changed = lists_by_key((_kind_of_change(pointer), tool) for tool, pointer in patch.placed)
    closes = lists_by_key((fixer.audit.rule_text(f.rule, "title"), f) for f in sorted(closed, key=lambda f: f.severity))
    placed = set(patch.placed)
    breaking = [
        step.tool
        for step in fixer.steps
        if step.breaking and any((step.tool, one["path"]) in placed for one in differences(step.before, step.after))
    ]
    return render(
        "pull-request",
        before=fixer.before,
        after=after,
        tools={tool for tool, _ in placed},
        changed=changed,
        closes={
            title: (findings[0].severity, some_of(tools_of(findings)) or "the server")
            for title, findings in closes.items()
        },
        marked=[Place.of(place).file for place in patch.marked],
        breaking=breaking,
        left=unplaced_lines(patch),
        questions=_questions(fixer),
        notes=notes,
        some_of=some_of,
    )


def fix_markdown(fixer: Fixer, patch: "CodePatch | None", notes: list[str]) -> Markdown:
    decisions = fixer.audit.decisions
    rewrites = {said.id for said in decisions.lapsed if said.kind == "rewrite"}
    stale = [said.text for said in fixer.audit.stale if said.id in rewrites]
    stale += [
        f"A reader's rewrite of {code(f.tool)}: the tool has changed."
        for f in fixer.audit.all
        if f.proposal == "rewrite" and f.earlier and decisions.was_confirmed(f)
    ]
    stale += [
        f"The rewrite of {code(tool)} was made for another surface, and is applied only where the two agree."
        for tool in fixer.variants
    ]
    waiting = [f for f in fixer.left if f.edit and not f.edit["safe"] and f.status == "open"]
    by_hand = [
        f for f in fixer.left if not (f.edit or f.question or is_routine(f)) and (f.severity < "P3" or f.is_written)
    ]
    marked = _marked(fixer, patch)
    return render(
        "fix",
        marked=tools_of(marked),
        fixer=fixer,
        edits=list(_edits(fixer)),
        questions=_questions(fixer),
        waiting=_by_fix(waiting),
        by_hand=_by_fix([finding for finding in by_hand if finding not in marked]),
        stale=stale,
        patch=patch,
        where=_where,
        left=unplaced_lines(patch) if patch else [],
        notes=notes,
    )
