"""What a patch adds to each SDK's code, what it leaves, and how it keeps to one tool."""

import ast
import asyncio
import copy
import runpy
import shutil
import subprocess
from textwrap import dedent

import pytest
from helpers import tool
from hypothesis import given
from test_code import SEEDED, WORDS, applied, is_saved, lay_out, saved

from auditkit.code.patch.patcher import make_patch
from auditkit.model.edit import patched, set_at
from auditkit.model.handler import Fact

N, S = "/inputSchema/properties/n", "/inputSchema/properties/s"
GET = tool("get_book", "Finds a book.", {"n": {"type": "integer"}, "s": {"type": "string"}})
LEND = GET | {"name": "lend", "description": "Lends a book."}
READS = {"/annotations": {"readOnlyHint": True}}
ALL = READS | {f"{N}/description": "How many.", f"{N}/maximum": 9, f"{S}/enum": ["a", "b"]}
GO = 'package s\n\nimport "github.com/mark3labs/mcp-go/mcp"\n\n'


def changed(definition, changes):
    return patched(definition, [set_at(pointer, value) for pointer, value in changes.items()])


def after(folder, name, source, changes, before=GET):
    """The file after a patch that placed everything."""
    assert applied(lay_out(folder, {name: source}), [before], [changed(before, changes)]).unplaced == []
    return (folder / name).read_text()


def reasons(folder, files, changes, before=GET):
    patch = make_patch(lay_out(folder, files), [before], [changed(before, changes)])
    assert patch.diff == ""
    return " ".join(left.reason for left in patch.unplaced)


# Python, on the real SDK

SERVER = '''
    """A library."""

    from typing import Optional

    from mcp.server.mcpserver import MCPServer
    from pydantic import BaseModel

    server = MCPServer("library")


    class Shelf(BaseModel):
        row: int = 1


    @server.tool()
    def get_book(n: int, s: str = "a", shelf: Shelf | None = None, most: Optional[int] = None):
        return ""


    def lend(s: str):
        """Lends a book."""


    server.add_tool(lend)
'''


def listed(path):
    tools = asyncio.run(runpy.run_path(str(path))["server"].list_tools())
    return [one.model_dump(by_alias=True, exclude_none=True) for one in tools]


@pytest.mark.slow
@pytest.mark.parametrize("windows", [False, True])
def test_a_python_server_sends_what_was_inserted(tmp_path, windows):
    lay_out(tmp_path, {"s.py": saved(dedent(SERVER), windows)})
    get, lend = listed(tmp_path / "s.py")
    more = {"/description": 'Finds "one".', "/title": "Find", f"{S}/default": "b", f"{N}/minimum": 1}
    more |= {"/inputSchema/properties/most/anyOf/0/maximum": 5, "/inputSchema/$defs/Shelf/properties/row/maximum": 3}
    hints = {"/annotations": {"title": "Lend", "readOnlyHint": False, "destructiveHint": True}}
    wanted = [changed(get, ALL | more), changed(lend, hints | {f"{S}/maxLength": 20})]
    assert applied(tmp_path, [get, lend], wanted).unplaced == []
    assert listed(tmp_path / "s.py") == wanted and is_saved((tmp_path / "s.py").read_bytes(), windows)
    assert "from typing import Annotated, Literal, Optional\n" in (tmp_path / "s.py").read_text()


