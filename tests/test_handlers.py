"""The ordinary ways to write a server. In each, `get_book` is handled at the line with HERE, and ignores `year`."""

# ruff: noqa: E501
import pytest
from helpers import read_files, tool

TEXT = {"type": "string"}
TOOLS = [tool("get_book", parameters={"isbn": TEXT, "year": TEXT}), tool("lend", parameters={"isbn": TEXT})]

PYTHON = {
    "decorators": """
from mcp.server.fastmcp import FastMCP, Context
mcp = FastMCP("library")

@mcp.prompt(name="get_book")
def decoy(isbn, year): return year

@mcp.tool()
async def get_book(ctx: Context, isbn: str, year: str = "") -> str:  # HERE
    await ctx.info(f"Looking for {year}")
    return await ctx.request_context.lifespan_context.shelf.find(isbn)

@mcp.tool
def lend(isbn): return desk.lend(isbn)
""",
    "a name from an enum, under a wrapper": """
import functools
class Names(str, Enum):
    GET = "get_book"

def guarded(function):
    @functools.wraps(function)
    async def wrapper(*args, **kwargs):
        logger.debug("called with %s", kwargs)
        return await function(*args, **kwargs)
    return wrapper

def register(server):
    @server.tool(name=Names.GET.value)
    @guarded
    async def fetch(isbn, year):  # HERE
        return shelf.find(isbn)

    @server.tool("lend")
    @guarded
    async def give(isbn): return desk.lend(isbn)
""",
    "methods that are added": """
class Tools:
    def __init__(self, mcp, shelf):
        self.shelf = shelf
        mcp.tool(name="get_book")(self.find)
        mcp.add_tool(self.lend)

    def find(self, isbn, year):  # HERE
        return self.shelf.find(isbn)

    def lend(self, isbn): return self.shelf.lend(isbn)
""",
    "functions in a list": """
def get_book(isbn, year):  # HERE
    return shelf.find(isbn)
def lend(isbn): return desk.lend(isbn)
for function in (get_book, lend):
    mcp.add_tool(function)
""",
    "a decorator of its own": """
def library_tool(name=None):
    def decorate(function):
        return mcp.tool(name=name)(function)
    return decorate

@library_tool()
def get_book(isbn, year):  # HERE
    return shelf.find(isbn)
@library_tool("lend")
def give(isbn): return desk.lend(isbn)
""",
    "match, with models": """
class Names(str, Enum):
    GET = "get_book"
    LEND = "lend"
class Wanted(BaseModel):
    isbn: str
    year: str = ""

@server.call_tool()
async def call(name, arguments):
    match name:
        case Names.LEND.value | "borrow":
            return [desk.lend(arguments["isbn"])]
        case Names.GET:  # HERE
            wanted = Wanted(**arguments)
            return [shelf.find(wanted.isbn)]
        case _:
            raise ValueError(f"No tool {name} for {arguments}")
""",
    "a long elif": """
@server.call_tool()
async def call(name, arguments):
    if not arguments:
        arguments = {}
    if name == "a":
        return a(arguments)
    elif name in ("b", "c"):
        return b(arguments)
    elif name == "lend":
        return desk.lend(arguments.get("isbn"))
    elif name == "get_book":  # HERE
        return shelf.find(arguments.get("isbn"))
    else:
        return other(arguments)
""",
    "a table, in version 2": """
async def find(isbn, year=None):  # HERE
    return shelf.find(isbn)
async def give(isbn): return desk.lend(isbn)
HANDLERS = {"get_book": find, "lend": give}

async def call(ctx, params):
    handler = HANDLERS.get(params.name)
    if handler is None:
        raise ValueError("No such tool")
    return await handler(**(params.arguments or {}))
server = Server("library", on_call_tool=call)
""",
    "a method by its name": """
class Library:
    def start(self):
        @self.server.call_tool()
        async def call(name, arguments):
            return await getattr(self, f"_handle_{name}")(arguments)

    async def _handle_get_book(self, args):  # HERE
        return shelf.find(args["isbn"])
    async def _handle_lend(self, args): return desk.lend(args["isbn"])
""",
    "a registry of its own": """
def library_tool(group):
    def decorate(function):
        REGISTRY.append(function)
        return function
    return decorate
class Tools:
    @library_tool("books")
    def get_book(self, isbn, year):  # HERE
        return self.shelf.find(isbn)
    @library_tool("desk")
    def lend(self, isbn): return desk.lend(isbn)
""",
    "a class a tool": """
class ToolHandler:
    def __init__(self, name): self.name = name
    def run_tool(self, args): raise NotImplementedError()

class Get(ToolHandler):
    def __init__(self): super().__init__("get_book")
    def run_tool(self, args):  # HERE
        return shelf.find(args["isbn"])

class Lend(ToolHandler):
    name = "lend"
    def run_tool(self, args): return desk.lend(args["isbn"])

handlers = {}
def handler_of(name):
    if name not in handlers:
        return None
    return handlers[name]

@app.call_tool()
async def call(name, arguments):
    if not isinstance(arguments, dict):
        raise RuntimeError("Not a dictionary")
    handler = handler_of(name)
    if not handler:
        raise ValueError(name)
    return handler.run_tool(arguments)
""",
}

