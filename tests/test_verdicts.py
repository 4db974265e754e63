"""Verdicts on the kinds of definition that real servers have."""

import pytest
from helpers import audit, found

TEXT = {"type": "string"}
BLOCK = {"type": "object", "properties": {"type": {"const": "text"}, "text": TEXT, "annotations": {}, "_meta": {}}}


def verdict(principle, **case):
    return next(iter(audit(**case).graded.values())).verdicts[principle]


def described(text, name="shelf"):
    return {name: {"type": "string", "description": text}}


@pytest.mark.parametrize(
    ("description", "wanted"),
    [
        ("Delete a library loan.", "fail"),
        ("Delete a loan.\n\nArgs:\n    shelf: Printed on the label at the end of each row", "fail"),
        ("Delete a loan for good, fines and all.", "pass"),
        ("Permanently delete a loan.", "pass"),
        ("Delete a loan and all its reminders.", "pass"),
    ],
)
def test_a_description_must_add_more_than_one_word(description, wanted):
    assert (
        verdict("clear-description", name="delete_loan", description=description, parameters={"shelf": TEXT}) == wanted
    )


@pytest.mark.parametrize(
    ("description", "wanted"),
    [
        ("Lists loans. Use this to diagnose a blocked card.", "pass"),
        ("Lists loans. This is a prerequisite for renewing.", "pass"),
        ("Lists loans. Only use when explicitly requested by the user.", "fail"),
    ],
)
def test_triggers(description, wanted):
    assert verdict("symptom-triggers", description=description) == wanted


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("book_id", "The book ID to fetch loan records for", "fail"),
        ("member_name", "The name of the OPAC member", "fail"),
        ("id", "The shelf ID", "fail"),
        ("id", "The ID, as printed on the spine", "pass"),
        ("labels", "Filter by label names", "pass"),
    ],
)
def test_labels(name, text, wanted):
    assert verdict("parameter-descriptions", parameters=described(text, name)) == wanted


def test_a_note_on_one_parameter_says_nothing_of_another():
    description = "Lends a book.\nArgs:\n  loan_id: the loan id\n  due_date: when it is back, e.g. 2026-03-01"
    parameters = {"loan_id": TEXT, "due_date": TEXT}
    for rule in ("no-format-example", "undescribed-parameter"):
        assert [f.subject for f in found(rule, description=description, parameters=parameters)] == ["loan_id"]


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("reader", "The reader identifier to use.", "fail"),
        ("branch", "Branch slug", "fail"),
        ("loan_id", "If it is not known, call 'list-loans'.", "fail"),
        ("start_time", "When it opens (epoch ms)", "pass"),
        ("mark", "Where it stands, e.g. 'QA/76.9'", "pass"),
        ("query", "What to look for, e.g. 'catch-22'", "na"),
        ("filter_pattern", "Substring of the title", "na"),
    ],
)
def test_formats(name, text, wanted):
    assert verdict("format-examples", parameters=described(text, name)) == wanted


def test_a_limit_price_limits_no_result():
    assert verdict("defaults-and-caps", parameters=described("The most to pay.", "limit_price")) == "na"


@pytest.mark.parametrize(
    ("properties", "wanted"),
    [
        (BLOCK["properties"], "fail"),
        ({"result": BLOCK}, "fail"),
        ({"content": {"type": "array", "items": BLOCK}}, "fail"),
        ({"results": TEXT}, "fail"),
        ({"type": TEXT, "text": TEXT, "author": TEXT}, "pass"),
        ({"results": {"type": "array", "items": {"properties": {"type": TEXT, "text": TEXT, "page": TEXT}}}}, "pass"),
    ],
)
def test_the_protocols_own_text_block_is_no_output_schema(properties, wanted):
    assert verdict("output-schema", outputSchema={"type": "object", "properties": properties}) == wanted


def test_an_open_part_of_a_typed_record_is_not_its_payload():
    record = {"id": TEXT, "title": TEXT, "shelf": TEXT, "owner": {"type": "object"}}
    assert verdict("high-signal-output", outputSchema={"type": "object", "properties": record}) == "pass"


@pytest.mark.parametrize(
    ("name", "parameter", "wanted"),
    [("run_query", "query", "unknown"), ("fetch_page", "url", "unknown"), ("run_backup", "branch", "na")],
)
def test_results_without_bound(name, parameter, wanted):
    case = {"name": name, "description": name, "parameters": {parameter: TEXT}}
    assert verdict("counts-and-truncation", **case) == wanted


@pytest.mark.parametrize(
    ("names", "needs", "rivals"),
    [
        (("get_book", "get_book_summary"), "isbn", True),
        (("delete_loan", "archive_loan"), "id", True),
        (("scrape_site", "crawl_pages"), "url", True),
        (("create_tag", "add_tag_to_book"), "id", False),
        (("place_book_order", "place_film_order"), "id", False),
    ],
)
def test_siblings(names, needs, rivals):
    tools = [{"name": name, "description": name, "parameters": {needs: TEXT}, "required": [needs]} for name in names]
    assert bool(found("no-boundary", tools=tools)) == rivals


def test_a_sibling_with_a_plain_name_counts_as_named():
    tools = [{"name": "search_text", "description": "Finds words; for a pattern, use grep instead."}, {"name": "grep"}]
    assert verdict("negative-space", tools=tools) == "pass"


def test_what_only_a_reader_can_settle_is_hidden():
    tools = [
        {"name": "search_books", "description": "Search books quickly", "parameters": {"q": TEXT}, "required": ["q"]},
        {"name": "list_rare_books", "description": "List rare books"},
    ]
    assert [f.hidden for f in found("no-boundary", tools=tools)] == [True, True]
    assert {f.tool: f.hidden for f in found("unclear-description", tools=tools)} == {
        "search_books": True,
        "list_rare_books": False,
    }
