"""The pictures for a notebook."""

from xml.etree import ElementTree

import pytest
from helpers import audit, save

import auditkit


def texts(chart):
    return [node.text for node in ElementTree.fromstring(chart._repr_svg_()).iterfind(".//{*}text")]


@pytest.mark.slow
def test_the_bars_are_each_tools_tokens_by_part(workspace):
    (axes,) = auditkit.chart(workspace, "tokens").axes
    table = workspace.audit.tools.loc[[label.get_text() for label in axes.get_yticklabels()]]
    assert len(table) == len(workspace.audit.offered) and table["tokens"].is_monotonic_decreasing
    for bars, column in zip(axes.containers, ("description_tokens", "input_tokens", "output_tokens"), strict=True):
        assert [bar.get_width() for bar in bars] == list(table[column])


def test_a_name_stays_text_and_a_long_list_says_that_it_is_cut():
    drawn = texts(auditkit.chart(audit(name="<b>$\\x$ 本\x1b", times=30), "tokens"))
    assert "<b>$\\x$ 本⟨U+001B⟩_0" in drawn and "Tokens by tool (the first 25 of 30)" in " ".join(drawn).replace(
        "Estimated t", "T"
    )


def test_the_routings_confusions():
    tools = [{"description": "Gets a record."}, {"name": "list_shelves", "description": "Where things stand."}]
    made = audit(tools=tools, prompts=[{"prompt": "where does Dune stand", "tool": "get_book"}])
    assert "get_book → list_shelves" in texts(auditkit.chart(made, "routing"))
    with pytest.raises(auditkit.AuditError, match="No prompts"):
        auditkit.chart(audit(), "routing")


def test_a_fleets_findings(tmp_path, library):
    sources = [
        f"{name}={save(tmp_path / f'{name}.json', *tools)}" for name, tools in (("a", library), ("b", library[:1]))
    ]
    assert {"a", "b", "P0", "P3"} <= set(texts(auditkit.audit_fleet("fleet", sources).chart()))