TYPESCRIPT = {
    "tool and registerTool": """
server.prompt("get_book", { year }, ({ year }) => year);
program.command("get_book").action((options) => run(options));
server.registerTool(
  "get_book",
  { description: "Finds a book.", inputSchema: { isbn, year } },
  async ({ isbn, year }: Wanted, extra) => shelf.find(isbn),  // HERE
);
server.tool("lend", "Lends.", { isbn }, { readOnlyHint: false }, async (args) => desk.lend(args.isbn));
""",
    "a helper and a wrapper": """
const NAMES = { get: "get_book" } as const;
const guarded = (handler) => async (...given) => { try { return await handler(...given); } catch (e) { throw e; } };
function add(server, name, schema, handler) { server.tool(name, schema, guarded(handler)); }
async function find(args: Wanted) { return shelf.find(args.isbn); }  // HERE
add(server, NAMES.get, {}, find);
add(server, "lend", {}, (args) => desk.lend(args.isbn));
""",
    "definitions in a loop": """
const defineTool = (tool) => tool;
const get = defineTool({
  schema: { name: "get_book", description: "Finds a book." },
  handle: async (context, params) => context.shelf.find(params.isbn),  // HERE
});
const lend = { schema: { name: "lend" }, async handle(context, params) { return desk.lend(params.isbn); } };
for (const tool of [get, lend]) server.tool(tool.schema.name, {}, (args) => tool.handle(context, args));
""",
    "definitions that are searched": """
const tools = [
  { name: "get_book", description: "Finds.", handler: (args) => shelf.find(args.isbn) },  // HERE
  { name: "lend", description: "Lends.", handler: (args) => desk.lend(args.isbn) },
];
server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
  const tool = tools.find((one) => one.name === params.name);
  if (!tool) throw new Error("No such tool");
  return tool.handler(params.arguments);
});
""",
    "definitions by key, through a helper from another package": """
export const bookTools = () => ({
  get_book: tool({ description: "Finds.", execute: async ({ isbn }) => shelf.find(isbn) }),  // HERE
  lend: tool({ description: "Lends.", execute: async ({ isbn }) => desk.lend(isbn) }),
});
""",
    "another framework": """
server.addTool({ name: "get_book", parameters, execute: async (args, { log }) => shelf.find(args.isbn) });  // HERE
server.addTool({ name: "lend", parameters, execute: async (args) => desk.lend(args.isbn) });
""",
    "a class that registers itself": """
abstract class ToolBase {
  protected abstract execute(args): Promise<Result>;
  register(server) {
    const callback = async (...given) => this.execute(...given);
    server.tool(this.name, this.description, callback);
  }
}
export class Get extends ToolBase {
  public name = "get_book";
  protected async execute({ isbn }) { return this.shelf.find(isbn); }  // HERE
}
export class Lend extends ToolBase {
  get name() { return "lend"; }
  protected async execute({ isbn }) { return desk.lend(isbn); }
}
""",
    "methods under a decorator": """
import { Tool, Prompt } from "@rekog/mcp-nest";
@Injectable()
export class Library {
  @Prompt({ name: "get_book" })
  ask({ year }) { return year; }

  @Tool({ name: "get_book", description: "Finds a book.", parameters: z.object({ isbn, year }) })
  // Staff only.
  @UseGuards(Staff)
  async find({ isbn }: Wanted, context: Context) { return this.shelf.find(isbn); }  // HERE

  @Tool({ description: "Lends." })
  lend(args) { return desk.lend(args.isbn); }
}
""",
    "a table of handlers and schemas": """
const find = async (args) => shelf.find(args.isbn);  // HERE
const handlers = { get_book: find, lend: (args) => desk.lend(args.isbn) };
Object.keys(handlers).forEach((name) => server.tool(name, {}, handlers[name]));
""",
    "a map": """
const handlers = new Map();
handlers.set("get_book", async (args) => shelf.find(args.isbn));  // HERE
handlers.set("lend", async (args) => desk.lend(args.isbn));
server.setRequestHandler("tools/call", (request) => handlers.get(request.params.name)(request.params.arguments));
""",
    "groups of tools": """
function scopeOf(name) { switch (name) { case "get_book": return "read"; default: return "write"; } }
async function books(name, args) {
  switch (name) {
    case "get_book": {  // HERE
      const parsed = Wanted.safeParse(args);
      if (!parsed.success) throw new Error(`Bad arguments: ${parsed.error}`);
      return shelf.find(parsed.data.isbn);
    }
    case "lend": return desk.lend(args.isbn);
  }
}
class Library {
  constructor() { this.server.setRequestHandler(CallToolRequestSchema, this.call.bind(this)); }
  async call(request) {
    const { name, arguments: args = {} } = request.params;
    allow(scopeOf(name));
    if (["get_book", "lend"].includes(name)) return books(name, args);
    return other(name, args);
  }
}
""",
    "a dispatcher that is handed in": """
function check(name, args) { if (name === "get_book") { note(usage(), clock()); } }
export class Router {
  async route(toolName, args, client) {
    switch (toolName) {
      case "lend": return client.lend(args.isbn);
      case "get_book":  // HERE
        return client.find(args.isbn);
    }
  }
}
export const serve = (router) => server.setRequestHandler(CallToolRequestSchema, (r) => router.route(r.params.name, r.params.arguments));
""",
    "a bundle with the SDK in it": """
var McpServer = class { tool(name, ...rest) { this._registeredTools[name] = { callback: rest.pop() }; } };
var server = new McpServer({ name: "library" });
server.tool("get_book", {}, async ({ isbn }) => shelf.find(isbn));  // HERE
server.tool("lend", {}, async ({ isbn }) => desk.lend(isbn));
""",
    "an old build": """
"use strict";
const types_js_1 = require("@modelcontextprotocol/sdk/types.js");
var Names;
(function (Names) { Names["GET"] = "get_book"; Names["LEND"] = "lend"; })(Names || (exports.Names = Names = {}));
exports.find = void 0;
const find = (args) => shelf.find(args === null || args === void 0 ? void 0 : args.isbn);
exports.find = find;
server.setRequestHandler(types_js_1.CallToolRequestSchema, (request) => __awaiter(void 0, void 0, void 0, function* () {
    var _a;
    const args = (_a = request.params.arguments) !== null && _a !== void 0 ? _a : {};
    switch (request.params.name) {
        case Names.LEND:
            return yield desk.lend(args.isbn);
        case Names.GET:  // HERE
            return yield (0, exports.find)(args);
    }
}));
""",
}

