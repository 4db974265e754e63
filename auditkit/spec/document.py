"""The audit spec, and any one of its sections, as Markdown."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import jinja2

from auditkit.audit.audit import Audit
from auditkit.model import markdown, text
from auditkit.model.data import Object, compact, one_of
from auditkit.model.finding import PRINCIPLES, SEVERITIES, Finding, is_routine
from auditkit.model.markdown import Markdown
from auditkit.model.text import code, codes, counted, listing
from auditkit.reading.results import usable
from auditkit.reading.text import name_style
from auditkit.rules.clients import profiles
from auditkit.spec import auditor_notes, figures
from auditkit.spec.choices import choices_markdown
from auditkit.spec.directories import directories
from auditkit.spec.outline import Outline

VIEWS = ("verdict", "surfaces", "clients", "inventory", "scorecard", "tokens", "handoffs", "probes", "routing")


@cache
def _templates() -> jinja2.Environment:
    # Every value is escaped on its way out, unless it is finished Markdown.
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        finalize=markdown.inline,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (
        text.code,
        text.codes,
        text.counted,
        text.listing,
        text.quote,
        markdown.paragraphs,
        markdown.rich,
        markdown.fenced,
        markdown.table,
        compact,
    )
    environment.globals |= {helper.__name__: helper for helper in helpers} | {
        "figures": figures,
        "statements": auditor_notes,
        "choices_markdown": choices_markdown,
        "ALL": text.ALL,
        "markdown": Markdown,
        "SEVERITIES": SEVERITIES,
        "PRINCIPLES": PRINCIPLES,
    }
    return environment


def template(name: str) -> jinja2.Template:
    """One for plain text, whose values are not escaped."""
    return _templates().overlay(finalize=str, keep_trailing_newline=True, cache_size=0).get_template(f"{name}.j2")


def render(name: str, **values: object) -> Markdown:
    rendered = _templates().get_template(f"{name}.md.j2").render(values)
    return Markdown(re.sub(r"\n{3,}", "\n\n", re.sub(r"(?<! ) +\n", "\n", rendered)).strip() + "\n")


class _Prose:
    """The passages that are worked out from the whole audit."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self.tallies = audit, figures.tallies(audit)

    def own(self, section: str) -> str:
        return self.audit.decisions.texts.get((section, ""), "")

    @property
    def date(self) -> str:
        audit = self.audit
        moments = (
            [s.snapshot.captured_at for s in audit.surfaces]
            + [e.time for e in audit.decisions.events]
            + [p["at"] for p in audit.evidence.probes]
            + [answer["at"] for answer in audit.review.answers]
        )
        return str(max(moments)[:10] or "unknown")

    @property
    def auditors(self) -> str:
        return (
            listing(
                filter(None, [self.audit.settings.auditor, *(event.author for event in self.audit.decisions.events)])
            )
            or "not named"
        )

    @property
    def standing(self) -> str:
        audit, reached = self.audit, figures.reached(self.audit)
        if not audit.offered:
            return ""
        passed, failed = (sum(counts[verdict] for counts in self.tallies.values()) for verdict in ("pass", "fail"))
        cost = listing(f"{s.tokens:,} tokens{' on ' + code(s.name) if len(reached) > 1 else ''}" for s in reached)
        said = [
            f"The server offers {counted(len(audit.offered), 'tool')}, "
            f"and the definitions cost {'' if audit.tokens_exact else 'an estimated '}{cost}.",
            f"Of the checklist's verdicts that could be decided, {passed / max(passed + failed, 1):.0%} pass.",
        ]
        said += [
            line
            for surface in reached[:1]
            for share, line in figures.savings(audit.facts.costs[surface.name], surface)
            if share >= 0.1
        ]
        hazardous = {
            f.tool for f in audit.all if f.is_true and not f.hidden and f.severity < "P3" and not is_routine(f)
        }
        ranked = sorted(audit.graded.values(), key=lambda tool: (-tool.score, tool.name))
        if best := [tool.name for tool in ranked if tool.quality in ("strong", "good") and tool.name not in hazardous][
            :3
        ]:
            said.append(f"{codes(best)} {'is' if len(best) == 1 else 'are'} the best defined.")
        if worst := [tool.name for tool in reversed(ranked) if tool.quality in ("thin", "weak")][:3]:
            said.append(f"{codes(worst)} need{'s' * (len(worst) == 1)} the most work.")
        return " ".join(said)

    @property
    def progress(self) -> list[str]:
        """What was fixed since the baseline."""
        fixed: dict[str, list[Finding]] = {}
        for finding in self.audit.resolved:
            fixed.setdefault(finding.cause if finding.is_written else finding.rule, []).append(finding)
        return [
            f"{self.audit.rule_text(findings[0].rule, 'title') or findings[0].message.rstrip('.')}: "
            f"{listing((code(f.tool) if f.tool else 'the server' for f in findings), 5)}."
            for findings in fixed.values()
        ]

    @property
    def changes(self) -> Counter[str]:
        return Counter(finding.change for finding in self.audit.open)

    @property
    def names(self) -> str:
        names = list(self.audit.offered)
        styles = Counter(sorted(filter(None, map(name_style, names))))
        prefix = sorted(figures.reached(self.audit)[0].prefix)
        style = (
            f"The names are {listing(f'{s} ({n})' if len(styles) > 1 else s for s, n in styles.most_common())}."
            if styles
            else "Each name is one word."
        )
        shared = (
            f"Most share the prefix {codes(prefix)}." if prefix else "They share no prefix." if len(names) > 1 else ""
        )
        return f"{style} {shared} The longest has {max(map(len, names))} characters."

    @property
    def readers(self) -> str:
        return listing(f"{answer['reader']} on {answer['at'][:10]}" for answer in self.audit.readings)

    @property
    def unmet(self) -> dict[str, int]:
        """By principle, how many tools miss it, leaving out what was accepted."""
        missed = {(f.principle, f.tool) for f in self.audit.open if f.tool and (f.decides or f.proposal == "fail")}
        counts = Counter(principle for principle, _ in missed)
        return {principle: counts[principle] for principle in PRINCIPLES if counts[principle]}

    @property
    def drift(self) -> str:
        """What to say of the drift that is not told."""
        found = [f for f in self.audit.all if self.audit.rule_text(f.rule, "theme") == "know" and not f.hidden]
        if accepted := sum(finding.status == "accepted" for finding in found):
            return f"The auditor accepted {counted(accepted, 'difference')}: see Dismissed by the Auditor."
        return "" if any(finding.is_open for finding in found) else "No drift was found."

    def drafted_schema(self, tool: str) -> Object:
        results = (surface.by_name[tool].result for surface in self.audit.offered[tool] if tool in surface.probes)
        return next((result.seen_schema for result in results if not result.is_declared and usable(result.seen)), {})


def _values(audit: Audit) -> Object:
    return {
        "audit": audit,
        "outline": Outline(audit),
        "prose": _Prose(audit),
        "inventory": audit.facts.inventory,
        "limits_read": profiles()[0],
    }


def whole(audit: Audit, summary: bool = False) -> Markdown:
    return render("summary" if summary else "spec", **_values(audit))


def part(audit: Audit, view: str) -> Markdown:
    if one_of("view", view, (*VIEWS, "directories")) == "directories":  # on request only, so no part of the spec
        return directories(audit)
    return render("view", view=view, **_values(audit))
