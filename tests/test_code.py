"""Finding texts in source code, and patching them. Each patch goes through `git apply`."""

import ast
import codecs
import inspect
import json
import os
import runpy
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest
import tree_sitter
import tree_sitter_go
from helpers import save, tool
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from auditkit.code.lists import lines_in_list
from auditkit.code.patch.patcher import make_patch
from auditkit.code.project import Project
from auditkit.code.search import find_places
from auditkit.collect.lists import documents, read_list
from auditkit.model.data import AuditError
from auditkit.model.places import Place

OLD = "Finds a book on the shelf."
X = "/inputSchema/properties/x/description"
AWKWARD = [
    '"',
    "'",
    '"""',
    "'''",
    "`",
    "\\",
    "${x}",
    "$",
    "{",
    "}",
    "{x}",
    "\n",
    "\r\n",
    "\t",
    "\0",
    "\u2028",
    ",",
    " ",
]
AWKWARD += ["\\n", "\\N", "\\u", "%s", "*/", "#", "é", "\U0001f4da", "\U000e0041", "\ufeff", "Finds a book ", "shelf."]
WORDS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=12).map("".join)
SEEDED = settings(max_examples=25, deadline=None, derandomize=True, database=None)
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def book(name="get_book", description=OLD, **parameters):
    return tool(name, description, {key: {"type": "string", "description": text} for key, text in parameters.items()})


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else dedent(text).removeprefix("\n").encode())
    return folder


def saved(source, windows):
    """The bytes of a file. For Windows it has a byte order mark and CRLF."""
    return source.replace("\n", "\r\n").encode("utf-8-sig") if windows else source.encode()


def is_saved(data, windows):
    return data.startswith(codecs.BOM_UTF8) == windows and data.count(b"\r\n") == data.count(b"\n") * windows


def applied(folder, before, after):
    patch = make_patch(folder, before, after)
    if patch.diff:
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.diff.encode(), cwd=folder, check=True)
    return patch


def patched(folder, name, source, before, after):
    """The file after a patch that placed everything."""
    assert applied(lay_out(folder, {name: source}), [before], [after]).unplaced == []
    return (folder / name).read_bytes().decode()


def lines(folder, *tools):
    return {
        name: {at: place.line for at, place in places.items()}
        for name, places in find_places(Project(folder), tools).items()
    }


# Any words stay a string


@pytest.mark.slow
@pytest.mark.parametrize(
    "string",
    [
        '"Finds a book on the shelf."',
        "r'Finds a book on the shelf.'",
        '"""Finds a book \\\non the shelf."""',
        "R'''Finds a book on the shelf.'''",
        '("Finds a "\n  \'book on \'  # (why)\n  f"the shelf.")',
        '("Finds a book " +\n  "on the shelf.")',
        'f"Finds a {kind} on the shelf."',
        "rf'Finds a {kind} on the shelf.'",
        '"Finds " "a " + kind + " on the shelf."',
        '" ".join([\n  "Finds a book",\n  "on the shelf.",\n])',
    ],
)
@SEEDED
@given(new=WORDS, windows=st.booleans())
def test_words_stay_a_string_in_python(tmp_path_factory, string, new, windows):
    folder = tmp_path_factory.mktemp("code")
    source = f'kind = "book"\nTOOL = dict(name="get_book", é="é", description={string})\n'
    after = patched(folder, "server.py", saved(source, windows), book(), book(description=new))
    assert runpy.run_path(str(folder / "server.py"))["TOOL"] == {"name": "get_book", "é": "é", "description": new}
    assert is_saved(after.encode(), windows)


