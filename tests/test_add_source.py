"""What the start form makes of its boxes, without a browser."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import all_text, plain, save, tool
from hypothesis import given
from hypothesis import strategies as st

from auditkit import AuditError, Source
from auditkit.collect.fetching import SourceFile
from auditkit.collect.form_input import Access, typed_pairs, typed_source
from auditkit.collect.secrets import Expanded, storable
from auditkit.workspace.add_source import receive

ADDRESS = "https://loans.example/mcp"


@pytest.mark.parametrize(
    ("typed", "kind", "value"),
    [
        ("loans.example/mcp", "url", ADDRESS),
        (f' "{ADDRESS}" ', "url", ADDRESS),
        ("localhost:8000/mcp", "url", "http://localhost:8000/mcp"),
        ("localhost.example/mcp", "url", "https://localhost.example/mcp"),
        ("my tools.json", "path", "my tools.json"),
        ("mistyped.json", "path", "mistyped.json"),
        ("server.py", "command", "server.py"),
        ("npx server --config my.json", "command", "npx server --config my.json"),
        ("KEY=value python server.py", "command", "KEY=value python server.py"),
    ],
)
def test_what_was_typed(tmp_path, typed, kind, value):
    save(tmp_path / "my tools.json")
    assert typed_source(typed) == Source(**{kind: tmp_path / value if kind == "path" else value})


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), st.sampled_from(":="))
def test_any_text_is_read_or_refused(text, separator):
    source = typed_source(f"a{text}")
    assert sum(map(bool, (source.command, source.url, source.path))) == 1
    with suppress(AuditError):
        assert all(name and "\n" not in value for name, value in typed_pairs(text, separator, "Box").items())


@pytest.mark.parametrize(
    ("source", "token", "name", "sent"),
    [
        (Source(url=ADDRESS), "opensesame", "", {"Authorization": "Bearer opensesame"}),
        (Source(url=ADDRESS), "Bearer opensesame", "", {"Authorization": "Bearer opensesame"}),
        (Source(url=ADDRESS), "Basic opensesame", "", {"Authorization": "Basic opensesame"}),
        (Source(url=ADDRESS), "opensesame", "X-Door", {"X-Door": "opensesame"}),
        (Source(url=ADDRESS, headers={"X-Door": "${DOOR}"}), "opensesame", "", {"X-Door": "opensesame"}),
        (Source("run"), "opensesame", "DOOR", {"DOOR": "opensesame"}),
        (Source("${python} run", env={"WORD": "${DOOR}"}), "opensesame", "", {"WORD": "opensesame"}),
    ],
)
def test_where_a_token_goes(source, token, name, sent):
    source = Access(token, name).added_to(source)
    expanded = Expanded(source)
    assert expanded.source.headers | expanded.source.env == sent
    assert "opensesame" not in repr(storable(source).to_table()) + expanded.redact("bad key opensesame")


@pytest.mark.parametrize(
    ("source", "access", "box"),
    [
        (Source("run"), Access(headers={"A": "b"}), "Use “Variables”"),
        (Source(url=ADDRESS), Access(env={"A": "b"}), "Use “Headers”"),
        (Source(url=ADDRESS), Access("opensesame", "X-Door: abc"), "“Token's name”"),
    ],
)
def test_a_box_that_does_not_fit_the_source_is_named(source, access, box):
    with pytest.raises(AuditError, match=box):
        access.added_to(source)


def test_the_same_command_is_asked_about_only_when_it_starts_another_product(tmp_path, library):
    source = Source(plain(file=save(tmp_path / "tools.json", *library)).command)
    workspace = receive(source, "", "", Access()).as_new_audit("")
    save(tmp_path / "tools.json", *library[1:])
    assert receive(source, "", "", Access()).same == "plain"
    save(tmp_path / "tools.json", tool("send_parcel"))
    arrival = receive(source, "", "", Access())
    assert (arrival.near, arrival.same) == (workspace.path, "")


def test_a_typed_token_serves_a_probe_and_is_typed_again_in_another_kernel(tmp_path):
    reads = tool(annotations={"readOnlyHint": True})
    source = Source(plain(needs="DOOR", tools=[reads], result={"content": []}).command)
    workspace = receive(source, "", "Loans", Access("opensesame", "DOOR")).as_new_audit("Loans")
    assert workspace.probe("get_book", {})[0]["outcome"] == "ok" and "opensesame" not in all_text(workspace.path)
    shutil.move(workspace.path, tmp_path / "data/moved")  # what was typed belongs to the folder as it was
    with pytest.raises(AuditError, match="Not set in the environment: DOOR"):
        receive(source, "", "Loans", Access())
    assert receive(source, "", "Loans", Access("opensesame")).same == "plain"


def test_a_new_surface_does_not_take_the_history_of_a_removed_one(tmp_path, library):
    def upload(*tools):
        return receive(SourceFile(Path("tools.json"), json.dumps(tools)), "", "", Access())

    workspace = upload(*library).as_new_audit("")
    upload(*library[1:]).as_new_surface(workspace.path).remove_surface("tools-2")
    audit = upload(*library[2:]).as_new_surface(workspace.path).audit
    assert list(audit.settings.surfaces) == ["tools", "tools-3"] and not audit.baseline