GO_HEAD = 'package main\nimport ("context"; "github.com/mark3labs/mcp-go/mcp"; "github.com/mark3labs/mcp-go/server")\n'
GO = {
    "mcp-go": """
func main() {
	tool := mcp.NewTool("lend", mcp.WithString("isbn"))
	s.AddTool(tool, func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return desk.Lend(r.Params.Arguments["isbn"].(string))
	})
	tool = mcp.NewTool("get_book", mcp.WithString("isbn"))
	h := &Handlers{}
	s.AddTool(tool, h.find)
}
type Handlers struct{ shelf *Shelf }
func (h *Handlers) find(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) { // HERE
	isbn, err := request.RequireString("isbn")
	if err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	return h.shelf.Find(ctx, isbn)
}
""",
    "a tool and its handler, returned": """
func Param[T any](r mcp.CallToolRequest, key string) (T, error) {
	var zero T
	if _, ok := r.GetArguments()[key]; !ok {
		return zero, errors.New(key)
	}
	return r.GetArguments()[key].(T), nil
}
func GetBook(client Client) (mcp.Tool, server.ToolHandlerFunc) {
	return mcp.NewTool("get_book", mcp.WithDescription("Finds.")),
		func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) { // HERE
			isbn, _ := Param[string](request, "isbn")
			return client.Find(isbn)
		}
}
func Lend() server.ServerTool {
	return server.ServerTool{Tool: mcp.NewTool("lend"), Handler: func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return desk.Lend(mcp.ParseString(r, "isbn", ""))
	}}
}
""",
    "typed handlers": """
const getBook = "get_book"
type Wanted struct {
	Number string `json:"isbn"`
	Year   string `json:"year,omitempty"`
}
func bookTool() mcp.Tool { return mcp.NewTool(getBook) }
func find(ctx context.Context, r mcp.CallToolRequest, in Wanted) (*mcp.CallToolResult, error) { // HERE
	return shelf.Find(in.Number)
}
func lend(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var in Wanted
	if err := r.BindArguments(&in); err != nil {
		return nil, err
	}
	return desk.Lend(in.Number)
}
func Register(s *server.MCPServer) {
	s.AddTool(bookTool(), mcp.NewTypedToolHandler(find))
	s.AddTool(mcp.NewTool("lend"), lend)
}
""",
    "the official SDK": """
type Library struct{}
func (l *Library) Register() {
	s := mcp.NewServer(&mcp.Implementation{Name: "library"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "get_book"}, l.find(3))
	mcp.AddTool[Wanted, any](s, &mcp.Tool{Name: "lend"}, func(ctx context.Context, _ *mcp.CallToolRequest, in Wanted) (*mcp.CallToolResult, any, error) {
		return desk.Lend(in.ISBN)
	})
}
func (l *Library) find(tries int) mcp.ToolHandlerFor[Wanted, any] {
	return func(ctx context.Context, req *mcp.CallToolRequest, in *Wanted) (*mcp.CallToolResult, any, error) { // HERE
		return shelf.Find(in.ISBN)
	}
}
""",
    "a type a tool": """
type Get struct{}
func (Get) Definition() mcp.Tool { return mcp.NewTool("get_book") }
func (g *Get) Handle(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) { // HERE
	args, ok := r.Params.Arguments.(map[string]any)
	if !ok {
		return nil, errors.New("no arguments")
	}
	return shelf.Find(args["isbn"])
}
const lendName = "lend"
var handlers = map[string]server.ToolHandlerFunc{
	lendName: func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) { return desk.Lend(r) },
}
func Register(tools []Tool) {
	for _, tool := range tools {
		s.AddTool(tool.Definition(), tool.Handle)
	}
}
""",
    "a helper from another package": """
func find(ctx context.Context, args Wanted) (*Book, error) { return shelf.Find(args.ISBN) } // HERE
func lend(ctx context.Context, args Wanted) (*Book, error) { return desk.Lend(args.ISBN) }
var GetBook = kit.MustTool("get_book", "Finds.", find, mcp.WithTitleAnnotation("Find"))
var Lend = kit.MustTool("lend", "Lends.", lend)
""",
}
SAMPLES = {
    f"{file}: {name}": (file, head + text)
    for file, head, samples in (("server.py", "", PYTHON), ("server.ts", "", TYPESCRIPT), ("main.go", GO_HEAD, GO))
    for name, text in samples.items()
}