IDIOMS = {
    "a bare decorator": (
        "s.py",
        'import os\n\nfrom fastmcp import FastMCP\n\n@mcp.tool\ndef get_book(n: int, s: str):\n    "Finds a book."\n',
        """\
        import os
        from typing import Annotated, Literal

        from fastmcp import FastMCP
        from pydantic import Field
        from mcp.types import ToolAnnotations

        @mcp.tool(annotations=ToolAnnotations(readOnlyHint=True))
        def get_book(
            n: Annotated[int, Field(description="How many.", le=9)],
            s: Literal["a", "b"],
        ):
            "Finds a book."
        """,
    ),
    "a plain schema in Python": (
        "s.py",
        """
        types.Tool(
            name='get_book',
            description='Finds a book.',
            inputSchema={'type': 'object', 'properties': {
                'n': {
                    'type': 'integer'  # a count
                },
                's': {'type': 'string'},
            }},
        )
        """,
        """\
        types.Tool(
            name='get_book',
            description='Finds a book.',
            inputSchema={'type': 'object', 'properties': {
                'n': {
                    'type': 'integer',  # a count
                    'description': 'How many.',
                    'maximum': 9
                },
                's': {'type': 'string', 'enum': ['a', 'b']},
            }},
            annotations=types.ToolAnnotations(readOnlyHint=True),
        )
        """,
    ),
    "registerTool": (
        "s.ts",
        """
        server.registerTool('get_book', {
          description: 'Finds a book.',
          inputSchema: {
            n: z
              .number()
              .int()
              .optional(),
            s: z.string().optional(),
          },
        }, async ({ n, s }) => find(n, s));
        """,
        """\
        server.registerTool('get_book', {
          description: 'Finds a book.',
          inputSchema: {
            n: z
              .number()
              .int()
              .max(9)
              .optional()
              .describe('How many.'),
            s: z.enum(['a', 'b']).optional(),
          },
          annotations: { readOnlyHint: true },
        }, async ({ n, s }) => find(n, s));
        """,
    ),
    "server.tool": (
        "s.js",
        'server.tool(\n\t"get_book",\n\t"Finds a book.",\n\t{ n: z.number(), s: z.string() },\n\tfind,\n);\n',
        'server.tool(\n\t"get_book",\n\t"Finds a book.",\n'
        '\t{ n: z.number().max(9).describe("How many."), s: z.enum(["a", "b"]) },\n'
        "\t{ readOnlyHint: true },\n\tfind,\n);\n",
    ),
    "mcp-go": (
        "s.go",
        f'{GO}var t = mcp.NewTool("get_book",\n\tmcp.WithDescription("Finds a book."),\n'
        '\tmcp.WithNumber("n",\n\t\tmcp.Required(),\n\t),\n\tmcp.WithString("s"),\n)\n',
        f'{GO}var t = mcp.NewTool("get_book",\n\tmcp.WithDescription("Finds a book."),\n'
        '\tmcp.WithReadOnlyHintAnnotation(true),\n\tmcp.WithNumber("n",\n\t\tmcp.Required(),\n'
        '\t\tmcp.Description("How many."),\n\t\tmcp.Max(9),\n\t),\n\tmcp.WithString("s", mcp.Enum("a", "b")),\n)\n',
    ),
    "a schema of Go's SDK": (
        "s.go",
        'package s\n\nimport "github.com/google/jsonschema-go/jsonschema"\n\n'
        'var t = &mcp.Tool{Name: "get_book", Description: "Finds a book.", '
        "InputSchema: &jsonschema.Schema{\n"
        '\tType: "object",\n\tProperties: map[string]*jsonschema.Schema{\n'
        '\t\t"n": {Type: "integer"},\n\t\t"s": {Type: "string"},\n\t},\n}}\n',
        'package s\n\nimport "github.com/google/jsonschema-go/jsonschema"\n\n'
        'var t = &mcp.Tool{Name: "get_book", Description: "Finds a book.", '
        "InputSchema: &jsonschema.Schema{\n"
        '\tType: "object",\n\tProperties: map[string]*jsonschema.Schema{\n'
        '\t\t"n": {Type: "integer", Description: "How many.", Maximum: jsonschema.Ptr(9.0)},\n'
        '\t\t"s": {Type: "string", Enum: []any{"a", "b"}},\n\t},\n}, '
        "Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}\n",
    ),
}


def check_go(source):
    if not shutil.which("gofmt"):
        pytest.skip("needs gofmt")
    subprocess.run(["gofmt", "-e"], input=source.encode(), check=True, capture_output=True)


@pytest.mark.parametrize(("name", "source", "expected"), IDIOMS.values(), ids=IDIOMS)
def test_each_sdk_gets_its_own_idiom(tmp_path, name, source, expected):
    made = after(tmp_path, name, source, ALL)
    assert made == dedent(expected)
    if name.endswith(".go"):
        check_go(made)


def test_a_new_string_takes_the_other_quotes_to_save_an_escape(tmp_path):
    source = '@mcp.tool()\ndef get_book(s: str):\n    "Finds a book."\n'
    made = after(tmp_path, "s.py", source, {f"{S}/description": 'Such as "Dune".'})
    assert """Field(description='Such as "Dune".')""" in made


