"""What a pull keeps beside the tools, from real server processes."""

import base64
import json

import pytest
from helpers import all_text, plain, tool

import auditkit
from auditkit import AuditError
from auditkit.collect.live import call_live, pull_live
from auditkit.collect.secrets import Expanded
from auditkit.model.surface import Snapshot, page_addresses

PARTS = {
    "prompts": [{"name": "find_book", "arguments": [{"name": "title"}]}, {"name": "renew", "extra": 1}, 7],
    "resources": [{"uri": "library://hours", "name": "hours"}, {"uri": "no uri", "name": None}],
    "resourceTemplates": [{"uriTemplate": "library://books/{id}", "name": "book"}, {"name": "bare"}],
}
HTML = "<!doctype html><img src='https://maps.example/tile.png'>"
QUESTION = {"message": "Which shelf?", "requestedSchema": {"type": "object", "properties": {}}, "own": 1}


def pulled(**habits):
    return pull_live(plain(**habits), lambda state: None)


def with_page(address, name="show_map"):
    return tool(name, _meta={"ui": {"resourceUri": address}})


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-11-25", "2026-07-28"])
@pytest.mark.parametrize("paging", ["one-by-one", "empty-first-page"])
def test_every_page_of_each_list_is_kept_as_sent(revision, paging):
    snapshot = pulled(revision=revision, side_paging=paging, **PARTS)
    assert (snapshot.parts, snapshot.listings) == (PARTS, {"prompts": 3, "resources": 2})
    assert (snapshot.parts_cut, snapshot.not_pulled, snapshot.missing_fields) == ({}, [], [])


def test_templates_alone_count_as_resources_and_may_be_unknown_to_the_server():
    assert pulled(resources=[], resourceTemplates=PARTS["resourceTemplates"]).listings == {"resources": 2}
    snapshot = pulled(resources=PARTS["resources"])
    assert (snapshot.parts["resourceTemplates"], snapshot.parts_cut) == ([], {})


@pytest.mark.parametrize(
    ("habits", "kept", "reason"),
    [
        ({"side_paging": "endless", "a_page": 900}, 5000, "it passes auditkit's limit of 5,000 entries"),
        ({"side_paging": "same-cursor"}, 3, "the server repeated a cursor"),
        ({"side_paging": "fails-later"}, 1, "page 2 failed: Lost"),
    ],
)
def test_a_list_that_is_cut_says_why(habits, kept, reason):
    snapshot = pulled(prompts=PARTS["prompts"], **habits)
    assert (len(snapshot.parts["prompts"]), snapshot.parts_cut) == (kept, {"prompts": reason})


def test_only_the_pages_that_tools_name_are_read(tmp_path):
    tools = [
        with_page("ui://map"),
        with_page("ui://map", "show_route"),
        tool("flat", _meta={"ui/resourceUri": "ui://gone"}),
        tool("older", _meta={"openai/outputTemplate": "ui://older"}),
    ]
    pages = {address: {"text": HTML} for address in ("ui://map", "ui://older", "ui://unused")}
    listed = [{"uri": address, "name": "page"} for address in pages]
    snapshot = pulled(app_tools=tools, pages=pages, resources=listed, requests=tmp_path / "log")
    assert snapshot.tools[3:] == tools
    assert snapshot.pages["ui://map"]["contents"][0]["text"] == HTML
    assert snapshot.pages["ui://gone"] == {"error": "Resource not found"}
    read = [line.split()[1] for line in (tmp_path / "log").read_text().splitlines() if "resources/read" in line]
    assert read == list(snapshot.pages) == ["ui://map", "ui://gone", "ui://older"]


@pytest.mark.parametrize("meta", [7, {"ui": "x"}, {"ui": {"resourceUri": ["ui://a"]}}, {"ui/resourceUri": ""}])
def test_an_odd_meta_names_no_page(meta):
    assert page_addresses(tool(_meta=meta)) == {}


def test_pages_past_the_limit_are_not_read(monkeypatch):
    monkeypatch.setattr("auditkit.collect.prompts_resources.MAX_APP_PAGES", 1)
    snapshot = pulled(tools=[with_page("ui://a"), with_page("ui://b", "other")])
    assert (list(snapshot.pages), snapshot.not_pulled) == (["ui://a"], ["pages"])
    assert "limit of 1 pages" in snapshot.parts_cut["pages"]


def test_a_crash_keeps_the_tools_and_blames_only_what_was_asked():
    snapshot = pulled(tools=[with_page("ui://a"), with_page("ui://b", "other")], dies_on="resources/read", **PARTS)
    assert len(snapshot.tools) == 2 and list(snapshot.parts) == ["prompts"]
    assert snapshot.pages == {"ui://a": {"error": "Connection closed"}}
    assert snapshot.not_pulled == ["resources", "pages"] and "resources" not in snapshot.listings
    assert set(snapshot.parts_cut) == {"pages", "resources", "resourceTemplates"}