def unused(handler):
    return [fact["argument"] for fact in handler["facts"] if fact["kind"] == "unused"]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_handler_is_found_and_traced(name):
    file, text = SAMPLES[name]
    facts = read_files({file: text}, TOOLS)
    handlers, line = facts["handlers"], text[: text.index("HERE")].count("\n") + 1
    assert (handlers["get_book"]["place"], facts["unlisted"], facts["notes"]) == (f"{file}:{line}", {}, [])
    assert (unused(handlers["get_book"]), unused(handlers["lend"])) == (["year"], [])


def test_a_mounted_server_has_a_prefix():
    files = {
        f"{name}.py": f"@{name}_mcp.tool()\ndef search(isbn): return {name}.find(isbn)\n" for name in ("books", "films")
    }
    facts = read_files(files, [tool("books_search"), tool("films_search")])
    assert [handler["place"] for handler in facts["handlers"].values()] == ["books.py:2", "films.py:2"]
    assert not facts["unlisted"]


def test_names_are_resolved_by_import():
    files = {
        "server.py": "from shop import books\n@mcp.tool()\ndef get_book(isbn, year): return books.find(isbn, year)",
        "shop/books.py": "def find(isbn, year): return shelf.find(isbn, year)",
        "shop/films.py": "def find(isbn, year): return shelf.find(isbn)",
    }
    assert unused(read_files(files, TOOLS)["handlers"]["get_book"]) == []


