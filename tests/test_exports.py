"""The audit spec and the other formats."""

import csv
import io
import json
import re
import subprocess
import sys

import mistune
import pytest
from helpers import ROOT, save, tool
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import auditkit
from auditkit.analysis import tokens
from auditkit.model.markdown import inline, table

NASTY = (
    "=1+1 | a \\| b `x` ``y\n# Head\n<script>alert(1)</script> ![i](http://e.invalid/i.png) {{ 7*7 }} \x1b[31m $a$ ```"
)
RENDERERS = [
    MarkdownIt("commonmark").enable(["table", "strikethrough"]).render,
    mistune.create_markdown(escape=False, plugins=["table", "url", "math"]),
]
SECTIONS = [
    "Executive Verdict",
    "Surfaces Reviewed",
    "Global Findings",
    "Tool-by-Tool Spec",
    "Remediation Plan",
    "Naming Assessment",
    "Done Definition",
]


@pytest.fixture
def nasty(tmp_path):
    parameters = {
        NASTY + "_id": {"type": "string", "description": NASTY, "enum": [NASTY, "b"], "default": "c"},
        NASTY + "2_id": {"type": "string"},
    }
    workspace = auditkit.pull(
        "audit", auditkit.Source(path=save(tmp_path / "a.json", tool(NASTY, NASTY, parameters)), name=NASTY)
    )
    workspace.decide(workspace.audit.all[0].id, note=NASTY)
    workspace.add_finding(NASTY, fix=NASTY, why=NASTY, evidence=NASTY)
    workspace.reword("verdict", NASTY)
    workspace.try_fix(NASTY, description=NASTY + "!", keep=True)
    return workspace


@pytest.mark.parametrize("render", RENDERERS)
def test_a_servers_text_stays_text_in_markdown(nasty, render):
    for text in (auditkit.report(nasty), nasty._repr_markdown_()):
        html = render(str(text))
        assert "\x1b" not in text and "alert(1)" in html and "{{ 7*7 }}" in html
        assert not re.search(r"<(script|img|a |h\d>Head)|class=.math", html)
        assert html.count("<table>") == len(re.findall(r"^\| ---", text, re.M))
    assert re.findall("<h2>(.*)</h2>", render(str(auditkit.report(nasty))))[:7] == SECTIONS


@pytest.mark.parametrize("form", ["table", "json", "csv", "sarif", "markdown"])
def test_no_format_carries_a_terminal_escape(nasty, cli, form):
    done = cli("check", nasty.path, "--format", form)
    assert done.code == 0 and "\x1b" not in done.out and "alert(1)" in done.out


def test_json_is_exact_and_csv_holds_no_formula(nasty, cli):
    assert json.loads(cli("check", nasty.path, "--format", "json").out)["tools"][0]["name"] == NASTY
    rows = list(csv.reader(io.StringIO(cli("check", nasty.path, "--format", "csv").out)))
    assert len(rows) == len(nasty.audit.all) + 1 and not any(cell.startswith("=") for row in rows for cell in row)


@given(st.text(alphabet="ab1 .)-+=*_`|\\<>&#[]!~$:/\n", min_size=1, max_size=14))
def test_any_text_is_one_plain_paragraph_or_one_cell(text):
    assert set(re.findall(r"<(\w+)", RENDERERS[0](f"{inline(text.strip())}"))) <= {"p", "code"}
    assert "<td>end</td>" in RENDERERS[0](table(("a", "b"), [(text, "end")]))


def test_the_demo_spec_is_current(cli):
    assert cli("report", ROOT / "data/demo").out == (ROOT / "exports/demo/audit-spec.md").read_text(encoding="utf-8"), (
        "run `make demo`"
    )


@pytest.mark.slow
def test_the_demo_snapshots_are_current(project):
    assert len(list(auditkit.pull("data/demo").path.glob("snapshots/*/*"))) == len(
        list(ROOT.glob("data/demo/snapshots/*/*"))
    ), "run `make demo`"


@pytest.mark.slow
def test_the_same_bytes_on_any_machine(workspace):
    def exported(seed):
        env = {"PYTHONHASHSEED": seed, "USER": seed, "TZ": f"Etc/GMT+{seed}"}
        return subprocess.run(
            [sys.executable, "-m", "auditkit", "report", workspace.path], env=env, capture_output=True, check=True
        ).stdout

    assert exported("1") == exported("9") == auditkit.report(workspace).encode()


def test_tokens_are_tiktokens(workspace, library):
    if not tokens.is_exact():
        pytest.skip("tiktoken's vocabulary cannot be loaded")
    import tiktoken

    counts = [
        len(tiktoken.get_encoding("o200k_base").encode_ordinary(json.dumps(t, separators=(",", ":")))) for t in library
    ]
    assert list(workspace.audit.tools["tokens"]) == counts


_KEYS = st.sampled_from(["description", "a description", "Description", "it'description", "type"])
_TEXTS = st.text(max_size=8) | st.sampled_from(['description":', "\0", " ", "description"])


@given(st.recursive(_TEXTS | st.integers(0, 10**6), lambda inner: st.dictionaries(_KEYS, inner), max_leaves=8))
def test_counting_a_definition_in_pieces_gives_the_count_of_the_whole(schema):
    whole = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    assert tokens.count_tool({"inputSchema": schema})["input"] == tokens.count(whole)


def test_an_estimate_is_called_one(tmp_path, library, monkeypatch, cli):
    monkeypatch.setattr(tokens, "_encoder", lambda: None)
    path = save(tmp_path / "a.json", *library)
    assert json.loads(cli("check", path, "--format", "json").out)["surfaces"][0]["tokens_exact"] is False
    assert (
        "estimates" in cli("check", path).out and "Tokens (estimate)" in cli("check", path, "--format", "markdown").out
    )


@pytest.mark.parametrize("subject", ["audit", "library.json"])
def test_check_imports_nothing_heavy(workspace, subject):
    script = (
        "import sys; from auditkit.cli import main; main(['check', sys.argv[1]]); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script, subject], capture_output=True, text=True, check=True
    ).stderr.split()
    of_a_pull = {"mcp", "anyio", "httpx2", "pydantic", "psutil", "dotenv", "tomlkit", "ruamel.yaml", "openai"}
    heavy = {*of_a_pull, "pandas", "jsonschema", "nbconvert", "ipywidgets"}
    assert "auditkit.audit" in loaded and not heavy & set(loaded)


def test_the_public_names_are_documented():
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in auditkit.__all__ if f"`{name}" not in manual or not getattr(auditkit, name)] == []