@pytest.mark.parametrize("read", [str, inspect.cleandoc])
@SEEDED
@given(new=WORDS, windows=st.booleans())
def test_words_stay_a_docstring(tmp_path_factory, read, new, windows):
    assume(new.strip())
    source = saved('def get_book():\n    """Finds a\n\n    book.\n    """\n', windows)
    folder = lay_out(tmp_path_factory.mktemp("code"), {"s.py": source})

    def sent():
        return read(runpy.run_path(str(folder / "s.py"))["get_book"].__doc__)

    assert applied(folder, [book(description=sent())], [book(description=new)]).unplaced == []
    assert sent() == new if read is str and sys.version_info < (3, 13) else sent().split() == new.split()
    assert is_saved((folder / "s.py").read_bytes(), windows)


@pytest.mark.slow
@needs_node
@pytest.mark.parametrize(
    "string",
    [
        "'Finds a book on the shelf.'",
        "`Finds a ${kind} on the shelf.`",
        "`\nFinds a book on the shelf.\n`.slice(1, -1)",
        "\"Finds a \" +\n  kind +\n  ' on the \\u{73}helf.'",
        "[\n  'Finds a book',\n  `on the shelf.`,\n].join(' ')",
    ],
)
@settings(SEEDED, max_examples=6)
@given(texts=st.lists(WORDS.filter(str.strip), min_size=8, max_size=8), windows=st.booleans())
def test_words_stay_a_string_in_javascript(tmp_path_factory, string, texts, windows):
    texts = [text.strip() for text in texts] if "slice" in string else texts
    entries = "".join(f"{{name: 'get_{n}', description: {string}}},\n" for n in range(len(texts)))
    source = f"const kind = 'book';\nconsole.log(JSON.stringify([\n{entries}]));\n"
    folder = lay_out(tmp_path_factory.mktemp("code"), {"server.js": saved(source, windows)})
    after = [book(f"get_{n}", text) for n, text in enumerate(texts)]
    assert applied(folder, [book(one["name"]) for one in after], after).unplaced == []
    sent = json.loads(subprocess.run(["node", "server.js"], cwd=folder, capture_output=True, check=True).stdout)
    assert [one["description"] for one in sent] == texts
    assert is_saved((folder / "server.js").read_bytes(), windows)


def go_strings(source):
    """The values of a Go file's strings. Python reads the escapes that we write as Go does."""
    root = tree_sitter.Parser(tree_sitter.Language(tree_sitter_go.language())).parse(source.encode()).root_node
    assert not root.has_error
    nodes = [root]
    for node in nodes:
        nodes += node.children
    strings = sorted((node.start_byte, node.text.decode()) for node in nodes if node.type.endswith("string_literal"))
    return [text[1:-1].replace("\r", "") if text[0] == "`" else ast.literal_eval(text) for _, text in strings]


@pytest.mark.slow
@pytest.mark.parametrize("string", [f'"{OLD}"', f"`{OLD}`", '"Finds a book " +\n\t`on the shelf.`'])
@SEEDED
@given(new=WORDS, windows=st.booleans())
def test_words_stay_a_string_in_go(tmp_path_factory, string, new, windows):
    source = f'package main\nvar t = mcp.NewTool("get_book", mcp.WithDescription({string}))\n'
    after = patched(tmp_path_factory.mktemp("code"), "t.go", saved(source, windows), book(), book(description=new))
    assert is_saved(after.encode(), windows)
    name, *pieces = go_strings(after)
    assert (name, "".join(pieces)) == ("get_book", new)


@SEEDED
@given(new=WORDS.filter(lambda text: "=" not in text))
def test_words_stay_a_struct_tag(tmp_path_factory, new):
    source = (
        f'package main\ntype In struct {{\n\tX string `jsonschema:"{OLD}"`\n}}\nvar t = NewTool("get_book", In{{}})\n'
    )
    folder = tmp_path_factory.mktemp("code")
    tag, _ = go_strings(patched(folder, "t.go", source, book(description="", x=OLD), book(description="", x=new)))
    assert ast.literal_eval(tag.removeprefix("jsonschema:")) == new


