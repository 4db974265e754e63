"""Each rule's own examples, and what holds for all rules."""

import json
import runpy
import sys

import jsonpatch
import pytest
from helpers import ROOT, audit, found, save, surface, tool

import auditkit
from auditkit.audit.engine import run_rules
from auditkit.model.finding import PRINCIPLES
from auditkit.rules import RULES
from auditkit.rules.base import Case
from auditkit.rules.client_limits import CHECKS
from auditkit.rules.clients import profiles

LONG = "Books stand in the aisle that their number gives and are matched by title, " * 16


def example(text):
    return json.loads(text.replace("LONG", LONG).replace("HUGE", LONG * 60))


@pytest.mark.parametrize("name", RULES)
def test_examples(name):
    rule = RULES[name]
    assert rule.why and rule.need.endswith(".") and rule.done.endswith(".")
    assert "Need:" in rule.check.__doc__ and "Done:" in rule.check.__doc__  # a user's rule may leave them out
    assert found(name, **example(rule.bad))
    assert not found(name, **example(rule.good))


@pytest.mark.parametrize("name", RULES)
def test_edits_give_the_fixed_example(name):
    rule = RULES[name]
    patch = [step for f in found(name, **example(rule.bad)) if f.edit and f.wording.one for step in f.edit["patch"]]
    assert bool(patch) == bool(rule.fixed)
    if patch:
        before, after = (surface(example(text)).tools[0].raw for text in (rule.bad, rule.fixed))
        assert jsonpatch.apply_patch(before, patch) == after


def cases():
    for module in {sys.modules[rule.check.__module__] for rule in RULES.values()}:
        for value in vars(module).values():
            yield from (c for c in (value.values() if isinstance(value, dict) else [value]) if isinstance(c, Case))


def test_each_case_has_whole_sentences_():
    assert list(cases())
    for case in cases():
        texts = [text for text in (case.one, case.many, case.harm, case.fix, case.fix_many, case.question) if text]
        assert all(text.rstrip("”").endswith((".", "?", "}")) and not text[0].islower() for text in texts), case
        assert not case.many or "{tools}" in case.many, case
        assert set(case.covers) <= set(RULES), case


def test_catalogue_is_current():
    assert runpy.run_path(ROOT / "docs/catalogue.py")["catalogue"]() == (ROOT / "docs/rules.md").read_text(
        encoding="utf-8"
    )


def test_each_fail_has_a_finding(workspace):
    told = {(finding.tool, finding.principle) for finding in workspace.audit.all}
    card = workspace.audit.scorecard
    assert list(card.columns) == list(PRINCIPLES)
    assert {pair for pair, verdict in card.stack().items() if verdict == "fail"} == {pair for pair in told if all(pair)}


def test_ids_do_not_depend_on_order_or_surface(tmp_path):
    def ids(order, name):
        branches = [{"type": "array"}, {"type": "string"}][::order]
        tools = [tool(parameters={"tags": {"anyOf": branches}}), tool("list_loans")][::order]
        return {f.id: f.digest for f in auditkit.check(f"{name}={save(tmp_path / 't.json', *tools)}").all}

    assert ids(1, "one") == ids(-1, "two")


def test_repeated_names_get_ids_of_their_own():
    assert len(found("no-trigger", tools=[{}, {}])) == 2


@pytest.mark.parametrize(
    "description",
    [
        "Gibt das Regal eines Buches zurück und wird für die Suche verwendet.",
        "本の棚を返します。",
        "Возвращает полку книги.",
    ],
)
def test_prose_that_cannot_be_read_is_unknown(description):
    verdicts = (
        audit(description=description, parameters={"book_id": {"type": "string", "description": description}})
        .graded["get_book"]
        .verdicts
    )
    unread = ("clear-description", "symptom-triggers", "sample-prompts", "handle-recovery", "format-examples")
    assert {verdicts[principle] for principle in unread} == {"unknown"}


