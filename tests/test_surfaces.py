"""Inventory, docs drift, manifest, diff and the gate."""

import copy
import json

import jsonschema
import pytest
from helpers import ROOT, audit, first, found, plain, save, tool
from hypothesis import given
from hypothesis import strategies as st

import auditkit

BOOKS = [
    {
        "name": "get_book",
        "parameters": {"isbn": {"type": "string"}, "view": {"enum": ["short", "full"], "default": "short"}},
    },
    *({"name": name} for name in ("list_loans", "renew_loan", "get_fine")),
]
LISTED = "## Tools\n\n- `get_book`\n- `list_loans`\n- `renew_loan`\n"


def drift(text, file="README.md"):
    return [(f.location, f.message) for f in audit(tools=BOOKS, docs=text, file=file).all if f.location]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("# A\n\nThis server exposes 24 MCP tools.", 3, "counts 24 tools"),
        ("## Tools (7)", 1, "counts 7 tools"),
        (LISTED, 3, "leaves out `get_fine`"),
        (LISTED + "- `get_fines`", 6, "nearest real name is `get_fine`"),
        (
            "| Tool | Use |\n|---|---|\n| get_book | a |\n| list-loans | b |\n| renew_loan | c |\n| get_fine | d |",
            4,
            "nearest real name is `list_loans`",
        ),
        ("Call `find_books` first.", 1, "names `find_books`"),
        ("### get_book\n\nInputs:\n- `isbn`: a code\n- `view`: 'short', 'full' or 'raw'", 5, "offers `raw`"),
        (
            "### get_book\n\n| Parameter | Type |\n|---|---|\n| `isbn` | string |\n| `view` | string (default: full) |",
            6,
            "gives `full` as the default",
        ),
        ("### get_book\n- Input: `{ isbn: string }`", 1, "without `view`"),
    ],
)
def test_drift_is_found_with_its_line(text, line, said):
    assert [(location, said in message) for location, message in drift(text)] == [(f"README.md:{line}", True)]


@pytest.mark.parametrize(
    "text",
    [
        "A library server. Start with `get_book`.",
        "## Changelog\n\n- 1.0 has 2 tools\n- Call `find_books` first",
        "### Loans (2 tools)\n\nThe loans toolset has 2 tools. Cursor allows up to 40 tools.",
        LISTED + "- `get_fine`\n\n## Optional tools\n\n- `get_book`\n- `pay_fine`",
        "## Options\n\n- `log_level`\n- `data_dir`\n\n## Resources\n\n- `book_cover`",
        "The server provides 4 tools.",
    ],
)
def test_what_is_no_drift(text):
    assert drift(text) == []


PARAMETERS = (
    "### get_book\n\n| {} | Type | Default | Description |\n|---|---|---|---|\n| isbn | string | - | Its code |\n"
)
BY_TOOL = "| Tool | Description | Parameters |\n|---|---|---|\n| `get_book` | Gets a book | "
BY_PARAMETER = "| Tool | Parameter | Default |\n|---|---|---|\n| `get_book` | `isbn` | |\n"


@pytest.mark.parametrize(
    ("text", "true", "false", "said"),
    [
        (
            PARAMETERS.format("Parameter") + "| view | string | {} | How much |",
            "short",
            "full",
            "`full` as the default",
        ),
        (
            PARAMETERS.format("Name") + '| `view` | string | `"{}"` | How much |',
            "short",
            "long",
            "`long` as the default",
        ),
        (
            PARAMETERS.format("Parameter") + '| view | `"short"` \\| `"{}"` | | How much |',
            "full",
            "raw",
            "offers `raw`",
        ),
        (PARAMETERS.format("Parameter") + "| {} | string | N/A | How much |", "view", "mode", "`mode` of `get_book`"),
        (BY_TOOL + "`isbn` (string, required), `view` (default: {}) |", "short", "full", "`full` as the default"),
        (BY_TOOL + "isbn, {}? |", "view", "mode", "`mode` of `get_book`"),
        (BY_TOOL + "isbn (required), view = {} |", "short", "full", "`full` as the default"),
        (BY_TOOL + "`isbn`: its code, required<br>`view`: `short`, `{}` |", "full", "raw", "offers `raw`"),
        (BY_PARAMETER + "| | `view` | {} |", "short", "full", "`full` as the default"),
        (BY_PARAMETER + "| `get_book` | `view` | {} |\n| `get_fine` | none | |", "short", "full", "`full` as the"),
    ],
)
def test_tables_state_parameters_defaults_and_values(text, true, false, said):
    def wrong(word):
        return [f.message for f in found("docs-wrong-parameter", tools=BOOKS, docs=text.replace("{}", word))]

    assert wrong(true) == []
    assert sum(said in message for message in wrong(false)) == 1