@pytest.mark.parametrize(
    ("name", "source", "field"),
    [
        ("s.py", f'tool("get_book", "{OLD}".format(**names))', "{x.secret}"),
        ("s.py", f'A = dedent("{OLD}")\nB = A\ntool("get_book", B.format_map(names))', "}"),
        ("s.py", f'tool("get_book", "{OLD}" % names)', "%(x)s"),
        ("s.js", f'tool("get_book", util.format("{OLD}", ...names))', "%s"),
        ("s.go", f'package s\nconst d = "{OLD}"\nvar t = NewTool("get_book", fmt.Sprintf(d))', "5%"),
    ],
)
def test_words_do_not_become_a_field_of_a_format_string(tmp_path, name, source, field):
    refused = make_patch(lay_out(tmp_path, {name: source}), [book()], [book(description=f"Finds {field}.")])
    assert refused.diff == "" and "plain text" in refused.unplaced[0].reason
    assert patched(tmp_path, name, source, book(), book(description="Finds.")) == source.replace(OLD, "Finds.")


# How frameworks derive a text

DOCSTRING = '''
    @mcp.tool()
    def get_book(x, y):
        """Finds a book
        on the shelf.

        Args:
            x (str): The title,
                in any language.
            y: The year.

        Returns:
            y: The year.
        """
'''


def test_an_args_block_gives_the_parameters(tmp_path):
    before = book(description="Finds a book\non the shelf.", x="The title, in any language.", y="The year.")
    source = DOCSTRING.replace('y: The year.\n        "', 'The shelf.\n        "')
    assert lines(lay_out(tmp_path, {"s.py": source}), before)["get_book"][X] == 7
    after = book(description="Finds a book.\n\nIt lends nothing.", x="The title.", y="The year.\nx: four digits.")
    assert patched(tmp_path, "s.py", source, before, after) == dedent('''\
        @mcp.tool()
        def get_book(x, y):
            """Finds a book.

            It lends nothing.

            Args:
                x (str): The title.
                y: The year.
                    x: four digits.

            Returns:
                The shelf.
            """
    ''')


def test_param_entries_give_the_parameters(tmp_path):
    source = f'def get_book(x, y):\n    """{OLD}\n\n    :param x: An ID.\n    :param int y: A year.\n    """\n'
    after = patched(tmp_path, "s.py", source, book(x="An ID.", y="A year."), book(x="A key.", y="A date."))
    assert after == source.replace("An ID.", "A key.").replace("A year.", "A date.")


def test_a_new_line_of_an_entry_keeps_to_tabs(tmp_path):
    source = 'def get_book(x):\n\t"""Finds.\n\n\tArgs:\n\t\tx: An ID.\n\t"""\n'
    after = patched(tmp_path, "s.py", source.encode(), book(x="An ID."), book(x="One.\nTwo."))
    assert after == source.replace("An ID.", "One.\n\t\t\tTwo.")


def test_a_new_line_of_a_dedented_string_keeps_its_margin(tmp_path):
    source = f'from textwrap import dedent\nT = dict(name="get_book", description=dedent("""\\\n    {OLD}\n    """))\n'
    patched(tmp_path, "s.py", source.encode(), book(description=f"{OLD}\n"), book(description="One.\nTwo.\n"))
    assert runpy.run_path(str(tmp_path / "s.py"))["T"]["description"] == "One.\nTwo.\n"


def test_a_summary_cannot_start_a_section(tmp_path):
    before, after = book(description="Finds a book\non the shelf."), book(description="Finds.\n\nArgs:\n  x: Other.")
    assert "plain text" in make_patch(lay_out(tmp_path, {"s.py": DOCSTRING}), [before], [after]).unplaced[0].reason


def test_an_args_block_that_is_also_in_the_description_is_not_changed_for_one_of_them(tmp_path):
    whole = ast.get_docstring(ast.parse(dedent(DOCSTRING)).body[0])
    before = book(description=whole, x="The title, in any language.")
    after = book(description=whole.replace("a book", "a map"), x="The name.")
    patch = applied(lay_out(tmp_path, {"s.py": DOCSTRING}), [before], [after])
    assert patch.placed == [("get_book", "/description")] and [left.pointer for left in patch.unplaced] == [X]
    assert ast.get_docstring(ast.parse((tmp_path / "s.py").read_text()).body[0]) == after["description"]


