"""A tool that takes all its arguments in one object is audited as if it took them one by one."""

import json

import pytest
from helpers import ROOT, audit, surface, tool

from auditkit.analysis.calls import planned_arguments
from auditkit.model.edit import patched

DEMO = [json.loads(path.read_text(encoding="utf-8"))["tools"] for path in ROOT.glob("data/demo/snapshots/*/*.json")]
# These judge the schema as it is sent, which a wrapper does change.
OF_THE_RAW_SCHEMA = ("client", "protocol", "bloat")


def wrapped(definition, name="params"):
    inner = dict(definition["inputSchema"])
    shared = {key: inner.pop(key) for key in ("$defs", "$schema") if key in inner}
    return definition | {"inputSchema": {"type": "object", "properties": {name: inner}, "required": [name]} | shared}


def told(tools, prefix=""):
    made = audit(tools=tools)
    findings = [f for f in made.all if f.kind not in OF_THE_RAW_SCHEMA]
    places = [(f.rule, f.tool or "", f.severity, f.pointer.replace(prefix, "", 1)) for f in findings]
    return sorted(places), made.checked.verdicts


@pytest.mark.parametrize("tools", DEMO)
def test_a_wrapped_list_gets_the_same_findings_and_verdicts(tools):
    assert told([wrapped(definition) for definition in tools], "/properties/params") == told(tools)


def test_an_edit_and_a_planned_call_go_inside_the_wrapper():
    deleter = wrapped(tool("delete_loans", "Deletes loans.", {"filter": {"type": "object"}}))
    (finding,) = [f for f in audit(tools=[deleter]).all if f.rule == "risky-default"]
    assert patched(deleter, finding.edit["patch"])["inputSchema"]["properties"]["params"]["required"] == ["filter"]
    getter = wrapped(tool(parameters={"shelf": {"enum": ["A", "B"]}}, required=["shelf"]), "query")
    assert planned_arguments(surface({"tools": [getter]}).tools[0]) == {"query": {"shelf": "A"}}


def test_an_optional_object_or_one_among_others_is_no_wrapper():
    options = {"type": "object", "properties": {"days": {"type": "integer"}}}
    for parameters, required in (({"options": options}, []), ({"params": options, "card": {}}, ["params"])):
        read = surface({"parameters": parameters, "required": required}).tools[0]
        assert [parameter.name for parameter in read.parameters] == list(parameters)