@pytest.mark.parametrize(("file", "severity"), [("README.md", "P2"), ("AGENTS.md", "P1"), ("tools.mdc", "P1")])
def test_a_stale_name_is_worse_where_a_model_reads_it(file, severity):
    (finding,) = found("docs-name-missing-tool", tools=BOOKS, docs=LISTED + "- `get_fine`\n- `pay_fine`", file=file)
    assert finding.severity == severity


def test_drift_in_tests_and_a_registry_file():
    assert "counts 13" in drift('ALL_13_TOOLS = [\n  "get_book",\n]', "live.test.ts")[0][1]
    assert "names `pay_fine`" in drift('NAMES = ["get_book", "get_fine", "pay_fine"]', "test_tools.py")[0][1]
    assert "counts 9" in drift('{"description": "A server with 9 tools"}', "server.json")[0][1]


def test_docs_by_folder_or_glob_are_kept_as_claims(tmp_path, library, cli):
    (tmp_path / "docs/node_modules").mkdir(parents=True)
    for name in ("docs/a.md", "docs/node_modules/b.md"):
        (tmp_path / name).write_text("The server has 9 tools.")
    path = save(tmp_path / "a.json", *library)
    assert "No document matches" in cli("check", path, "--docs", "doc/*.md").err
    assert "docs/a.md:1" in cli("check", path, "--docs", "docs/*.md").out
    auditkit.pull("audit", path, docs=["docs"])
    (tmp_path / "docs/a.md").unlink()
    assert [f.location for f in auditkit.check("audit").all if f.location] == ["docs/a.md:1"]


def test_one_server_under_two_environments(cli, tmp_path):
    workspace = auditkit.pull("audit", plain("north", env={"SAID": "North."}), plain("south", env={"SAID": "South."}))
    assert json.loads(cli("inventory", "audit", "--format", "json").out)["differences"]["get_a"] == ["wording"]
    assert first(workspace, "no-trigger").surfaces == ("north", "south") and first(workspace, "surfaces-differ")
    config = workspace.path / "audit.toml"
    config.write_text(config.read_text() + '\n[intended]\n"get_*" = "Each branch has its own text."\n')
    assert "surfaces-differ" not in set(workspace.audit.findings["rule"])
    assert "Each branch has its own text." in cli("inventory", "audit").out


def test_the_manifest_fits_its_schema_and_marks_what_the_auditor_gave(project):
    made = auditkit.manifest("data/demo")
    jsonschema.validate(made, json.loads((ROOT / "auditkit/export/manifest.schema.json").read_text()))
    tools = {entry["name"]: entry for entry in made["surfaces"]["hosted"]["tools"]}
    assert (
        tools["list_recipes"]["from_auditor"] == ["sample_prompts"]
        and tools["send_shopping_list"]["budget_class"] == "hosted_only"
    )
    assert tools["search_recipes"]["handles_produced"] == tools["get_recipe"]["handles_consumed"] == ["recipe_id"]
    assert tools["delete_recipe"]["side_effects"] == ["deletes"]


def test_a_stale_manifest_fails_the_check(tmp_path, library, cli):
    path = save(tmp_path / "a.json", *library)
    written = cli("manifest", path).out
    (tmp_path / "m.json").write_text(written)
    save(path, *json.loads(json.dumps(library[::-1], sort_keys=True)))
    assert cli("manifest", path, "-o", "m.json", "--check").code == 0
    assert "6 tools" in cli("manifest", path, "--format", "markdown").out
    save(path, *library[1:])
    done = cli("manifest", path, "-o", "m.json", "--check")
    assert done.code == 1 and "list_loans" in done.out and (tmp_path / "m.json").read_text() == written


FIELDS = {"n": {"type": "integer", "maximum": 9}, "view": {"type": "string", "enum": ["a", "b"]}}
BASE = tool(
    parameters=FIELDS,
    required=["n"],
    outputSchema={"type": "object", "properties": copy.deepcopy(FIELDS), "required": ["n"]},
)