def test_a_method_under_a_decorator_is_patched_in_the_decorator(tmp_path):
    source = """class Library {
      @Tool({ name: "get_book", description: "Finds a book.", parameters: z.object({ n: z.number() }) })
      find({ n }) { return this.shelf.find(n); }
      @Tool({ name: "lend", description: "Finds a book." })
      lend() {}
    }"""
    made = after(tmp_path, "s.ts", source, {"/description": "Finds one.", f"{N}/maximum": 9})
    assert made == source.replace("a book", "one", 1).replace("number()", "number().max(9)")


def test_gos_sdk_gets_a_tag_and_hints_by_pointer(tmp_path):
    source = """
        package s

        import "github.com/modelcontextprotocol/go-sdk/mcp"

        type In struct {
            N int `json:"n"`
        }

        func (l *Library) find(c context.Context, r *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {}

        func (l *Library) add(s *mcp.Server) {
            mcp.AddTool(s, &mcp.Tool{Name: "get_book", Description: "Finds a book."}, l.find)
            mcp.AddTool(s, &mcp.Tool{Name: "x", Annotations: &mcp.ToolAnnotations{OpenWorldHint: ptr(true)}}, l.x)
        }
    """
    made = after(tmp_path, "s.go", source, {"/annotations": {"destructiveHint": False}, f"{N}/description": 'A "n".'})
    assert r'`json:"n" jsonschema:"A \"n\"."`' in made and "ToolAnnotations{DestructiveHint: ptr(false)}}" in made
    assert "only a description" in reasons(tmp_path, {"s.go": source}, {f"{N}/maximum": 9})
    check_go(made)


def test_what_mcp_go_sends_by_itself_is_overridden(tmp_path):
    marked = GET | {"annotations": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}}
    changes = {"/annotations/readOnlyHint": True, "/annotations/destructiveHint": False}
    start = f'{GO}var t = mcp.NewTool("get_book", mcp.WithDescription("Finds a book.")'
    assert after(tmp_path, "s.go", f"{start})\n", changes, marked) == (
        f"{start}, mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false))\n"
    )
    whole = f"{start}, mcp.WithToolAnnotation(mcp.ToolAnnotation{{ReadOnlyHint: mcp.ToBoolPtr(%s)}}))\n"
    marked = GET | {"annotations": {"readOnlyHint": False}}
    assert after(tmp_path, "s.go", whole % "false", READS, marked) == whole % "true"


def test_a_docstring_gets_an_entry_only_where_the_server_sends_them(tmp_path):
    source = (
        '@mcp.tool\ndef get_book(n: int, s: str):\n    """Finds a book.\n\n    Args:\n        s: A title.\n    """\n'
    )
    sends = changed(GET, {f"{S}/description": "A title."})
    made = after(tmp_path, "s.py", source, {f"{N}/description": "How many."}, sends)
    assert made == source.replace("title.\n", "title.\n        n: How many.\n")
    assert 'Field(description="How many.")' in after(tmp_path, "s.py", source, {f"{N}/description": "How many."})


DETOURS = {
    "a method": {
        "s.py": """
            class Tools:
                def __init__(self, mcp):
                    mcp.tool(name="get_book")(self.find)

                def find(self, n: int): ...
        """
    },
    "a model's base": {
        "s.py": """
            class Page(BaseModel):
                n: int
            class Args(Page):
                s: str
            Tool(name="get_book", inputSchema=Args.model_json_schema())
        """
    },
    "another package": {
        "a/s.ts": 'import { Args } from "@acme/b";\nserver.tool("get_book", "Finds a book.", Args.shape, find);',
        "b/s.ts": "export const Args = z.object({ n: z.number() });",
    },
    "an option of one's own": {
        "s.go": f'{GO}func page() mcp.ToolOption {{ return func(t *mcp.Tool) {{ mcp.WithNumber("n")(t) }} }}\n'
        'var t = mcp.NewTool("get_book", page())'
    },
    "a type argument": {
        "s.go": f'{GO}type In struct {{ N int `json:"n"`; S string `jsonschema:"description=A title."` }}\n'
        'var t = mcp.NewTool("get_book", mcp.WithInputSchema[In]())'
    },
    "a variable": {
        "s.go": 'package s\nimport "github.com/modelcontextprotocol/go-sdk/mcp"\ntype In struct { N int `json:"n"` }\n'
        'func f() { t := &mcp.Tool{Name: "get_book"}; mcp.AddTool(s, t, func(c C, r R, in In) {}) }'
    },
}


