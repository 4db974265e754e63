"""Files as people save them, and files that are hostile."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
from helpers import save, tool
from hypothesis import given
from hypothesis import strategies as st

import auditkit
from auditkit import AuditError
from auditkit.collect.files import decode
from auditkit.export.tables import findings_csv

TOOLS = [
    tool(
        "list_loans",
        "Lists the loans of a café. See http://x//y, ]",
        {"limit": {"type": "integer", "default": 5}},
        annotations={"readOnlyHint": True},
    ),
    tool("delete_loan", "Delete a loan.", {"loan_id": {"type": "string"}}),
]
CLEAN = json.dumps({"tools": TOOLS}, indent=1, ensure_ascii=False)
REPLY = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}})
DUMP = [
    {
        "name": t["name"],
        "title": None,
        "description": t["description"],
        "input_schema": t["inputSchema"],
        "output_schema": None,
        "meta": None,
    }
    | {"annotations": {"read_only_hint": True, "destructive_hint": None} if "annotations" in t else None}
    for t in TOOLS
]
FORMS = {
    "bare array": json.dumps(TOOLS).encode(),
    "reply": REPLY.encode(),
    "event stream": f": ping\nevent: message\nid: 4\ndata: {REPLY}\n\n".encode(),
    "curl -i": (
        f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\nevent: message\r\ndata: {REPLY}\r\n\r\n"
    ).encode(),
    "lines": "\n".join(map(json.dumps, TOOLS)).encode(),
    "pages": (json.dumps({"tools": TOOLS[:1], "nextCursor": "2"}) + json.dumps({"tools": TOOLS[1:]})).encode(),
    "SDK dump": json.dumps({"meta": None, "next_cursor": None, "tools": DUMP}).encode(),
    "comments": ("// saved by hand\n" + CLEAN[:-1] + ", /* done */ }").encode(),
    "fenced": f"```json\n{CLEAN}\n```\n".encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "ANSI": CLEAN.encode("cp1252"),
}


def outcome(path):
    return [(f.id, f.digest, f.message) for f in auditkit.check(f"s={path}").all]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(tmp_path, form):
    path = tmp_path / "mes outils é.txt"
    path.write_bytes(FORMS[form])
    assert outcome(path) == outcome(save(tmp_path / "clean.json", *TOOLS))


WORDS = {
    "cp1252": ["café", "naïve", "£5", "25 °C", "It’s “so” – yes…", "Größe", "µs"],
    "gbk": ["列出", "查询天气", "搜索图书，返回书名和作者。"],
    "shift_jis": ["本を検索します"],
    "cp1251": ["Поиск книг"],
}
ALL_WORDS = [*(word for words in WORDS.values() for word in words), "😀", "ok"]
WORDS |= {"utf-8": ALL_WORDS, "utf-8-sig": ALL_WORDS, "utf-16": ALL_WORDS}


@pytest.mark.parametrize("encoding", WORDS)
@pytest.mark.parametrize(
    "around", ["{}", "KEY={}", CLEAN.replace("café", "{}"), "plain words " * 30_000 + "{}"], ids=len
)
def test_a_few_words_are_enough_to_tell_the_encoding(encoding, around):
    texts = [around.replace("{}", words) for words in WORDS[encoding]]
    assert [text[-30:] for text in texts if decode(text.encode(encoding)) != text] == []


@pytest.mark.parametrize(
    "shape", [lambda f: {"type": "function", "function": f}, lambda f: {"type": "function", "strict": True, **f}]
)
def test_openai_arrays(tmp_path, shape):
    one = TOOLS[1]
    (tmp_path / "a.json").write_text(
        json.dumps([shape({"name": one["name"], "description": one["description"], "parameters": one["inputSchema"]})])
    )
    assert set() < set(outcome(tmp_path / "a.json")) < set(outcome(save(tmp_path / "clean.json", one)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('/* a\n*/ {"tools": [\n  {"name" "a"}]}', "line 3, column 11"),
        ('{"name": "a"}\n{"name" "b"}', "line 2, column 9"),
        ('// é\n{"a": "C:\\Users"}', "line 2, column"),
        (CLEAN[:20].encode("utf-16-le").decode(), "UTF-16 without a byte order mark"),
        ("", "is empty"),
        ('{"hello": 1}', "holds no tool list"),
        ('{"jsonrpc": "2.0", "id": 1, "error": {"message": "Session expired"}}', "Session expired"),
        ("[" * 5000, "nested deeper"),
        ('{"tools": [{"a": ' + "[" * 200 + "]" * 200 + "}]}", "nested deeper"),
        (json.dumps({"tools": [{}] * 20_001}), "the limit is 20,000"),
        ('{"format": "auditkit-snapshot", "version": 99}', "Upgrade"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named(tmp_path, cli, text, cause):
    (tmp_path / "bad.json").write_text(text)
    done = cli("check", "bad.json")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err and "bad.json" in done.err


def test_a_file_over_the_limit_is_refused(tmp_path, cli):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(50_000_001)
    assert "limit of 50 MB" in cli("check", "big.json").err


def test_a_saved_first_page_is_marked_as_cut_short(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"tools": TOOLS, "nextCursor": "2"}))
    audit = auditkit.check("a.json")
    assert "(cut short)" in auditkit.report(audit) and "rough-connection" not in set(audit.findings["rule"])


DOUBLING = {
    f"d{n}": {
        "allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2,
        "properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "ab"},
    }
    for n in range(60)
}
HOSTILE = {
    "doubling": tool(
        inputSchema={
            "type": "object",
            "properties": {"a": {"$ref": "#/$defs/d0", "default": 1}},
            "$defs": DOUBLING | {"d60": {}},
        }
    ),
    "loop": tool(parameters={"a": {"$ref": "#/properties/b", "default": 1}, "b": {"$ref": "#/properties/a"}}),
    "backtracking": tool(parameters={"a": {"type": "string", "pattern": "^(?=a)(a+)+\\1$", "default": "a" * 60 + "!"}}),
    "long word": tool(
        "a" * 100_000,
        "a" * 3_000_000,
        {"b" * 100_000: {"type": "string", "description": "1" * 300_000, "enum": ["a", "b"], "default": "a"}},
    ),
    "spaces": tool(
        description="Use " + " " * 300_000 + "x", parameters={"a": {"maximum": 1, "description": "'a', " * 50_000}}
    ),
    "half a pair": tool(description="\ud83d <|endoftext|>"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_tool_stops_nothing(tmp_path, name):
    path = save(tmp_path / "a.json", HOSTILE[name], TOOLS[1])
    audit = auditkit.check(path, clients=["all"])
    assert audit.graded["delete_loan"].verdicts["clear-description"] == "fail" and not audit.checked.skipped
    assert "delete_loan" in auditkit.report(audit) and not auditkit.diff(path, path).changes


def test_no_reference_is_fetched(tmp_path, web):
    from urllib.request import urlopen

    base = web()
    audit = auditkit.check(save(tmp_path / "a.json", tool(parameters={"a": {"$ref": f"{base}/schema", "default": 1}})))
    assert "which its schema does not hold" in audit.all[0].message
    assert json.load(urlopen(f"{base}/seen")) == []


KEYS = st.sampled_from(
    "name description inputSchema outputSchema annotations readOnlyHint properties required type items enum "
    "default $ref $defs anyOf allOf "
    "maximum pattern format examples const icons execution x-mcp-header $schema limit book_id action "
    "additionalProperties".split()
)
LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=12)
    | st.sampled_from(["object", "array", "string", "#", "#/$defs/limit", "Default 3, max 9."])
)
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5), max_leaves=25
)
SCHEMAS = st.fixed_dictionaries(
    {"properties": st.dictionaries(KEYS, st.dictionaries(KEYS, JSON, max_size=4), max_size=3)}
)
ODD_TOOLS = st.lists(
    JSON | st.fixed_dictionaries({"name": st.text(max_size=9), "inputSchema": SCHEMAS, "outputSchema": SCHEMAS | JSON}),
    max_size=3,
)


@pytest.mark.slow
@given(ODD_TOOLS, ODD_TOOLS)
def test_any_tools_give_an_audit(tmp_path, old, new):
    paths = [save(tmp_path / name, *tools, TOOLS[0]) for name, tools in (("old.json", old), ("new.json", new))]
    audit = auditkit.check(*paths, clients=["all"])
    assert not audit.checked.skipped
    assert "list_loans" in auditkit.report(audit) and "list_loans" in findings_csv(audit.all)
    assert auditkit.manifest(audit)["unique_tools"] == len(audit.offered)
    assert not auditkit.diff(paths[0], paths[0]).changes


CONFIGS = st.fixed_dictionaries(
    {
        "mcpServers": st.dictionaries(
            st.text(max_size=3),
            st.dictionaries(st.sampled_from(["command", "args", "url", "env", "headers", "timeout", "env_vars"]), JSON),
        )
    }
)


@pytest.mark.slow
@given((JSON | CONFIGS).map(json.dumps).map(str.encode) | st.binary(max_size=60))
def test_any_file_gives_an_audit_or_our_error(tmp_path, content):
    (tmp_path / "a.json").write_bytes(content)
    try:
        assert all(isinstance(origin, str) for origin in auditkit.list_servers("a.json").values())
        assert auditkit.check("a.json").headline
    except AuditError as error:
        assert "a.json" in str(error)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_audit_toml_from_windows(workspace, encoding):
    config = workspace.path / "audit.toml"
    config.write_bytes(
        ("# révisé\nprotocol = 2025-06-18\n" + config.read_text()).replace("\n", "\r\n").encode(encoding)
    )
    saved = config.read_bytes()
    assert workspace.pull().audit.surfaces[0].revision == "2025-06-18" and config.read_bytes() == saved
    workspace.pull(clients=["cursor"])
    assert "# révisé" in config.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("```toml", "line 1.*code fence"),
        ('baseline =\u00a0"1"', "line 1.*no-break space"),
        ("baseline = “1”", "line 1.*straight quotes"),
        (r'code = "C:\Users\src"', "line 1.*Windows path in single quotes"),
        *((f'baseline = "{date}"', "such as 2026-11-01") for date in ("31-12-2099", "2099-1-5", "31/12/2099")),
    ],
)
def test_audit_toml_as_it_is_pasted_or_typed(workspace, line, cause):
    config = workspace.path / "audit.toml"
    config.write_text(f"{line}\n{config.read_text()}", encoding="utf-8")
    with pytest.raises(AuditError, match=cause):
        auditkit.check(workspace.path)


@pytest.mark.parametrize(
    "surfaces",
    [
        'surfaces = { a = { path = "../library.json" }, b = { path = "../library.json" } }',
        '[surfaces.a]\npath = "../library.json"\n[rules]\n[surfaces.b]\npath = "../library.json"',
    ],
)
def test_audit_toml_with_its_tables_in_another_form(workspace, surfaces):
    (workspace.path / "audit.toml").write_text(surfaces)
    workspace.pull("c=library.json", clients=["cursor"]).remove_surface("a")
    assert sorted(workspace.audit.settings.surfaces) == ["b", "c"] and workspace.audit.settings.clients == ["cursor"]


@pytest.mark.parametrize("end", ["", "\n"])
def test_audit_toml_with_dotted_keys_is_never_damaged(workspace, end):
    text = f'surfaces.a.path = "../library.json"\nsurfaces.b.path = "../library.json"{end}'
    (workspace.path / "audit.toml").write_text(text)
    with pytest.raises(AuditError, match=r"left as it is.*\[surfaces.NAME\]"):
        workspace.pull().pull("c=library.json")
    assert (workspace.path / "audit.toml").read_text() == text


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always Unicode")
def test_a_locale_that_cannot_spell_a_surfaces_name(workspace):
    workspace.pull("café=library.json")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([sys.executable, "-m", "auditkit", "pull", "audit"], env=env, capture_output=True)
    assert done.returncode == 2 and b"PYTHONUTF8=1" in done.stderr


def test_a_write_keeps_a_link_and_a_files_mode(workspace, tmp_path, cli):
    (tmp_path / "real.md").touch()
    (tmp_path / "link.md").symlink_to("real.md")
    assert cli("report", workspace.path, "-o", "link.md").code == 0
    assert (tmp_path / "link.md").is_symlink() and "list_loans" in (tmp_path / "real.md").read_text(encoding="utf-8")
    (workspace.path / "audit.toml").chmod(0o600)
    workspace.pull(clients=["cursor"])
    assert (workspace.path / "audit.toml").stat().st_mode & 0o777 == 0o600


def test_the_folder_of_the_source_code_survives_a_pull(workspace):
    config = workspace.path / "audit.toml"
    assert "code" not in tomllib.loads(config.read_text()) and workspace.audit.settings.code == ""
    config.write_text('code = "../src"\n' + config.read_text())
    assert workspace.pull("library.json").audit.settings.code == "../src"