def test_a_dispatcher_with_no_branch_for_a_tool_is_not_its_handler():
    facts = read_files({"server.py": PYTHON["a long elif"]}, [*TOOLS, tool("burn")])
    assert list(facts["handlers"]) == ["get_book", "lend"]
    assert facts["notes"] == ["The code does not name `burn`, so it may not be the version that the server runs."]


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"main.rs": "fn main() {}"}, "holds no Python"),
        ({"server.js": 'server.tool("get_book",{},a=>f(a.isbn));' * 200}, "minified"),
        ({"server.py": "@mcp.tool()\ndef get_book(isbn, year):\n    return f(isbn, ) ) year"}, "do not parse"),
    ],
)
def test_code_that_cannot_be_read_gives_a_note_and_no_fact(files, note):
    facts = read_files(files, TOOLS[:1])
    assert note in facts["notes"][0]
    assert [fact for handler in facts["handlers"].values() for fact in handler["facts"]] == []


def test_a_server_with_one_tool_needs_no_branch():
    text = """const TOOL = { name: "get_book", inputSchema };
    server.setRequestHandler(CallToolRequestSchema, async (request) => {
      if (request.params.name !== TOOL.name) throw new Error("No such tool");
      return shelf.find(request.params.arguments.isbn);
    });"""
    assert unused(read_files({"server.js": text}, TOOLS[:1])["handlers"]["get_book"]) == ["year"]


def test_arguments_that_arrive_in_an_unknown_way_are_not_accused():
    text = 'server.addTool({ name: "lend", execute: (context, args) => desk.lend(args.isbn) });'
    assert unused(read_files({"server.js": text}, TOOLS[1:])["handlers"]["lend"]) == []