def test_a_p0_makes_a_tool_weak():
    good = {
        "description": 'Deletes a book with its loans. Use when asked "throw this book out".',
        "name": "delete_book",
    }
    good["outputSchema"] = {"type": "object", "properties": {"deleted": {"type": "boolean"}}}
    assert audit(**good, annotations={"destructiveHint": True}).graded["delete_book"].quality == "strong"
    assert audit(**good, annotations={"readOnlyHint": True}).graded["delete_book"].quality == "weak"


def configure(workspace, text):
    config = workspace.path / "audit.toml"
    config.write_text(config.read_text() + text)


def test_rules_can_be_tuned(workspace):
    configure(workspace, '[rules]\nno-trigger = "off"\nno-sample-prompt = "P1"\n[thresholds]\nsurface_tokens = 10\n')
    rules = {finding.rule: finding.severity for finding in workspace.audit.all}
    assert "no-trigger" not in rules and rules["no-sample-prompt"] == "P1" and "over-budget" in rules
    assert set(workspace.audit.scorecard["symptom-triggers"]) == {"unknown"}


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('[rules]\nno-triger = "off"', "Did you mean 'no-trigger'"),
        ("[thresholds]\nsurface_token = 5", "Did you mean 'surface_tokens'"),
        ("[rulez]\n", "Did you mean 'rules'"),
        ('[thresholds]\nsurface_tokens = "many"', "must be a whole number"),
        ("[surfaces.other]\ncomand = 'x'", "Did you mean 'command'"),
        ("oops = ?\n", "line"),
    ],
)
def test_a_mistyped_setting_is_named(workspace, cli, text, hint):
    configure(workspace, text)
    done = cli("check", workspace.path)
    assert done.code == 2 and hint in done.err


def test_a_notebook_rule_reaches_the_report_and_lasts_while_its_tool_does(workspace, library, tmp_path):
    @auditkit.rule("P1")
    def no_owner(tool, surface):
        """Tools that name no owning team."""
        if tool.name == "get_book":
            yield auditkit.Fault("No team owns it.", "Name the team.", "/description")

    workspace.add_rules(no_owner)
    assert "No team owns it." in auditkit.report(workspace.path)
    library[2]["description"] = "Owned by the desk."
    save(tmp_path / "library.json", *library)
    assert "No team owns it." not in auditkit.report(workspace.pull())


@pytest.mark.parametrize(
    ("schema", "default", "with_all"),
    [
        ({"type": "array"}, {"openai", "azure-openai", "gemini", "vscode"}, None),
        ({"type": "string", "format": "email"}, set(), {"gemini"}),
        ({"type": "object", "properties": {}}, set(), {"anthropic-strict", "openai-strict"}),
    ],
)
def test_strict_and_lifted_limits_are_quiet_by_default(schema, default, with_all):
    def clients(chosen):
        findings = found("client-refuses-tool", parameters={"a": schema}, required=["a"], clients=chosen)
        return {client for finding in findings if "/a" in finding.pointer for client in finding.clients}

    assert clients([]) == default
    assert with_all is None or clients(["all"]) == with_all


def test_emptied_schemas_are_one_p0():
    tools = [
        {"name": name, "inputSchema": {"$schema": "http://json-schema.org/draft-07/schema#"}}
        for name in ("a", "b", "c")
    ]
    assert ["zod" in finding.fix for finding in audit(tools=tools).all if finding.severity == "P0"] == [True]


def test_an_output_root_is_judged_by_the_revision():
    case = {"outputSchema": {"type": "array", "items": {"type": "string"}}}
    assert [bool(found("malformed-tool", protocol=p, **case)) for p in ("2025-03-26", "2025-06-18", "2026-07-28")] == [
        False,
        True,
        False,
    ]


def test_the_helper_refuses_an_unknown_rule():
    with pytest.raises(AssertionError, match="no rule named"):
        found("no-triger")


