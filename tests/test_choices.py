"""A model's choice among the tools."""

import json
import re

import pytest
from helpers import all_text, save, surface, tool
from hypothesis import given
from hypothesis import strategies as st
from servers.chat import serving

import auditkit
from auditkit import AuditError
from auditkit.analysis.choices import api_names, judge
from auditkit.collect.models import Endpoint
from auditkit.spec.choices import choices_markdown, choices_text
from auditkit.workspace.folder import Folder
from auditkit.workspace.model_choices import choose

PING = {"when": '"ping"', "call": "ping"}
TOOLS = [
    tool("get_book", "Get a book.", {"title": {"type": "string"}}, ["title"]),
    tool("get_shelf", "Get a shelf."),
    tool("list_loans", "List loans."),
]
PROMPTS = [
    {"prompt": "Who wrote Emma?", "tool": "get_book"},
    {"prompt": "Which aisle has Emma?", "tool": "get_shelf"},
    {"prompt": "What do I have at home?", "tool": "list_loans"},
]
EMMA = {"call": "get_book", "arguments": {"title": "Emma"}}


@pytest.fixture(scope="module")
def chat():
    with serving() as server:
        yield server


@pytest.fixture
def run(chat, tmp_path):
    def choosing(*answers, tools=TOOLS, prompts=PROMPTS, fixed=None, model="small"):
        chat.script(*answers)
        return choose(Folder(tmp_path), surface({"tools": tools}), prompts, Endpoint(chat.url, model), fixed)

    return choosing


@pytest.mark.slow
def test_the_scores_side_by_side(run, chat):
    fixed = [tool("get_shelf", "The aisle of a book."), *TOOLS[::2]]
    first = [{"call": "get_book", "arguments": {"title": 3}}, EMMA, "I do not know."]
    made = run(*first, EMMA, {"call": "get_shelf"}, {"call": "list_loans", "arguments": ""}, fixed=fixed)
    confused = [{"tool": "get_shelf", "with": "get_book", "times": 1}]
    assert made["before"] == {"top1": 1, "no_call": 1, "invalid": 1, "confused": confused}
    assert made["after"] == {"top1": 3, "no_call": 0, "invalid": 0, "confused": []}
    assert chat.requests[4]["body"] == {
        "model": "small",
        "temperature": 0,
        "max_tokens": 8000,
        "messages": [{"role": "user", "content": "Which aisle has Emma?"}],
        "tools": [
            {
                "type": "function",
                "function": {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]},
            }
            for t in (TOOLS[0], fixed[0], TOOLS[2])
        ],
    }
    assert choices_markdown(made).splitlines()[2:] == [
        "| Outcome | As sent | With the fixes |",
        "| --- | --- | --- |",
        "| Top 1 | 1 of 3 (33.3%) | 3 of 3 (100.0%) |",
        "| No call | 1 | 0 |",
        "| Invalid calls | 1 | 0 |",
        "| `get_shelf` loses to `get_book` | 1 | 0 |",
    ]
    assert [re.split("  +", line) for line in choices_text(made).splitlines()[2:6]] == [
        ["PROMPT", "WANTED", "AS SENT", "WITH THE FIXES"],
        ["Who wrote Emma?", "get_book", 'get_book (/title: the value is not of type "string")', "get_book"],
        ["Which aisle has Emma?", "get_shelf", "get_book", "get_shelf"],
        ["What do I have at home?", "list_loans", "(no call)", "list_loans"],
    ]