@pytest.mark.parametrize(("other", "margin"), [("Lends\na book.", "    "), ("Lends\n    a book.", "")])
def test_other_docstrings_show_whether_a_new_line_is_indented(tmp_path, other, margin):
    lay_out(tmp_path, {"s.py": f'def get_book():\n    """{OLD}"""\ndef lend():\n    """Lends\n    a book."""\n'})
    applied(tmp_path, [book(), book("lend", other)], [book(description="One.\nTwo."), book("lend", other)])
    assert f'"""One.\n{margin}Two."""' in (tmp_path / "s.py").read_text()


def test_python_names_lead_to_models_constants_and_aliases(tmp_path):
    server = """
        import models, texts
        class Names(str, Enum):
            GET = "get_book"
        def get_book(shelf):
            return shelf.find("The title.")
        @server.tool(name=Names.GET.value, description=texts.FIND)
        def find(x: Title, y: str = Field(description="The year."), z: models.Shelf = None):
            '''Finds it.

            Args:
                y: The year.
            '''
        UNUSED = Annotated[str, Field(description="The title.")]
        Title = Annotated[str, Field(description="The title.")]
    """
    models = (
        "class Room:\n    row: int = Field(description='A row.')\nclass Shelf:\n    row: Annotated[int, 'A row.']\n"
    )
    lay_out(tmp_path, {"s.py": server, "models.py": models, "texts.py": f"FIND = {OLD!r}"})
    sent = book(x="The title.", y="The year.")
    sent["inputSchema"]["$defs"] = {"Shelf": {"properties": {"row": {"description": "A row."}}}}
    assert find_places(Project(tmp_path), [sent])["get_book"] == {
        "": Place("s.py", 6),
        "/description": Place("texts.py", 1),
        X: Place("s.py", 14),
        "/inputSchema/properties/y/description": Place("s.py", 7),
        "/inputSchema/$defs/Shelf/properties/row/description": Place("models.py", 4),
    }


def test_a_name_with_a_prefix_is_found_by_its_description(tmp_path):
    source = f'@tool\ndef lend(x=Field("An ID.")): "Lends."\n@tool\ndef get(x=Field("An ID.")): "{OLD}"\n'
    assert lines(lay_out(tmp_path, {"s.py": source}), book("library_get", x="An ID.")) == {
        "library_get": {"": 3, "/description": 4, X: 4}
    }


def test_zod_schemas_apart_from_the_tool(tmp_path):
    schemas = """
        export const schemas = {
          lend: z.object({ x: z.string().describe("An ID.") }),
          get: z.object({
            x: z.string().describe("An ID."),
            y: z.string().default("An ID.").describe("An ID."),
          }),
        } as const;
    """
    server = f"""
        import {{ schemas }} from "./schemas.js"; enum Names {{ Get = "get_book" }}
        server.tool(Names.Get, "{OLD}", schemas.get.shape, async (input: Input): Promise<void> => {{}});
        switch (name) {{ case "get_book": log("get_book"); }}
    """
    lay_out(tmp_path, {"src/schemas.ts": schemas, "src/index.ts": server})
    applied(tmp_path, [book(x="An ID.", y="An ID.")], [book(x="An ISBN.", y="A shelf.")])
    expected = (
        dedent(schemas)[1:]
        .replace('"An ID."),\n    y', '"An ISBN."),\n    y')
        .replace('"An ID."),\n  }', '"A shelf."),\n  }')
    )
    assert (tmp_path / "src/schemas.ts").read_text() == expected
    assert find_places(Project(tmp_path), [book()])["get_book"][""] == Place("src/index.ts", 2)


