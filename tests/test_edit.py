"""An edit is a JSON Patch: how it is made from words, stored, and carried to a changed tool."""

import json

from helpers import save, tool
from hypothesis import given, settings
from hypothesis import strategies as st

import auditkit
from auditkit.model.edit import differences, patched

NESTED = tool("run_job", "Run a job.", {"params": {"type": "object", "properties": {"slug": {"type": "string"}}}})
SLUG = "/inputSchema/properties/params/properties/slug/description"
KEYS = st.sampled_from(["a", "b/c", "~", "0"])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "x"]), lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner)
)


def pulled(tmp_path, *tools):
    return auditkit.pull(tmp_path / "audit", save(tmp_path / "a.json", *tools))


def slug_of(fixed):
    return fixed["inputSchema"]["properties"]["params"]["properties"]["slug"].get("description")


@settings(max_examples=100, derandomize=True)
@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES))
def test_the_differences_turn_one_definition_into_the_other(old, new):
    assert patched(old, differences(old, new)) == new


def test_a_nested_parameter_is_rewritten_in_each_tool_that_shares_it(tmp_path):
    workspace = pulled(tmp_path, NESTED, NESTED | {"name": "stop_job"})
    tried = workspace.try_fix("run_job", parameters={"params.slug": "The project."}, keep=True, shared=True)
    assert tried["patch"] == [{"op": "add", "path": SLUG, "value": "The project."}]
    assert tried["edit"]["parameters"] == {"params.slug": "The project."}
    assert list(map(slug_of, workspace.fix().tools)) == ["The project."] * 2


def test_a_reader_rewrites_a_nested_parameter(tmp_path):
    workspace = pulled(tmp_path, NESTED)
    assert not workspace.propose({"rewrites": [{"tool": "run_job", "parameters": {"params.slug": "A job."}}]}).refused
    workspace.decide([f.id for f in workspace.audit.all if f.proposal], status="confirmed")
    assert slug_of(workspace.fix().tools[0]) == "A job."


def test_a_rewrite_of_an_earlier_release_applies(tmp_path):
    listed = tool("run_job", "Run a job.", {"slug": {"type": "string"}})
    listed["inputSchema"]["$defs"] = {"Unused": {"type": "string"}}
    workspace = pulled(tmp_path, listed)
    workspace.try_fix("run_job", description="Any words.", keep=True)
    (log,) = (workspace.path / "review").glob("*.jsonl")
    event = {key: value for key, value in json.loads(log.read_text()).items() if key != "patch"} | {"version": 1}
    event["before"] = {"description": "Run a job.", "parameters": {"slug": ""}, "drop_unused": False}
    event["after"] = {"description": "Runs one job.", "parameters": {"slug": "Its name."}, "drop_unused": True}
    event["after"]["patch"] = [{"op": "add", "path": "/annotations", "value": {"openWorldHint": True}}]
    log.write_text(json.dumps(event) + "\n")
    (fixed,) = pulled(tmp_path, listed).fix().tools
    assert fixed["description"] == "Runs one job." and fixed["annotations"]["openWorldHint"]
    assert fixed["inputSchema"]["properties"]["slug"]["description"] == "Its name."
    assert "$defs" not in fixed["inputSchema"]


def test_a_reaffirmed_edit_keeps_a_definition_that_is_now_used(tmp_path):
    listed = tool("run_job", "Run a job.", {"slug": {"type": "string"}})
    listed["inputSchema"]["$defs"] = {"Slug": {"type": "string"}}
    pulled(tmp_path, listed).try_fix("run_job", description="Runs one job.", drop_unused=True, keep=True)
    listed["inputSchema"]["properties"]["slug"] = {"$ref": "#/$defs/Slug"}
    workspace = pulled(tmp_path, listed)
    workspace.reaffirm(workspace.stale[0].id)
    (fixed,) = workspace.fix().tools
    assert fixed["description"] == "Runs one job." and "Slug" in fixed["inputSchema"]["$defs"]