def test_an_answer_is_paid_for_once(run, chat, tmp_path):
    with pytest.raises(AuditError, match="is spent"):
        run(EMMA, EMMA, {"status": 402})
    assert not (tmp_path / "evidence/choices.json").exists()
    made = run({"call": "list_loans"})
    assert (len(chat.requests), made["before"]["top1"]) == (1, 2)
    stamp = Folder(tmp_path).stamp("evidence")
    assert run({"status": 500}, fixed=[each | {"title": "Not sent"} for each in TOOLS]) == made
    assert (chat.requests, Folder(tmp_path).stamp("evidence")) == ([], stamp)
    for change in ({"model": "org/large"}, {"tools": [*TOOLS, tool("get_fine")]}):
        run(EMMA, **change)
        assert len(chat.requests) == 3
    assert [stored["model"] for stored in Folder(tmp_path).read("choices")] == ["small", "org/large"]
    assert "127.0.0.1" not in all_text(tmp_path)


def test_damaged_answers_are_named_and_left_as_they_are(run, tmp_path):
    Folder(tmp_path).write("choices/small", [{"asked": "1", "arguments": ""}])
    with pytest.raises(AuditError, match=r"evidence/choices/small\.json is damaged"):
        run(EMMA)
    assert len(Folder(tmp_path).read("choices/small")) == 1


def test_a_server_that_drops_the_tools_is_told_from_a_model_that_calls_none(run, chat, tmp_path):
    with pytest.raises(AuditError, match="drops `tools`"):
        run({"content": "Hello!", "usage": False})
    assert all_text(tmp_path) == ""
    assert run(PING, "Hello!")["before"]["no_call"] == 3
    assert len(chat.requests) == 4


def test_a_list_that_was_cut_is_not_scored(run):
    with pytest.raises(AuditError, match=r"read only 500 tokens of it\. Give the model a larger context"):
        run(EMMA | {"context": 500}, tools=[*TOOLS, tool("get_fine", "A fine for a late book. " * 200)])


def test_what_an_endpoint_refuses(run, chat):
    no_zero = {"when": "temperature", "status": 400, "error": {"message": "Unsupported value: 'temperature'"}}
    kept_back = {"status": 400, "error": {"code": "tool_use_failed"}}
    assert run(no_zero, EMMA, kept_back, EMMA)["before"]["invalid"] == 1
    assert ["temperature" in request["body"] for request in chat.requests] == [True, False, False, False]
    with pytest.raises(AuditError, match="auditkit check --clients"):
        run({"status": 400, "error": {"message": "Invalid schema for function 'temperature'"}}, model="other")


def test_names_and_schemas_that_the_api_refuses_are_sent_in_a_form_it_takes(run, chat):
    tools = [tool("book.get", inputSchema=None), tool("book_get"), tool("book_get", "A twin."), tool("x" * 70)]
    made = run({"call": "book_get_2"}, tools=tools, prompts=[{"prompt": "Emma?", "tool": "book.get"}])
    sent = [each["function"] for each in chat.requests[0]["body"]["tools"]]
    assert [function["name"] for function in sent] == ["book_get_2", "book_get", "x" * 64]
    assert sent[0]["parameters"] == {"type": "object", "properties": {}}
    assert made["before"]["top1"] == 1
    assert "would refuse them: book.get and x" in choices_text(made)


@given(st.lists(st.text("a._2é", min_size=1, max_size=3) | st.text("a.", min_size=62, max_size=66), unique=True))
def test_each_tool_gets_a_name_of_its_own(names):
    sent = api_names(names)
    assert len(set(sent.values())) == len(names)
    for name in names:
        assert re.fullmatch(r"[\w-]{1,64}", sent[name], re.ASCII)
        assert sent[name] == name or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII)


def test_a_long_list_is_narrowed_to_the_wanted_tool_and_its_rivals(run, chat):
    tools = [*(tool(f"other_{n}", "Does a thing.") for n in range(200)), tool("find_aisle", "An aisle."), TOOLS[1]]
    made = run({"call": "find_aisle"}, tools=tools, prompts=PROMPTS[1:2])
    names = [each["function"]["name"] for each in chat.requests[0]["body"]["tools"]]
    assert (len(names), names[-2:]) == (128, ["find_aisle", "get_shelf"])
    assert "128 of the 202 tools" in choices_markdown(made)