def test_go_options_fields_and_tags(tmp_path):
    source = """
        package main

        const lendName = "lend"

        type Other struct { X string `json:"x" jsonschema:"An ID."` }
        type LendInput struct {
            Book string `json:"x,omitempty" jsonschema:"An ID."`
            Y    int    `json:"y" jsonschema:"required,description=Days\\\\, at most 30,minimum=1"`
        }

        func lend(ctx context.Context, input LendInput) error { return nil }

        func main() {
            s.AddTool(mcp.NewTool("get_book",
                mcp.WithDescription("Finds a book on the shelf."),
                mcp.WithString("x", mcp.Description("An ID.")),
                mcp.WithString("y", mcp.Description("An ID.")),
            ), find)
            mcp.AddTool(server, &mcp.Tool{Name: lendName, Description: `Lends a book.`}, lend)
        }
    """
    before = [book(x="An ID.", y="An ID."), book("lend", "Lends a book.", x="An ID.", y="Days, at most 30")]
    after = [book(x="An ID.", y="A shelf."), book("lend", "Lends `x`.", x='An "ISBN".', y="Days, from 1")]
    patch = applied(lay_out(tmp_path, {"main.go": source}), before, after)
    assert [line[1:].strip() for line in patch.diff.splitlines()[2:] if line[0] == "+"] == [
        r'Book string `json:"x,omitempty" jsonschema:"An \"ISBN\"."`',
        r'Y    int    `json:"y" jsonschema:"required,description=Days\\, from 1,minimum=1"`',
        'mcp.WithString("y", mcp.Description("A shelf.")),',
        'mcp.AddTool(server, &mcp.Tool{Name: lendName, Description: "Lends `x`."}, lend)',
    ]
    after[1] = book("lend", "Lends `x`.", x="id=1 is the first.", y="Days, from 1")
    before[1] = book("lend", "Lends `x`.", x='An "ISBN".', y="Days, from 1")
    assert "plain text" in make_patch(tmp_path, before[1:], after[1:]).unplaced[0].reason


# Computed, shared and doubtful texts


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("s.py", 'Tool(name="get_book", description=f"Looks in {room}, for {days} days.")'),
        ("s.ts", 'tool("get_book", `Looks in ${room}, for ${days} days.`)'),
        ("s.go", 'package s\nvar t = NewTool("get_book", "Looks in " + room + ", for " + days + " days.")'),
    ],
)
def test_a_computed_value_stays_computed(tmp_path, name, source):
    before = book(description="Looks in the attic, for 3 days.")
    lost = make_patch(lay_out(tmp_path, {name: source}), [before], [book(description="Looks upstairs for 30 days.")])
    assert lost.diff == "" and "computes" in lost.unplaced[0].reason and lost.unplaced[0].place.file == name
    after = patched(tmp_path, name, source, before, book(description="Searches for 3 days, 3 times, in the attic"))
    assert "attic" not in after and after.count("3") == 1 and after.index("days") < after.index("room")
    assert "/description" in lines(tmp_path, book(description="Searches for 9 days, 3 times, in a box"))["get_book"]


SHARED = """
    const id = z.string().describe("An ID.");
    tool("get_book", "Finds.", { x: id });
    tool("lend", "Lends.", { x: id });
"""


@pytest.mark.parametrize(("second", "times"), [("An ISBN.", 1), ("An ID.", 2), ("A number.", 3)])
def test_a_shared_string_changes_only_if_all_get_the_same_words(tmp_path, second, times):
    before = [book(x="An ID."), book("lend", x="An ID.")]
    patch = applied(lay_out(tmp_path, {"s.js": SHARED}), before, [book(x="An ISBN."), book("lend", x=second)])
    made = (tmp_path / "s.js").read_text()
    assert not patch.unplaced and made.count(".describe(") == times and ("An ID." in made) == (times > 1)


