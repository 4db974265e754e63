"""A server's code in an audit: what is stored, what it settles, the SDK, the published package, and the reader."""

import json
import shutil
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from helpers import all_text, audit, found, read_files, save, tool

import auditkit
from auditkit import AuditError
from auditkit.collect.published import fetch_package, package_run_by
from auditkit.model.handler import newest_version, version_key
from auditkit.reading.effects import effect_of

TEXT = {"type": "string"}
BOOK = tool(parameters={"isbn": TEXT, "year": TEXT})
SERVER = """
def find(isbn):
    return shelf.look_up(isbn, api_key="hunter22", first_only=True)

@mcp.tool()
def get_book(isbn, year):
    return find(isbn)
"""


@pytest.fixture
def code(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/server.py").write_text(SERVER)
    return tmp_path / "code/server.py"


@pytest.fixture
def pulled(tmp_path, code):
    return auditkit.pull(tmp_path / "audit", save(tmp_path / "library.json", BOOK), code=code.parent)


def ignored(workspace):
    return next((f for f in workspace.audit.all if f.rule == "ignored-argument"), None)


def test_a_report_needs_no_code_and_no_more_than_a_line_is_stored(pulled, code, cli):
    shutil.rmtree(code.parent)
    result = json.loads(cli("check", pulled.path, "--format", "json").out)
    assert result["tools"][0]["handler"] == "server.py:6"
    finding = next(f for f in result["findings"] if f["kind"] == "ignored-argument")
    assert (finding["location"], finding["evidence"]) == ("server.py:6", "def get_book(isbn, year):")
    assert "look_up" not in all_text(pulled.path)


def test_a_decision_holds_while_the_line_does(pulled, code):
    pulled.decide(ignored(pulled).id, status="accepted")
    code.write_text("\n\n" + SERVER)
    assert (ignored(pulled.pull()).location, ignored(pulled).status) == ("server.py:8", "accepted")
    code.write_text(SERVER.replace("year", "year=''"))
    assert ignored(pulled.pull()).status == "open"
    code.write_text(SERVER.replace("return find(isbn)", "return find(isbn + year)"))
    assert ignored(pulled.pull()) is None


def test_a_mended_handler_counts_as_fixed_until_the_facts_change_again(pulled, code):
    code.write_text(SERVER.replace("return find(isbn)", "return find(isbn + year)"))
    assert [f.rule for f in pulled.pull().audit.resolved] == ["ignored-argument"]
    code.write_text("\n\n" + code.read_text())
    assert [f.rule for f in pulled.pull().audit.resolved] == ["ignored-argument"]


def test_a_handler_that_is_no_longer_found_was_not_fixed(pulled, code):
    code.write_text("")
    assert not pulled.pull().audit.resolved


def test_a_fault_that_is_new_in_the_code_alone_is_new(pulled, code, cli):
    def new(*options):
        findings = json.loads(cli("check", pulled.path, "--new-only", "--format", "json", *options).out)["findings"]
        return [f["rule"] for f in findings]

    code.write_text(
        SERVER.replace("    return find(isbn)", "    if not isbn: return 'Error: no ISBN'\n    return find(isbn)")
    )
    assert new("--code", code.parent) == ["error-as-success"]
    pulled.pull()
    assert new() == ["error-as-success"]


def test_old_facts_do_not_judge_a_new_list(pulled, code, tmp_path):
    shutil.rmtree(code.parent)
    assert ignored(pulled.pull())
    save(tmp_path / "library.json", BOOK | {"description": "Returns a book of one year."})
    assert not any(f.rule == "ignored-argument" for f in auditkit.check(pulled.path, tmp_path / "library.json").all)
    assert not ignored(pulled.pull())


def test_damaged_facts_are_named(pulled):
    path = pulled.path / "evidence/code.json"
    path.write_text(path.read_text().replace('"argument"', '"other"'))
    with pytest.raises(AuditError, match=r"code\.json is damaged"):
        auditkit.check(pulled.path)


@pytest.mark.parametrize(
    ("case", "effect"),
    [
        ({"code": "def get_book(): return sorted([2, 1])"}, ("reads", "code")),
        ({"code": "def get_book(): return shelf.find()"}, ("reads", "words")),
        ({"code": "def get_book(): requests.delete('/holds/1')"}, ("destroys", "code")),
        ({"code": "def get_book(isbn): os.system(isbn)", "parameters": {"isbn": TEXT}}, ("runs", "code")),
        ({"name": "delete_book", "code": "def delete_book(): requests.get('/delete/1')"}, ("destroys", "words")),
        ({"name": "delete_book", "code": "def delete_book(): requests.put('/bin/1')"}, ("destroys", "words")),
    ],
)
def test_the_code_settles_an_effect(case, effect):
    assert effect_of(audit(**case).surfaces[0].tools[0])[:2] == effect


PATH = {"name": "read_cover", "parameters": {"path": TEXT | {"description": "A local file."}}}


@pytest.mark.parametrize(
    ("rule", "case", "code"),
    [
        ("any-local-path", PATH, "def read_cover(path):\n if not path.is_relative_to(ROOT): raise E()"),
        (
            "unbounded-result",
            {"name": "list_loans", "description": "Returns every loan."},
            "def list_loans():\n loans = desk.all()\n return loans[:20]",
        ),
        (
            "runs-anything",
            {"name": "run_query", "description": "Runs a SQL query.", "parameters": {"query": TEXT}},
            "def run_query(query): db.execute('select * from saved where name = ?', [query]).run()",
        ),
    ],
)
def test_the_code_clears_a_guess(rule, case, code):
    assert found(rule, **case)
    assert not found(rule, **case, code=code)


def test_a_refused_call_leaves_a_smaller_finding():
    case = {"name": "delete_loans", "parameters": {"filter": {"type": "object"}}}
    code = "def delete_loans(filter):\n if not filter: raise E()\n drop(filter)"
    assert found("risky-default", **case) and not found("risky-default", **case, code=code)
    assert [f.location for f in found("unstated-requirement", **case, code=code)] == ["server.py:4"]


def test_the_code_confirms_a_guess():
    (finding,) = found("any-local-path", **PATH, code="def read_cover(path): return open(path).read()")
    assert (finding.confidence, finding.location) == ("high", "server.py:3")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": '{"dependencies": {"@modelcontextprotocol/sdk": "1.0.1"}}'}, ("1.0.1", "1.0.1")),
        (
            {
                "package.json": '{"dependencies": {"@modelcontextprotocol/sdk": "^1.9.0"}}',
                "package-lock.json": '{"node_modules/@modelcontextprotocol/sdk": {\n"version": "1.12.3"}}',
            },
            ("^1.9.0", "1.12.3"),
        ),
        ({"pyproject.toml": 'keywords = ["mcp"]\ndependencies = [\n"a[b]",\n"mcp[cli]>=1.6,<2"]'}, (">=1.6,<2", "")),
        (
            {
                "pyproject.toml": 'dependencies = ["mcp-tools", "fastmcp"]',
                "uv.lock": 'name = "fastmcp"\nversion = "2.3.4"',
            },
            ("", "2.3.4"),
        ),
        ({"a-1.dist-info/METADATA": "Keywords: mcp\nRequires-Dist: mcp (==1.2.0)\n"}, ("==1.2.0", "1.2.0")),
        ({"go.mod": "require (\n\tgithub.com/mark3labs/mcp-go v0.36.0\n)"}, ("0.36.0", "0.36.0")),
    ],
)
def test_the_pinned_sdk(files, expected):
    assert [(sdk["wanted"], sdk["version"]) for sdk in read_files(files, [])["sdks"]] == [expected]


