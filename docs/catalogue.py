"""Writes rules.md from the rules' docstrings and the client profiles: `make demo`."""

from pathlib import Path

from auditkit.model.finding import PRINCIPLES
from auditkit.rules import RULES
from auditkit.rules.base import THEMES
from auditkit.rules.clients import profiles

HEAD = """# Rule catalogue

Generated from the rules' docstrings. Each example runs as a test. In an example, `parameters` and `required` stand
for an input schema, the tool's name is `get_book` unless given, `times` repeats the tools, and `LONG` and `HUGE`
stand for long texts. `parts` holds the lists of prompts and resources, `page` is the HTML of the tool's app page, and
`ui` is that page's `_meta.ui`. `code` is the tool's handler, as a Python function or a JavaScript `case`, and
`requires` is what that code depends on. A rule's severity is where it starts; the harm in the case at hand can move it.
"""


def catalogue():
    parts = [HEAD, "## The 17 principles\n", "| No. | Principle | It passes when |\n| --- | --- | --- |"]
    parts += [f"| {n} | `{name}` | {text} |" for n, (name, text) in enumerate(PRINCIPLES.items(), 1)]
    for theme, title in THEMES.items():
        parts.append(f"\n## {title}")
        for rule in (rule for rule in RULES.values() if rule.theme == theme):
            facts = f"{rule.severity}, {rule.confidence} confidence" + f", decides `{rule.principle}`" * bool(
                rule.principle
            )
            parts.append(f"\n### {rule.name}\n\n{rule.title} ({facts}). {rule.why} {rule.need}\n")
            parts.append(f"```text\nBad:  {rule.bad}\nGood: {rule.good}\n```")
    read, clients = profiles()
    parts.append(
        f"\n## Client profiles\n\nRead on {read}. Each limit and its source is in `auditkit/rules/clients.toml`.\n"
    )
    parts.append("| Name | Client | Applied |\n| --- | --- | --- |")
    parts += [
        f"| `{n}` | {c['title']} | {'when chosen' if c.get('strict') else 'by default'} |" for n, c in clients.items()
    ]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("rules.md").write_text(catalogue(), encoding="utf-8")