@pytest.mark.parametrize("built", ['f"{FIND} Then lends it."', '"{} Then lends it.".format(FIND)'])
@pytest.mark.parametrize(("new", "use"), [("Finds.", '"Finds."'), (f"{OLD} Fast.", 'FIND + " Fast."')])
def test_a_constant_that_another_text_is_built_from_stays(tmp_path, built, new, use):
    source = f'FIND = "{OLD}"\ntool("get_book", FIND)\ntool("lend", {built})\n'
    lend = book("lend", f"{OLD} Then lends it.")
    applied(lay_out(tmp_path, {"s.py": source}), [book(), lend], [book(description=new), lend])
    assert (tmp_path / "s.py").read_text() == source.replace('book", FIND', f'book", {use}')


def test_doubt_is_said_and_not_guessed(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["one.py", "two.py"], f'tool("get_book", "{OLD}")'))
    patch = make_patch(tmp_path, [book()], [book(description="Finds.")])
    assert find_places(Project(tmp_path), [book()]) == {} and patch.diff == ""
    assert "one.py:1" in patch.unplaced[0].reason and "two.py:1" in patch.unplaced[0].reason


def test_a_name_or_a_value_is_not_taken_for_a_text(tmp_path):
    lay_out(tmp_path, {"s.js": 'tool({name: "get_book", description: make(), inputSchema: {required: ["x"]}})'})
    assert lines(tmp_path, book(description="get_book", x="x")) == {"get_book": {"": 1}}


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("s.js", f'tool("get_book", load("a.md"), () => {{ log("{OLD}") }})'),
        ("s.js", f'tool("get_book", load("a.md")); function help() {{ console.log("{OLD}") }}'),
        ("s.js", f'tool("get_book", load("a.md")); const same = text === "{OLD}"'),
        ("s.py", f'tool("get_book", load("a.md"))\nsame = text == "{OLD}"'),
        ("s.py", f'tool("get_book", load("a.md"))\nif paid:\n    lend = Tool(name="lend", description="{OLD}")'),
    ],
)
def test_the_same_words_in_another_role_are_left_alone(tmp_path, name, source):
    patch = make_patch(lay_out(tmp_path, {name: source}), [book()], [book(description="Finds.")])
    assert patch.diff == "" and patch.unplaced[0].place == Place(name, 1)


def test_each_difference_is_placed_or_listed(tmp_path):
    lay_out(
        tmp_path, {"s.py": f'\n\n@tool(title="A book")\ndef get_book(x, y=Field(description="A year.")):\n    "{OLD}"'}
    )
    before = tool("get_book", OLD, {"x": {"default": 1}, "y": {"description": "A year."}}, title="A book")
    after = tool("get_book", "Finds.", {"x": {"default": True, "description": "An ID."}, "y": {}}, ["x"], title="Book")
    patch = applied(tmp_path, [before, None], [after | {"annotations": {"readOnlyHint": True}}, None])
    assert [pointer for _, pointer in patch.placed] == ["/description", "/title", "/annotations/readOnlyHint"]
    assert {left.pointer: left.value for left in patch.unplaced} == {
        "/inputSchema/properties/x/default": True,
        X: "An ID.",
        "/inputSchema/properties/y/description": None,
        "/inputSchema/required": ["x"],
    }
    assert {left.place for left in patch.unplaced} == {Place("s.py", 2)}


# The patch and the folder


def test_only_the_lines_that_change_are_in_the_patch(tmp_path):
    source = "tool('get_book',\n\t'Finds a \\u0062ook. ' +\n\t'It l\\u006foks on each shelf. ' +\n\t'It is fast.');\n"
    before = book(description="Finds a book. It looks on each shelf. It is fast.")
    more = "the owner's shelves, which takes a long time in a large library. "
    after = book(description=before["description"].replace("each shelf. ", more))
    assert patched(tmp_path, "s.js", source.encode(), before, after) == source.replace(
        "each shelf. ", "the owner\\'s shelves, which takes a long time in ' +\n\t'a large library. "
    )