def test_a_prompt_that_a_fix_quotes_counts_on_neither_side(run, chat):
    fixed = [tool("get_shelf", 'Use for "which aisle has Emma".')]
    made = run(EMMA, fixed=fixed)
    assert (made["not_counted"], len(made["results"]), len(chat.requests)) == (1, 2, 4)
    with pytest.raises(AuditError, match="own words"):
        run(EMMA, fixed=fixed, prompts=PROMPTS[1:2])


@pytest.mark.parametrize(
    ("name", "arguments", "invalid"),
    [
        ("get_book", '{"title": "Emma"}', ""),
        (None, "", ""),
        ("get_book", "", '"title" is a required property'),
        ("get_book", '{"title": "Em', "the arguments are not a JSON object"),
        ("get_book", "[" * 10**5, "the arguments are not a JSON object"),
        ("get_books", "{}", "there is no such tool"),
    ],
    ids=range(6),
)
def test_a_call_is_judged_against_the_schema(name, arguments, invalid):
    assert judge(name, arguments, surface({"tools": TOOLS}).by_name)["invalid"] == invalid


def test_what_a_model_wrote_stays_text(run):
    made = run({"call": "<img src=x>|`\x1b[2J\n# A"}, model="<b>`small")
    assert "\x1b" not in choices_text(made)
    outside_code = re.sub("`[^`\n]*`", "", choices_markdown(made))
    assert not re.search("[<#`]", outside_code)
    assert json.loads(json.dumps(made)) == made


def test_a_tool_that_only_a_page_may_call_is_not_offered(run, chat):
    tools = [*TOOLS, tool("redraw", _meta={"ui": {"visibility": ["app"]}})]
    made = run(EMMA, tools=tools)
    assert len(chat.requests[0]["body"]["tools"]) == 3
    assert "stale" not in choices_markdown(made, [surface({"tools": tools})])
    with pytest.raises(AuditError, match="No model sees 'redraw'"):
        run(EMMA, tools=tools, prompts=[{"prompt": "Again.", "tool": "redraw"}])


def test_a_model_chooses_only_when_the_call_names_it(workspace, library, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", "key-51c0ffee93")
    (tmp_path / "p.csv").write_text("prompt,tool\nWhere is Emma?,get_shelf\nWhat do I owe?,get_fine\n")
    route = ["--prompts", "p.csv", "--ranker", "bm25"]
    plain_run = json.loads(cli("route", "audit", *route, "--format", "json").out)
    with serving({"call": "get_shelf", "arguments": {"key": "key-51c0ffee93"}}) as chat:
        model = ["--endpoint", chat.url, "--model", "small", "--key-env", "VENDOR_KEY"]
        run = json.loads(cli("route", "audit", *route, *model, "--format", "json").out)
        choices = run.pop("choices")
        assert (run, choices["before"]["top1"]) == (plain_run, 1)
        assert workspace.route("p.csv", ranker="bm25", endpoint=chat.url, model="small")["choices"] == choices
        assert "choices" not in workspace.route("p.csv", ranker="bm25")
        assert [request["headers"]["authorization"] for request in chat.requests] == ["Bearer key-51c0ffee93"] * 2
        assert "get_fine loses to get_shelf" in cli("route", "library.json", *route, *model).out
        assert "--prompts FILE" in cli("route", "audit", *model).err
        assert "--endpoint URL" in cli("route", "audit", *route, "--model", "small").err
    assert "key-51c0ffee93" not in all_text(workspace.path)
    assert "| Top 1 | 1 of 2 (50.0%) |" in cli("report", "audit").out
    assert "stale" not in auditkit.show(workspace, "routing")
    library[0]["inputSchema"]["required"] = ["limit"]
    save(tmp_path / "library.json", *library)
    assert auditkit.show(workspace.pull(), "routing").count("These results are stale") == 1
