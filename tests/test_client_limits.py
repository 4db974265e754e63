"""Limits as their vendors state them."""

import pytest
from helpers import found

TEXT = {"type": "string"}


def subjects(rule, client, **case):
    return {finding.subject: finding.severity for finding in found(rule, clients=[client], **case)}


def tools(count, parameter, required):
    schema = {"type": "object", "properties": {"a": parameter, "b": parameter}, "required": required}
    return [{"name": f"get_{n}", "inputSchema": schema} for n in range(count)]


@pytest.mark.parametrize(
    ("most", "parameter", "required", "subject"),
    [
        (12, TEXT, [], "strict-optional"),
        (8, {"type": ["string", "null"]}, ["a", "b"], "strict-unions"),
        (20, TEXT, ["a", "b"], "strict-tools"),
    ],
)
def test_anthropics_strict_limits_are_totals_for_a_request(most, parameter, required, subject):
    within, over = (tools(count, parameter, required) for count in (most, most + 1))
    assert subjects("too-much-for-strict-mode", "anthropic-strict", tools=within) == {}
    assert subjects("too-much-for-strict-mode", "anthropic-strict", tools=over) == {subject: "P1"}


@pytest.mark.parametrize(
    ("parameter", "subject", "refusing", "taking"),
    [
        (TEXT | {"format": "uri"}, "string-format", "openai-strict", "anthropic-strict"),
        ({"type": "array", "items": TEXT, "minItems": 2}, "min-items", "anthropic-strict", "openai-strict"),
        (TEXT | {"anyOf": [{"const": "a"}]}, "beside-any-of", "anthropic-strict", "anthropic"),
    ],
)
def test_what_one_strict_mode_refuses(parameter, subject, refusing, taking):
    assert subject in subjects("client-refuses-tool", refusing, parameters={"a": parameter})
    assert subject not in subjects("client-refuses-tool", taking, parameters={"a": parameter})


def test_openai_refuses_not_at_the_root_in_any_mode():
    schema = {"type": "object", "properties": {"a": TEXT}, "not": {"required": ["a"]}}
    assert subjects("client-refuses-tool", "openai", inputSchema=schema) == {"root-keyword": "P0"}
    assert subjects("client-refuses-tool", "anthropic", inputSchema=schema) == {}


def test_the_advice_on_a_tuple_brings_no_refusal():
    def pair(**array):
        properties = {"a": {"type": "array", **array}}
        schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": properties}
        return found("client-refuses-tool", inputSchema=schema)

    (refusal,) = pair(items=[TEXT, TEXT])
    assert "prefixItems" not in refusal.fix and "`items` one schema" in refusal.fix
    assert pair(items=TEXT, minItems=2, maxItems=2) == []


@pytest.mark.parametrize(("length", "severity"), [(4097, "P2"), (16_385, "P1")])
def test_claude_code_cuts_later_what_its_tool_search_loads(length, severity):
    assert subjects("client-refuses-tool", "claude-code", description="a" * length) == {"description-cut": severity}