def test_a_common_line_between_two_changes_is_not_in_the_patch(tmp_path):
    source = "".join(f'tool("get_{n}", "{OLD}")\n    \n' for n in range(120))
    before, after = ([book(f"get_{n}", text) for n in range(120)] for text in (OLD, "Finds."))
    patch = applied(lay_out(tmp_path, {"s.py": source.encode()}), before, after)
    assert all("tool(" in line for line in patch.diff.splitlines()[2:] if line[0] in "+-")
    assert (tmp_path / "s.py").read_text() == source.replace(OLD, "Finds.")


def test_a_text_in_a_table_is_found_by_its_words(tmp_path):
    source = f'TEXTS = {{"find": "{OLD}"}}\ntool("get_book", text_for(1))\n'
    new = "Finds a book on any shelf."
    assert patched(tmp_path, "s.py", source, book(), book(description=new)) == source.replace(OLD, new)


@pytest.mark.parametrize("name", ["a folder/sérver.py", "server.ts", '..\\"\x1b\n\u202e.py'])
def test_marks_line_ends_and_odd_names_in_a_larger_repository(tmp_path, name):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    source = f'\ufefftool("get_book", "{OLD}",\r\n\f"é\u2028",\n  {{"x": "An ID."}})'
    after = patched(tmp_path / "inner", name, source.encode(), book(x="An ID."), book(description="Finds.", x="A key."))
    assert after == source.replace(OLD, "Finds.").replace("An ID.", "A key.")


@pytest.mark.parametrize("output", [[], ["-o", "fix.patch"]])
def test_the_command_writes_a_patch_that_keeps_line_ends(tmp_path, cli, output):
    source = 'const x = z.number().default(20).describe("How many.");\ntool("get_book", "Finds.", { x, y });\n'
    folder = lay_out(tmp_path / "server", {"s.js": saved(source, windows=True)})
    number = {"type": "integer", "default": 20}
    save(tmp_path / "list.json", tool("get_book", "Finds.", {"x": number | {"description": "How many."}, "y": number}))
    done = cli("fix", "list.json", "--code", "server", "--format", "patch", *output)
    diff = (tmp_path / "fix.patch").read_bytes() if output else done.out.encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff, cwd=folder, check=True)
    assert (folder / "s.js").read_bytes() == saved(source.replace("many.", "many. Default: 20."), windows=True)
    assert done.code == 0 and "s.js:2" in done.err and "/properties/y/description" in done.err


def test_only_the_servers_own_source_counts(tmp_path):
    source = f'tool("get_book", "{OLD}")'
    others = "node_modules/a/i.js vendor/a.go tests/a.py test_a.py src/a.test.ts .venv/a.py env/a.py dist/all.js"
    folder = lay_out(tmp_path / "server", dict.fromkeys([*others.split(), "env/pyvenv.cfg", "bin/run.js"], source))
    lay_out(folder, {"bin/run.js": "require('../dist/all.js')", "vitest.config.ts": "export default {}"})
    assert find_places(Project(folder), [book()])["get_book"][""].file == "dist/all.js"
    lay_out(folder, dict.fromkeys(["src/index.ts", "src/index.js", "lib/index.js"], source))
    assert find_places(Project(folder), [book()])["get_book"][""].file == "src/index.ts"