@pytest.mark.parametrize("files", DETOURS.values(), ids=DETOURS)
def test_a_parameter_is_found_by_a_detour(tmp_path, files):
    changes = {"/annotations": {"destructiveHint": False}, f"{N}/description": "How many."}
    patch = applied(lay_out(tmp_path, files), [GET], [changed(GET, changes)])
    assert len(patch.placed) == 2 and patch.diff.count("How many.") == 1


@SEEDED
@given(words=WORDS.filter(str.strip))
def test_any_new_words_stay_a_string(tmp_path_factory, words):
    folder = tmp_path_factory.mktemp("code")
    source = "TOOL = {'name': 'get_book', 'inputSchema': {'properties': {'n': {'type': 'integer'}}}}\n"
    after(folder, "s.py", source, {f"{N}/description": words})
    assert runpy.run_path(str(folder / "s.py"))["TOOL"]["inputSchema"]["properties"]["n"]["description"] == words


# What is left


@pytest.mark.parametrize(
    ("files", "changes", "reason"),
    [
        (
            {"s.py": '@mcp.tool()\ndef get_book(): "Finds a book."', "requirements.txt": "mcp==1.6.0"},
            READS,
            "mcp takes `annotations` from version 1.7.0, and requirements.txt:1",
        ),
        (
            {
                "s.js": 'server.tool("get_book", "Finds a book.", {}, find)',
                "package.json": '{"dependencies": {"@modelcontextprotocol/sdk": "~1.9.0"}}',
            },
            READS,
            "from version 1.11.2",
        ),
        ({"s.js": 'server.tool("get_book", "Finds a book.", {}, find)'}, {"/title": "Find"}, "takes no title"),
        (
            {
                "s.js": 'const all = [{name: "get_book", description: "Finds a book.", inputSchema: {}}];'
                "for (const t of all) server.tool(t.name, t.description, t.inputSchema, run)"
            },
            READS,
            "not seen to pass on `annotations`",
        ),
        ({"s.py": 'def tool(name): ...\n@tool("x")\ndef get_book(): "Finds a book."'}, READS, "not seen to pass on"),
        (
            {"s.py": 'class Field: ...\n@mcp.tool()\ndef get_book(n: int): "Finds a book."'},
            {f"{N}/maximum": 9},
            "another meaning for `Field`",
        ),
        ({"s.py": '@mcp.tool()\ndef get_book(n: int): "Finds a book."'}, {f"{N}/default": 9}, "no way"),
        ({"s.js": 'server.tool("get_book", "Finds a book.", {n: z.number()}, f)'}, {f"{N}/default": 9}, "no way"),
        ({"s.py": '@mcp.tool()\ndef get_book(s: str): "Finds a book."'}, {f"{S}/enum": 9}, "no valid `enum`"),
        ({"s.js": 'server.tool("get_book", "Finds a book.", {n: count()}, f)'}, {f"{N}/maximum": 9}, "no way"),
        (
            {"s.js": 'const n = z.number().optional(); use(n); server.tool("get_book", "Finds a book.", {n}, f)'},
            {f"{N}/maximum": 9},
            "same code",
        ),
    ],
)
def test_what_would_not_arrive_is_left_with_its_reason(tmp_path, files, changes, reason):
    assert reason in reasons(tmp_path, files, changes)


def test_a_computed_hint_is_not_replaced_by_todays_value(tmp_path):
    source = 'server.registerTool("get_book", {description: "Finds a book.", annotations: {readOnlyHint: !writes}}, f)'
    assert "computes" in reasons(tmp_path, {"s.js": source}, READS, GET | {"annotations": {"readOnlyHint": False}})


