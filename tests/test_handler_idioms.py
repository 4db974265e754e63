"""Less usual ways to name a tool, take its arguments and tell of a failure."""

# ruff: noqa: E501
import pytest
from helpers import read_files, tool
from test_handler_facts import shown
from test_handlers import TOOLS

DECODE = "b, _ := json.Marshal(m); json.Unmarshal(b, out)"
GO_ERROR = "if err := shelf.Find(isbn); err != nil {{ {} }}\nreturn nil, nil"
FLAGGED = "let text, failed = false;\ntry { text = find(); } catch (e) { text = `Error: ${e}`; failed = true; }\n"
SOFT = "##def soft():\n    try:\n        return find()\n    except OSError as e:\n        return {'error': str(e)}"


@pytest.mark.parametrize(
    ("language", "body", "is_unused"),
    [
        (
            "go",
            f"var a Book\ndecode(r.GetArguments(), &a)\nshelf.Find(a.Year)##func decode(m any, out any) {{ {DECODE} }}",
            False,
        ),
        (
            "go",
            "var a Book\nb, err := json.Marshal(r.GetArguments())\nif err != nil { return nil, err }\njson.Unmarshal(b, &a)\nshelf.Find(a.ISBN)",
            True,
        ),
        ("go", 'year := r.GetString("year", "")\n_ = year', True),
        ("go", '_ = shelf.Find(r.GetString("year", ""))', False),
        ("go", 'logger.Debug("called", zap.Any("params", r.Params))##import "go.uber.org/zap"', True),
        ("ts", 'if (typeof args !== "object") throw new Error("no");', True),
        ("ts", "return new Promise((resolve) => resolve(args.year));", False),
    ],
)
def test_an_argument_is_unused_only_if_it_has_no_effect(language, body, is_unused):
    assert shown(language, body, "unused") == ([("year", None)] if is_unused else [])


@pytest.mark.parametrize(
    ("language", "body", "is_unmarked"),
    [
        (
            "go",
            GO_ERROR.format("res := mcp.NewToolResultText(err.Error()); res.IsError = true; return res, nil"),
            False,
        ),
        (
            "go",
            GO_ERROR.format("return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(err.Error())}}, nil"),
            True,
        ),
        ("go", GO_ERROR.format('return mcp.NewToolResultStructured(map[string]any{"error": err}, "no"), nil'), True),
        ("go", "if e := shelf.Find(isbn); e != nil { return mcp.NewToolResultText(e.Error()), nil }", True),
        ("go", 'if isbn == "" { return mcp.NewToolResultText("isbn is required"), nil }', True),
        ("ts", "return new Promise((done) => find((e) => done(say(`Error: ${e}`))));", True),
        ("ts", "return new Promise((done) => find((e) => done(say(`Error: ${e}`, true))));", False),
        ("ts", "return say(JSON.stringify({ error: find().message }));", True),
        ("ts", "return say(JSON.stringify({ book: find().book, error: find().message }));", False),
        ("ts", f"{FLAGGED}if (failed) return say(text, true);\nreturn say(text);", False),
        ("ts", f"{FLAGGED}return say(text);", True),
        (
            "py",
            "ok, text = True, find()\nif not text:\n    ok, text = False, 'Error: the catalogue is down'\nif not ok:\n    raise ValueError(text)\nreturn text",
            False,
        ),
        ("py", f"r = soft()\nif 'error' in r:\n    return r\nreturn r['book']{SOFT}", True),
        ("py", f"r = soft()\nif r.get('error'):\n    raise ValueError(r)\nreturn r{SOFT}", False),
        ("py", f"r = soft()\nif 'error' not in r:\n    return r\nraise ValueError(r){SOFT}", False),
    ],
)
def test_a_failure_is_told_only_if_nothing_marks_it(language, body, is_unmarked):
    assert bool(shown(language, body, "failure")) == is_unmarked