@pytest.mark.parametrize(
    ("pointer", "value", "kinds"),
    [
        ("inputSchema/properties/n/maximum", 5, {"constraint": True}),
        ("inputSchema/properties/n/maximum", 99, {"constraint": False}),
        ("inputSchema/properties/n/type", "number", {"type": False}),
        ("inputSchema/properties/n/type", "string", {"type": True}),
        ("inputSchema/properties/n", {"anyOf": [FIELDS["n"], {"type": "null"}]}, {"type": False}),
        ("inputSchema/properties/view/enum", ["b", "a"], {}),
        ("inputSchema/properties/view/enum", ["a"], {"enum": True}),
        ("inputSchema/properties/view/enum", ["a", "b", "c"], {"enum": False}),
        ("inputSchema/properties/more", {"type": "string"}, {"parameter-added": False}),
        ("inputSchema/properties", {"n": FIELDS["n"]}, {"parameter-removed": True}),
        ("inputSchema/required", ["n", "view"], {"required": True}),
        ("inputSchema/required", [], {"required": False}),
        ("outputSchema/required", [], {"required": True}),
        ("outputSchema/properties", {"n": FIELDS["n"]}, {"field-removed": True}),
        ("outputSchema/properties/more", {"type": "string"}, {"field-added": False}),
        ("outputSchema", None, {"output-schema-removed": True}),
        ("annotations", {"readOnlyHint": True}, {"annotation": False}),
        ("description", "Other words.", {"description": False}),
        ("name", "fetch_book", {"tool-renamed": True}),
    ],
)
def test_diff(tmp_path, pointer, value, kinds):
    new = holder = copy.deepcopy(BASE)
    *path, last = pointer.split("/")
    for step in path:
        holder = holder[step]
    holder[last] = value
    found = auditkit.diff(save(tmp_path / "old.json", BASE), save(tmp_path / "new.json", new))
    assert {change.kind: change.breaking for change in found.changes} == kinds


def test_diff_gives_tokens_and_verdicts(tmp_path, cli):
    paths = (
        save(tmp_path / "old.json", BASE),
        save(tmp_path / "new.json", BASE | {"annotations": {"readOnlyHint": True}}),
    )
    changed = json.loads(cli("diff", *paths, "--format", "json").out)["tools"][0]
    assert changed["tokens"] > 0 and changed["verdicts"]["side-effect-annotations"] == ["fail", "pass"]


def test_the_gate_honours_decisions_and_can_fail_on_new_findings_alone(workspace, library, tmp_path, cli):
    gate = ("check", workspace.path, "--fail-on", "P1")
    assert (cli(*gate).code, cli("check", workspace.path, "--fail-on", "P0").code) == (1, 0)
    assert cli(*gate[:2], tmp_path / "library.json", *gate[2:], "--new-only").code == 0
    save(tmp_path / "library.json", *library, tool("get_card", ""))
    assert cli(*gate[:2], tmp_path / "library.json", *gate[2:], "--new-only").code == 1
    workspace.decide([f.id for f in workspace.audit.all if f.severity == "P1"], status="accepted")
    assert cli(*gate).code == 0


@pytest.mark.parametrize("view", ["surfaces", "inventory", "tokens", "verdict"])
def test_a_part_of_the_spec_says_once_why_a_surface_is_old(workspace, library, tmp_path, view):
    workspace.pull(gone := save(tmp_path / "gone.json", *library))
    assert "could not be pulled" not in auditkit.show(workspace, view)
    gone.unlink()
    shown = auditkit.show(workspace.pull(), view)
    assert (
        shown.count("`gone` could not be pulled at the last attempt, so the snapshot of") == 1
        and "Cannot read" in shown
    )


def test_starter_prompts_show_as_lines_and_replace_no_file(workspace, tmp_path):
    starter = auditkit.starter_prompts(workspace, to="prompts.csv")
    assert (
        tmp_path / "prompts.csv"
    ).read_bytes().decode() == starter and "\n,list_loans\n" in starter._repr_markdown_()
    (tmp_path / "prompts.csv").write_text("mine")
    auditkit.starter_prompts(workspace, to="prompts.csv")
    assert (tmp_path / "prompts.csv").read_text() == "mine"


def test_nothing_read_never_looks_like_nothing_wrong(tmp_path, library, cli):
    def said(text):
        (tmp_path / "README.md").write_text(text)
        done = cli("check", save(tmp_path / "a.json", *library), "--docs", "README.md")
        return done.out + done.err

    assert "README.md is empty" in said(" \n")
    assert "No claim about the tools could be read from `README.md`" in said("A fine server.")
    assert "1 count, 1 tool name and 0 parameters" in said("The server has 9 tools. Call `list_loans` first.")


CELLS = st.sampled_from(
    ["", "`get_book`", "Parameters", "Default", "view", "`a`, (b", "x = 1<br>y?", "\\|", "`a`: `b`"]
)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=4).map(" | ".join), min_size=1, max_size=4))
def test_any_table_can_be_compared(rows):
    header, *body = (f"| {row} |" for row in rows)
    rule = "|---" * (header.count(" | ") + 1) + "|"
    assert all(place.startswith("README.md:") for place, _ in drift("\n".join(["### get_book", header, rule, *body])))