def test_a_reply_that_cannot_be_read_keeps_the_tools():
    deep = json.loads("[" * 120 + "]" * 120)
    snapshot = pulled(prompts=[deep])
    assert len(snapshot.tools) == 3 and snapshot.not_pulled == ["prompts"]


@pytest.mark.slow
def test_our_time_limit_is_no_fault_of_a_page():
    snapshot = pulled(tools=[with_page("ui://a")], hangs_on="resources/read", timeout=4)
    assert (snapshot.pages, list(snapshot.parts_cut)) == ({}, ["pages"])


def test_a_list_that_never_comes(monkeypatch):
    monkeypatch.setattr("auditkit.collect.prompts_resources._PATIENCE_SECONDS", 0.3)
    assert pulled(prompts=[], hangs_on="prompts/list").listings == {"prompts": "no answer"}


def test_a_server_with_no_tools_is_audited(cli):
    source = plain(capabilities={"prompts": {}}, prompts=PARTS["prompts"], refuses=["tools/list"])
    snapshot = auditkit.pull("audit", source).audit.surfaces[0].snapshot
    assert (snapshot.tools, snapshot.parts) == ([], {"prompts": PARTS["prompts"]})
    assert [cli(command, "audit").code for command in ("check", "report", "manifest", "inventory")] == [0] * 4
    with pytest.raises(AuditError, match="refused tools/list"):
        pulled(refuses=["tools/list"])


def test_both_handshakes_are_asked_of_a_server_that_has_both():
    new = {"revision": "2026-07-28", "instructions": None}
    assert pulled(old_instructions="Hush.", **new).handshakes == {"server/discover": "", "initialize": "Hush."}
    assert pulled(refuses=["initialize"], **new).handshakes == pulled().handshakes == {}


def test_fields_that_the_revision_requires_of_a_list():
    assert pulled(revision="2026-07-28", leaves_out=["ttlMs", "resultType"]).missing_fields == ["resultType", "ttlMs"]


def test_secrets_reach_no_part(tmp_path):
    secret = "sk-4c1d9e77a0b3f2"
    pages = {"ui://$SAID": {"text": "key=$SAID"}, "ui://b": {"blob": base64.b64encode(f"k={secret}".encode()).decode()}}
    source = plain(
        revision="2026-07-28",
        env={"SAID": "${MAPS_KEY}"},
        tools=[with_page("ui://$SAID"), with_page("ui://b", "other")],
        pages=pages,
        old_instructions="Use $SAID.",
        **{key: [{"name": "$SAID"}] for key in PARTS},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAPS_KEY", secret)
        snapshot = pull_live(source, lambda state: None)
    assert secret not in json.dumps(snapshot.to_json()) and snapshot.not_pulled == []
    assert base64.b64decode(snapshot.pages["ui://b"]["contents"][0]["blob"]) == b"k=${MAPS_KEY}"


def test_a_second_pull_writes_only_what_changed():
    habits = {"revision": "2026-07-28", "tools": [with_page("ui://a")]} | PARTS
    workspace = auditkit.pull("audit", plain(pages={"ui://a": {"text": HTML}}, **habits))
    stored = all_text(workspace.path)
    assert all_text(workspace.pull().path) == stored
    auditkit.pull("audit", plain(pages={"ui://a": {"text": "<p>new"}}, **habits))
    assert len(list(workspace.path.glob("snapshots/*/*.json"))) == 2


def test_an_earlier_snapshot_says_what_it_lacks():
    stored = {"capabilities": {"prompts": {}, "resources": {}}, "listings": {"prompts": 2, "resources": 0}}
    assert Snapshot.from_json(stored | {"tools": [with_page("ui://a")]}, "old").not_pulled == ["prompts", "pages"]


@pytest.mark.parametrize("damage", [{"parts": {"prompts": 7}}, {"pages": {"a": []}}, {"handshakes": {"a": []}}])
def test_a_damaged_part_is_named(damage):
    with pytest.raises(AuditError, match="damaged snapshot"):
        Snapshot.from_json(damage, "old")


def called(**habits):
    expanded = Expanded(plain(tools=[tool()], **habits), {})
    return call_live(expanded, "get_book", tool(), lambda: None, lambda state: None)


def test_a_question_for_the_user_is_recorded_and_dismissed():
    call = called(asks=QUESTION)
    assert call["elicitation"] == QUESTION and json.loads(call["result"]["content"][0]["text"]) == {"action": "cancel"}


@pytest.mark.parametrize(
    "habits",
    [
        {"result": {"code": -32042, "message": "Sign in", "data": {"elicitations": [QUESTION]}}},
        {
            "revision": "2026-07-28",
            "result": {
                "resultType": "input_required",
                "inputRequests": {"shelf": {"method": "elicitation/create", "params": QUESTION}},
            },
        },
    ],
)
def test_a_question_in_place_of_a_result_is_no_failure(habits):
    call = called(**habits)
    assert call["elicitation"] == QUESTION and "failure" not in call


def test_other_input_that_is_asked_for_is_no_success():
    call = called(
        revision="2026-07-28", result={"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}}
    )
    assert call["failure"] == "protocol-error" and "elicitation" not in call