FIND = "def get_book(isbn, year):  # HERE\n    return find(isbn)\n"
SERVERS = {
    "a loop over functions from a file that never says tool": {
        "server.py": "import desk\nfor each in [desk.get_book, desk.lend]:\n    mcp.tool()(each)",
        "desk.py": f"{FIND}def lend(isbn):\n    return give(isbn)",
    },
    "a decorator that no other tool has": {
        "server.py": f"def timed(f):\n    def run(**named):\n        return f(**named)\n    return run\n@mcp.tool()\n@timed\n{FIND}"
    },
    "an instance that is put in a map": {
        "server.ts": 'class Get {\n  handle(args) { return find(args.isbn); } // HERE\n}\ntools.set("get_book", new Get());'
    },
    "a bound registration": {
        "server.ts": 'const add = server.tool.bind(server);\nadd("get_book", {}, (a) => find(a.isbn)); // HERE'
    },
    "a constructor with three results": {
        "main.go": """package main
func GetBook() (mcp.Tool, Handler, []string) {
	return mcp.NewTool("get_book"),
		func(ctx context.Context, a Book) (any, error) { return find(a.ISBN) }, scopes // HERE
}
"""
    },
}


@pytest.mark.parametrize("files", SERVERS.values(), ids=SERVERS)
def test_the_handler_is_found(files):
    lines = ((f"{name}:{n}", line) for name, text in files.items() for n, line in enumerate(text.split("\n"), 1))
    handler = read_files(files, TOOLS)["handlers"]["get_book"]
    assert [handler["place"]] == [place for place, line in lines if "HERE" in line]
    assert [fact["argument"] for fact in handler["facts"] if fact["kind"] == "unused"] == ["year"]


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("get_book", "s.ts", 'createTool({ id: "get_book", inputSchema, execute: ({ isbn }) => find(isbn) });'),
        ("get_book", "s.ts", 'server.tool(prefix() + "book", "Finds a book.", {}, (a) => find(a.isbn));'),
        ("books:get", "s.ts", 'server.tool("books:get", {}, (a) => find(a.isbn));'),
        ("Get Book", "s.py", '@mcp.tool(name="Get Book")\ndef get(isbn, year): return find(isbn)'),
    ],
)
def test_the_handler_of_an_unusual_name_is_found_at_its_definition(name, file, text):
    facts = read_files({file: text}, [TOOLS[0] | {"name": name, "description": "Finds a book."}])
    assert [fact["argument"] for fact in facts["handlers"][name]["facts"]] == ["year"] and not facts["unlisted"]


def test_a_method_that_its_decorator_names_is_not_the_tool_of_its_own_name():
    text = """class Library {
      @Tool({ name: "count" }) get_book(args) { return count(args.isbn, args.year); }
      @Tool({ name: "get_book" }) find(args) { return find(args.isbn); }
    }"""
    assert read_files({"s.ts": text}, TOOLS[:1])["handlers"]["get_book"]["place"] == "s.ts:3"


def test_a_helper_may_put_a_prefix_of_several_words_before_each_name():
    text = 'const add = (name, run) => server.tool("city_library_" + name, {}, run);\nadd("find", () => 1);\nadd("lend", () => 2);'
    handlers = read_files({"server.js": text}, [tool("city_library_find"), tool("city_library_lend")])["handlers"]
    assert [handler["place"] for handler in handlers.values()] == ["server.js:2", "server.js:3"]


@pytest.mark.parametrize(("name", "unused"), [("git_log", ["year"]), ("log_visit", [])])
def test_only_a_tool_that_may_write_a_log_is_excused(name, unused):
    text = f"@mcp.tool()\ndef {name}(isbn, year):\n    logger.info(year)\n    return find(isbn)"
    handler = read_files({"server.py": text}, [{**TOOLS[0], "name": name}])["handlers"][name]
    assert [fact["argument"] for fact in handler["facts"] if fact["kind"] == "unused"] == unused


def test_a_list_that_is_made_and_cut_in_one_line_is_a_silent_limit():
    assert shown("py", "return list(SHELF)[:10]##SHELF = {}", "cut") == [("", 10)]