def test_a_verdict_that_no_rule_gives_is_unknown():
    @auditkit.rule("P2", principle="sample-prompts")
    def silent(tool, surface):
        return ()

    assert run_rules([surface({})], [silent]).verdicts["get_book"]["sample-prompts"] == "unknown"


@pytest.mark.parametrize("name", ["pay_invoice", "charge_card", "buy_ticket", "refund_fine"])
def test_each_way_to_spend_can_be_repeated_by_a_retry(name):
    assert found("retry-duplicates", name=name, description="For one member.")


def test_each_client_limit_has_a_check():
    used = {limit["check"] for client in profiles()[1].values() for limit in client["limits"]}
    assert used - CHECKS.keys() == {
        "tool_count",
        "instructions_cut",
        "strict_tools",
        "strict_optional",
        "strict_unions",
    }
    assert CHECKS.keys() <= used


@pytest.mark.parametrize(
    ("pattern", "severities"),
    [
        *((pattern, ["P1"]) for pattern in ("(?P<x>a)", "(?i)abc", "a++", "(?>a)", r"\Aabc\Z", "(?#note)a")),
        *((pattern, ["P0"]) for pattern in ("(", "[z-a]")),
        *((pattern, []) for pattern in (r"\p{L}+", r"(?<x>a)\k<x>", r"[*+]\++]", r"\(?i\)]", "[^]")),
    ],
)
def test_patterns_are_judged_as_javascript_reads_them(pattern, severities):
    case = {"parameters": {"a": {"type": "string", "pattern": pattern}}}
    assert [finding.severity for finding in found("invalid-schema", **case)] == severities


def test_an_odd_name_blocks_only_the_clients_that_refuse_it():
    def blockers(*clients):
        return [f.clients for f in audit(name="books/get", clients=clients).all if f.severity == "P0"]

    assert blockers("cursor") == [] and blockers("cursor", "openai") == [("openai",)]


PAIR = {"type": "array", "items": [{"type": "number"}, {"type": "number"}]}
DRAFT_07 = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {"at": PAIR}}


def padded(key):
    return {"parameters": {f"field_{n}": {"type": "string", key: "word " * 60} for n in range(20)}}


@pytest.mark.parametrize(
    ("client", "subject", "refused", "taken"),
    [
        ("openai", "tool-count-128", {"times": 129}, {"times": 128}),
        ("anthropic", "tuple-items", {"inputSchema": DRAFT_07}, {"outputSchema": DRAFT_07}),
        ("openai-strict", "one-of", {"parameters": {"a": {"oneOf": [{}]}}}, {"parameters": {"a": {"anyOf": [{}]}}}),
        ("vscode", "name-cut", {"name": "n" * 53}, {"name": "n" * 52}),  # after mcp_library_
        ("codex", "schema-bytes", padded("description"), padded("title")),
        ("codex", "schema-bytes", padded("const"), {"inputSchema": {"$defs": padded("description")["parameters"]}}),
    ],
)
def test_a_limit_is_where_the_client_has_it(client, subject, refused, taken):
    def subjects(case):
        return {finding.subject for finding in audit(clients=[client], **case).all if finding.clients}

    assert subject in subjects(refused) - subjects(taken)


@pytest.mark.parametrize("meta", [{"ui": {"visibility": ["app"]}}, {"openai/visibility": "private"}])
def test_a_tool_that_only_a_page_calls_meets_no_limit_of_a_model(meta):
    assert not [finding for finding in audit(name="books/get", _meta=meta, times=129).all if finding.clients]


def test_no_two_rules_share_a_name():
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("auditkit/rules/*.py"))
    assert sum(source.count("\n@rule(") for source in sources) == len(RULES)


def test_a_folder_that_names_a_removed_rule_opens(workspace):
    with (workspace.path / "audit.toml").open("a", encoding="utf-8") as settings:
        settings.write('\n[rules]\nlong-job-without-task = "off"\n')
    assert len(auditkit.check(workspace.path).all) == len(workspace.audit.all)
