"""The audit spec, and any one of its sections, as Markdown."""

import re
from collections import Counter
from functools import cache, cached_property
from pathlib import Path

import jinja2

from auditkit.audit.audit import Audit
from auditkit.audit.telling import grouped, sentences, tools_of, topic_of
from auditkit.model import markdown, text
from auditkit.model.data import Object, compact, one_of
from auditkit.model.finding import SEVERITIES
from auditkit.model.markdown import Markdown
from auditkit.model.text import code, codes, counted, listing
from auditkit.reading.doc_claims import claims_compared
from auditkit.reading.results import result_of, usable
from auditkit.reading.text import first_part, name_style
from auditkit.rules.clients import profiles
from auditkit.spec import auditor_notes, figures
from auditkit.spec.choices import choices_markdown
from auditkit.spec.directories import directories
from auditkit.spec.effects import effects
from auditkit.spec.first_page import basis, lead_entries, verdict
from auditkit.spec.global_findings import told
from auditkit.spec.plan import phases
from auditkit.spec.tool_sections import tool_sections
from auditkit.spec.topics import Topic, topics

_VIEWS = (
    *("verdict", "surfaces", "clients", "inventory", "scorecard", "tokens", "handoffs", "probes", "routing"),
    "directories",  # on request only, so no part of the spec
)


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
    of_text = (text.code, text.codes, text.counted, text.listing, text.quote, text.lower_first, compact, sentences)
    of_markdown = (markdown.flowed, markdown.rich, markdown.fenced, markdown.table, choices_markdown, claims_compared)
    of_the_spec = (verdict, basis, lead_entries, effects, told, tool_sections, phases)
    environment.globals |= {helper.__name__: helper for helper in (*of_text, *of_markdown, *of_the_spec)} | {
        "figures": figures,
        "statements": auditor_notes,
        "ALL": text.ALL,
        "markdown": Markdown,
        "SEVERITIES": SEVERITIES,
    }
    environment.filters["without_folders"] = figures.without_folders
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
        self.audit, self.topics = audit, topics(audit)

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
        authors = (event.author for event in self.audit.decisions.events)
        return listing(filter(None, [self.audit.settings.auditor, *authors])) or "not named"

    def housed(self, home: str) -> list[Topic]:
        return [topic for topic in self.topics if topic.home == home or (home == "G" and topic.home[1:].isdecimal())]

    @property
    def progress(self) -> list[str]:
        """What was fixed since the baseline."""
        return [
            f"{self.audit.rule_text(same[0].rule, 'title') or same[0].message.rstrip('.')}, "
            f"in {codes(tools_of(same), 5) or 'the server'}."
            for same in grouped(self.audit.resolved, topic_of)
        ]

    @property
    def changes(self) -> Counter[str]:
        return Counter(finding.change for finding in self.audit.open)

    @property
    def names(self) -> str:
        names = list(self.audit.offered)
        styles = Counter(sorted(filter(None, map(name_style, names))))
        prefix, times = Counter(map(first_part, names)).most_common(1)[0]
        style = (
            f"The names are {listing(f'{s} ({n})' if len(styles) > 1 else s for s, n in styles.most_common())}."
            if styles
            else "Each name is one word."
        )
        having = f"{times} of the {len(names)}" if times < len(names) else "All"
        shared = f"{having} start with {code(prefix)}." if prefix and times > len(names) / 2 > 1 else ""
        return sentences(style, shared, f"The longest has {max(map(len, names))} characters.")

    @property
    def readers(self) -> str:
        return listing(f"{answer['reader']} on {answer['at'][:10]}" for answer in self.audit.readings)

    @cached_property
    def states(self) -> Counter[str]:
        """Of all tools on all principles."""
        return Counter(state for of_tool in figures.states(self.audit).values() for state in of_tool.values())

    @property
    def drift(self) -> str:
        """What to say of the drift that is not told."""
        found = [f for f in self.audit.all if self.audit.rule_text(f.rule, "theme") == "know" and not f.hidden]
        if accepted := sum(finding.status == "accepted" for finding in found):
            return f"The auditor accepted {counted(accepted, 'difference')}: see Dismissed by the Auditor."
        return ""

    def drafted_schema(self, tool: str) -> Object:
        results = (result_of(surface.by_name[tool]) for surface in self.audit.offered[tool] if tool in surface.probes)
        return next((result.seen_schema for result in results if not result.is_declared and usable(result.seen)), {})


def _of_audit(name: str, audit: Audit, view: str = "") -> Markdown:
    prose, inventory = _Prose(audit), audit.facts.inventory
    return render(name, audit=audit, prose=prose, inventory=inventory, limits_read=profiles()[0], view=view)


def whole(audit: Audit, summary: bool = False) -> Markdown:
    return _of_audit("summary" if summary else "spec", audit)


def part(audit: Audit, view: str) -> Markdown:
    return directories(audit) if one_of("view", view, _VIEWS) == "directories" else _of_audit("view", audit, view)