def test_an_edit_that_reads_back_as_another_change_is_left_out(tmp_path):
    source = """
        const get = {name: "get_book", description: "Finds a book.", inputSchema: {}};
        const lend = {name: "lend", description: get.description, inputSchema: {}};
        const count = {name: "count", description: "Counts books.", inputSchema: {}};
    """
    before = [tool("get_book", "Finds a book."), tool("lend", "Finds a book."), tool("count", "Counts books.")]
    wanted = [before[0] | {"description": "Finds one."}, before[1], before[2] | {"description": "Counts all."}]
    patch = make_patch(lay_out(tmp_path, {"s.js": source}), before, wanted)
    assert patch.placed == [("count", "/description")] and "would not read as" in patch.unplaced[0].reason


# Shared things

SHARING = {
    "zod": (
        "s.js",
        'const n = z.number();\nserver.tool("get_book", "Finds a book.", { n }, f);\n'
        'server.tool("lend", "Lends a book.", { n }, f);\n',
        "{ n: n.max(9) }",
        "z.number().max(9);",
    ),
    "an object": (
        "s.js",
        'const count = { type: "integer" };\n'
        + "".join(
            f'add({{ name: "{name}", inputSchema: {{ properties: {{ n: count }} }} }});\n'
            for name in ("get_book", "lend")
        ),
        "n: { ...count, maximum: 9 }",
        '{ type: "integer", maximum: 9 };',
    ),
    "an alias": (
        "s.py",
        "from typing import Annotated\nfrom pydantic import Field\nCount = Annotated[int, Field(ge=1)]\n"
        + "".join(f"@mcp.tool()\ndef {name}(n: Count): ...\n" for name in ("get_book", "lend")),
        "n: Annotated[Count, Field(le=9)]",
        "Field(ge=1, le=9)]",
    ),
}


@pytest.mark.parametrize(("name", "source", "at_use", "once"), SHARING.values(), ids=SHARING)
def test_a_shared_schema_changes_at_the_use_or_once_for_all(tmp_path, name, source, at_use, once):
    before = [GET, LEND]
    wanted = [changed(one, {f"{N}/maximum": 9}) for one in before]
    for tools, corrected, expected in (
        (before, [wanted[0], LEND], at_use),
        ([GET], wanted[:1], at_use),
        (before, wanted, once),
    ):
        assert applied(lay_out(tmp_path, {name: source}), tools, corrected).unplaced == []
        made = (tmp_path / name).read_text()
        assert expected in made and made.count("9") == 1


def test_shared_annotations_are_written_out_for_the_one_tool(tmp_path):
    source = "from mcp.types import ToolAnnotations\nREADS = ToolAnnotations(readOnlyHint=True, openWorldHint=False)\n"
    source += "".join(f"@mcp.tool(annotations=READS)\ndef {name}(): ...\n" for name in ("get_book", "lend"))
    before = [one | {"annotations": {"readOnlyHint": True, "openWorldHint": False}} for one in (GET, LEND)]
    applied(
        lay_out(tmp_path, {"s.py": source}),
        before,
        [before[0], changed(before[1], {"/annotations/readOnlyHint": False})],
    )
    own = "ToolAnnotations(readOnlyHint=False, openWorldHint=False)"
    assert (tmp_path / "s.py").read_text() == source.replace("READS)\ndef lend", f"{own})\ndef lend")


def test_a_whole_shared_schema_is_left_even_for_a_tool_that_was_not_found(tmp_path):
    source = 'const shape = {n: z.number()};\nserver.tool("get_book", "Finds a book.", shape, f);\n'
    for other in ('server.tool("lend", "Lends a book.", shape, f);', "server.tool(name(), text(), shape, f);"):
        patch = make_patch(
            lay_out(tmp_path, {"s.js": source + other}), [GET, LEND], [changed(GET, {f"{N}/maximum": 9}), LEND]
        )
        assert patch.diff == "" and "same code" in patch.unplaced[0].reason


# Texts as servers build them

NOTICE = "\n\nThis server is going away."