def test_a_go_package_is_never_build_output(tmp_path):
    lay_out(tmp_path, {"main.go": "package main", "build/t.go": f'package build\nvar t = NewTool("get_book", "{OLD}")'})
    assert find_places(Project(tmp_path), [book()])["get_book"][""] == Place("build/t.go", 2)


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_nothing_is_run_written_or_read_outside(tmp_path):
    lay_out(
        tmp_path, {"outside/s.py": f'tool("get_book", "{OLD}")', "in/run.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}
    )
    (tmp_path / "in/link.py").symlink_to(tmp_path / "outside/s.py")
    (tmp_path / "in/folder").symlink_to(tmp_path / "outside")
    (tmp_path / "in/relative.py").symlink_to("../outside/s.py")
    (tmp_path / "in/loop").symlink_to(".")
    os.mkfifo(tmp_path / "in/pipe.py")
    files = sorted(tmp_path.rglob("*"))
    patch = make_patch(tmp_path / "in", [book()], [book(description="Finds.")])
    assert patch.diff == "" and len(patch.unplaced) == 1 and sorted(tmp_path.rglob("*")) == files


@pytest.mark.slow
@pytest.mark.parametrize(
    "data", [b"def (", b"# caf\xe9", b"# coding: latin-1", b"\0", b"x = " + b"1+" * 50_000 + b"1"], ids=range(5)
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, data):
    patch = make_patch(lay_out(tmp_path, {"bad.py": data}), [book()], [book(description="Finds.")])
    assert "bad.py" in patch.unplaced[0].reason


@pytest.mark.slow
@settings(SEEDED, max_examples=100)
@given(st.lists(st.sampled_from([*AWKWARD, *"()[]:=+.", 'tool("get_book", ', f'"{OLD}"', "f", "join"])).map("".join))
def test_any_source_can_be_searched(tmp_path_factory, source):
    for name in ("s.py", "s.ts", "s.go"):
        patch = applied(
            lay_out(tmp_path_factory.mktemp("code"), {name: source.encode()}), [book()], [book(description="A.")]
        )
        assert len(patch.placed + patch.unplaced) == 1


def test_a_missing_folder(tmp_path):
    with pytest.raises(AuditError, match="is not a folder"):
        find_places(Project(tmp_path / "missing"), [book()])


# Saved lists

SAVED = book(description='Has "name": {[ // and /* in it.', x="An ID.", name_="A name.", tools="Tools.")
OPENAI = {"name": "get_book", "description": OLD, "parameters": SAVED["inputSchema"]}
REPLY = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [SAVED]}}


@pytest.mark.parametrize(
    "text",
    [
        *(json.dumps(value, indent=1) for value in (SAVED, [SAVED], {"tools": [SAVED]}, REPLY, [REPLY])),
        json.dumps([{"type": "function", "function": OPENAI}], indent=1),
        json.dumps([SAVED], indent=1).replace("inputSchema", "input_schema").replace("\n", "\r\n"),
        json.dumps({"prompts": [{"name": "get_book"}], "tools": [SAVED]}, indent=0),
        f"```json\n// it's \"\n# [\n/* {{\n*/ {json.dumps([SAVED], indent=1)[:-1]},]\n```",
        f'HTTP/1.1 200 OK\nAccept: */*\nETag: "[\n\n{json.dumps(REPLY, indent=1)}',
        f"event: endpoint\ndata: /a?b=[\n\n: ping {{\nid: 4\ndata: {json.dumps(REPLY)}\n\ndata: [DONE]\n",
        f"{json.dumps(book('lend'))}\n{json.dumps(SAVED)}\n",
    ],
    ids=range(12),
)
def test_lines_in_each_form_of_list(text):
    read = read_list(documents(text, "list"), "list").tools
    found, rows = lines_in_list(text), text.split("\n")
    assert list(found) == [one["name"] for one in read]
    assert '"An ID."' in rows[found["get_book"][X] - 1] and "{" in rows[found["get_book"][""] - 1]
    assert found["get_book"]["/name"] - found["get_book"][""] in (0, 1)


@settings(SEEDED, max_examples=200)
@given(
    st.lists(st.sampled_from([*'[]{}":,\\\n', '"name"', '"tools"', '"a"', "[" * 500, "/*"]) | st.text()).map("".join)
)
def test_any_text_gives_lines_that_it_has(text):
    most = text.count("\n") + text.count("\r") + 1
    assert all(1 <= line <= most for found in lines_in_list(text).values() for line in found.values())