@pytest.mark.parametrize(
    ("wanted", "admitted", "refused"),
    [
        ("^1.9.0", "1.99.0", "2.0.0"),
        ("^0.6.0", "0.6.9", "0.7.0"),
        ("~=1.6", "1.30.0", "2.0.0"),
        (">=1,<1.24", "1.23.5", "1.24.0"),
    ],
)
def test_a_range_counts_as_its_newest_version(wanted, admitted, refused):
    assert version_key(admitted) <= newest_version({"wanted": wanted, "version": ""}) < version_key(refused)


def test_an_advisory_needs_the_part_that_it_is_about():
    assert not found("sdk-advisory", code="def get_book(): pass", requires="mcp==1.9.0")
    (fault,) = found("sdk-advisory", code="def get_book():\n from mcp.server.fastmcp import X", requires="mcp>=1.6")
    assert (fault.subject, fault.location) == ("admits-2", "requirements.txt:1")


@pytest.mark.parametrize(
    ("command", "package"),
    [
        ("npx -y @shop/library-mcp@1.2.0 --port 1", "npm:@shop/library-mcp@1.2.0"),
        ("uvx library-mcp@latest", "pypi:library-mcp"),
        ("uvx --from library[cli]==1.0 library-mcp", "pypi:library==1.0"),
        ("uvx --python 3.12 library-mcp", ""),
        ("npx github:shop/library", ""),
        ("node server.js", ""),
    ],
)
def test_the_package_of_a_command(command, package):
    assert package_run_by(command.split()) == package


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A folder that stands in for both registries."""
    (folder := tmp_path / "shop").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    settings = {"npm_config_registry": address, "npm_config_cache": str(tmp_path / "npm"), "NO_PROXY": "127.0.0.1"}
    for name, value in (settings | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", address)
    yield folder, address
    server.shutdown()
    server.server_close()


@pytest.mark.slow
def test_a_wheel_is_fetched_once_and_a_source_distribution_is_never_built(shop, tmp_path):
    with zipfile.ZipFile(shop[0] / "library-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("server.py", SERVER)
        wheel.writestr("library-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: library\nVersion: 1.0\n")
        wheel.writestr("library-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    workspace = auditkit.pull(tmp_path / "audit", save(tmp_path / "library.json", BOOK), code="pypi:library==1.0")
    (shop[0] / "library-1.0-py3-none-any.whl").unlink()
    assert ignored(workspace.pull()) and workspace.audit.code[0]["version"] == "1.0"
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with tarfile.open(shop[0] / "other-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "setup.py", "other-1.0/setup.py")
    with pytest.raises(AuditError, match="Only a wheel"):
        fetch_package("pypi:other")
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not on PATH")
def test_an_npm_package_is_unpacked_and_none_of_its_scripts_runs(shop, tmp_path):
    scripts = dict.fromkeys(("prepack", "prepare", "postinstall"), f"echo > {tmp_path / 'ran'}")
    manifest = {"name": "library", "version": "1.0.0", "scripts": scripts}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    with tarfile.open(shop[0] / "library.tgz", "w:gz") as archive:
        archive.add(tmp_path / "package.json", "package/package.json")
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{shop[1]}/library.tgz"}}}
    (shop[0] / "library").write_text(
        json.dumps({"name": "library", "dist-tags": {"latest": "1.0.0"}, "versions": versions})
    )
    assert json.loads((fetch_package("npm:library") / "package.json").read_text()) == manifest
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("address", ["npm:../library", "npm:shop/library", "npm:--help", "pypi:./library", "pypi:"])
def test_only_a_name_is_fetched(address):
    with pytest.raises(AuditError, match="names no package"):
        fetch_package(address)


def test_code_is_in_a_brief_only_when_that_call_asks(pulled, cli):
    with_code = cli("brief", pulled.path, "--with-code").out
    assert '3|     return shelf.look_up(isbn, api_key="•••", first_only=True)' in with_code
    assert with_code.count("def find(") == 1
    assert "def " not in cli("brief", pulled.path).out.partition("BEGIN DATA")[2]


def test_a_brief_with_code_needs_code(workspace):
    with pytest.raises(AuditError, match="no code to show"):
        workspace.brief(with_code=True)


def test_a_quote_of_code_must_be_in_its_file_and_lasts_while_it_is(pulled, code):
    def claim(problem, quote, file="server.py"):
        return {"tools": ["get_book"], "kind": "silent-limit", "problem": problem, "quote": quote, "file": file}

    claims = [
        claim("Real.", "first_only = True)"),
        claim("Other.", "first_only=False"),
        claim("Out.", "[surfaces", "../audit/audit.toml"),
    ]
    assert len(pulled.propose({"findings": claims}).refused) == 2
    assert [(f.message, f.location) for f in pulled.audit.all if f.rule == "reader"] == [("Real.", "server.py:3")]
    code.write_text(SERVER.replace("True", "False"))
    assert [f for f in pulled.pull().audit.all if f.rule == "reader"] == []