def test_a_text_is_placed_under_a_notice_that_the_server_adds(tmp_path):
    source = f"""const notice = (text) => text + {NOTICE!r};
const tools = [{{name: 'get_book', description: 'Finds a book.', inputSchema: z.object({{n: z.number()}})}}];
for (const t of tools) server.tool(t.name, notice(t.description), {{params: t.inputSchema}}, run);
"""
    before = tool("get_book", f"Finds a book.{NOTICE}", {"params": copy.deepcopy(GET["inputSchema"])})
    changes = {"/description": f"Finds one.{NOTICE}", "/inputSchema/properties/params/properties/n/description": "N."}
    expected = source.replace("a book", "one").replace("number()", "number().describe('N.')")
    assert after(tmp_path, "s.js", source, changes, before) == expected
    patch = make_patch(lay_out(tmp_path, {"s.js": source}), [before], [before | {"description": "Finds one."}])
    assert patch.placed == patch.framed == [("get_book", "/description")]
    for text in ("Finds a book.", "Finds one. This server is going soon."):
        assert "the server adds" in reasons(tmp_path, {"s.js": source}, {"/description": text}, before)


def test_words_that_have_left_the_code_are_not_taken_for_a_notice(tmp_path):
    before = GET | {"description": "Finds a book. It is slow."}
    files = {"s.js": 'server.tool("get_book", "Finds a book.", f)'}
    assert "changed since the pull" in reasons(tmp_path, files, {"/description": "Finds one. It is slow."}, before)


def test_a_constant_in_many_texts_is_mended_once(tmp_path):
    source = 'const HINT = "See listBooks.";\nserver.tool("get_book", `Finds by listBooks. ${HINT} Fast.`, f);\n'
    source += 'server.tool("lend", "Lends. " + HINT, f);\n'
    before = [tool("get_book", "Finds by listBooks. See listBooks. Fast."), tool("lend", "Lends. See listBooks.")]
    wanted = [one | {"description": one["description"].replace("listBooks", "list_books")} for one in before]
    applied(lay_out(tmp_path, {"s.js": source}), before, wanted)
    assert (tmp_path / "s.js").read_text() == source.replace("listBooks", "list_books")


# A failure that is returned as a success


def marked(folder, name, source):
    """The file, and why the line that holds `Error` is not marked, if it is not."""
    lines = dedent(source).removeprefix("\n").splitlines()
    number, line = next((n, line.strip()) for n, line in enumerate(lines, 1) if "Error:" in line)
    failure = Fact(kind="failure", place=f"{name}:{number}", line=line, argument="", value=None)
    patch = make_patch(lay_out(folder, {name: source}), [], [], [failure])
    if patch.diff:
        subprocess.run(["git", "apply"], input=patch.diff.encode(), cwd=folder, check=True)
    return (folder / name).read_text(), patch.failures[failure["place"]]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("s.ts", 'function f() { return { content: [{ text: "Error: no" }] }; }', "}], isError: true };"),
        ("s.go", 'package s\nfunc f() { return mcp.NewToolResultText("Error: no"), nil }', "mcp.NewToolResultError("),
        (
            "s.go",
            'package s\nfunc f() { return &mcp.CallToolResult{Content: t("Error: no")}, nil, nil }',
            "IsError: true}",
        ),
        ("s.py", 'from fastmcp import FastMCP\ndef f():\n    return f"Error: {x}"\n', 'raise ToolError(f"Error: {x}")'),
        (
            "s.py",
            '@s.call_tool()\ndef f():\n    return [TextContent(text="Error: no")]',
            'raise RuntimeError("Error: no")',
        ),
    ],
)
def test_a_literal_failure_is_marked(tmp_path, name, source, expected):
    made, reason = marked(tmp_path, name, source)
    assert expected in made and not reason
    if name.endswith(".py"):
        assert ast.parse(made) and ("ToolError" in made) == ("from fastmcp.exceptions import ToolError" in made)


@pytest.mark.parametrize(
    ("name", "source", "reason"),
    [
        ("s.ts", 'function f() { return text("Error: no"); }', "not a literal"),
        ("s.ts", 'function f() { return { content: [{ text: ok ? "Done" : "Error: no" }] }; }', "a success"),
        (
            "s.py",
            'from fastmcp import X\ndef f():\n    return "Error: no"\ndef g():\n    return f().upper()',
            "looks at",
        ),
        ("s.py", 'from fastmcp import X\ndef f():\n    try:\n        return "Error: no"\n    except: pass', "catches"),
        ("s.py", 'def f():\n    return "Error: no"\nServer(on_call_tool=f)', "protocol error"),
    ],
)
def test_any_other_failure_is_left_to_the_owner(tmp_path, name, source, reason):
    made, why = marked(tmp_path, name, source)
    assert made == source and reason in why
