"""What the trace of a handler proves, and above all where it stays silent."""

# ruff: noqa: E501
import textwrap

import pytest
from helpers import read_files, tool
from hypothesis import given, settings
from hypothesis import strategies as st
from test_handlers import SAMPLES, TOOLS

PY = """import json, os, shlex, sqlite3, subprocess, sys, tempfile, httpx
from pathlib import Path
@mcp.tool()
async def get_book(isbn, year):
{}
"""
TS = """import axios from "axios"; import * as fs from "node:fs/promises"; import {{ execSync, spawn }} from "child_process";
const say = (text, isError = false) => ({{ content: [{{ type: "text", text }}], ...(isError && {{ isError }}) }});
server.setRequestHandler(CallToolRequestSchema, async (request) => {{
  const args = request.params.arguments;
  if (request.params.name === "get_book") {{
    shelf.open(args.isbn);
{}
  }}
}});
"""
GO = """package main
import ("encoding/json"; "fmt"; "net/http"; "os/exec"; "github.com/mark3labs/mcp-go/mcp")
func main() {{ s.AddTool(mcp.NewTool("get_book"), find) }}
func find(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {{
	isbn := r.GetString("isbn", "")
	shelf.Open(isbn)
{}
}}
"""
FORMS = {"py": PY, "ts": TS, "go": GO}


def handler(language, body):
    """What follows `##` stands at the top level of the file."""
    body, _, helpers = body.partition("##")
    text = FORMS[language].format(textwrap.indent(body, "    ")) + helpers + "\n"
    facts = read_files({f"server.{language}": text}, TOOLS[:1])
    assert not facts["notes"]
    return facts["handlers"]["get_book"]


def shown(language, body, *kinds):
    return [(f["argument"], f["value"]) for f in handler(language, body)["facts"] if f["kind"] in kinds]


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("py", "return find(**locals())"),
        ("py", "q = {'isbn': isbn}\nif year:\n    q['y'] = 1\nreturn find(q)"),
        ("py", "return [b for b in find(isbn) if b.year == year]"),
        ("py", "return sorted(find(isbn), key=lambda b: b.year - year)"),
        ("py", "def near(b):\n    return b.year == year\nreturn find(isbn, {'test': near})"),
        ("py", "class Near:\n    def test(self): return year\nreturn find(isbn, Near())"),
        ("py", "global YEAR\nYEAR = year\nreturn find(isbn)"),
        ("py", "last = None\nwhile more(isbn, last):\n    last = year"),
        ("py", "with open_shelf(year) as shelf:\n    return shelf.find(isbn)"),
        ("py", "try:\n    y = year\n    find(isbn)\n    y = 0\nexcept OSError:\n    undo(y)"),
        ("py", "if STRICT:\n    check(year)\nreturn find(isbn)##STRICT = False"),
        ("py", "if not STATE['on']:\n    return find(isbn)\nreturn find(isbn, year)##STATE = {'on': False}"),
        ("py", "match year:\n    case {'from': first}:\n        return find(isbn, first)"),
        ("py", "return f'{find(isbn):>{year}}'"),
        ("py", "return find(isbn)[year:]"),
        ("py", "yield find(isbn)\nyield year"),
        ("py", "a, *rest = isbn, 1, year\nreturn find(a, rest)"),
        ("py", "y = year or 2000\nreturn find(isbn, y)"),
        ("py", "y = 1 if year is None else 2\nreturn find(isbn, y)"),
        ("py", "q = Q(isbn, year)\nreturn find(q.year)##@dataclass\nclass Q:\n    isbn: str\n    year: int = 0"),
        ("py", "q = Q(year)\nreturn find(isbn, q)##class Q:\n    def __init__(self, y): self.y = y"),
        (
            "py",
            "return shelf().find(isbn, year)##def shelf() -> Base: return make()\nclass Base:\n    def find(self, a, b): return a",
        ),
        (
            "py",
            "return via(open_it(), isbn, year)##def via(s: Base, a, b): return s.find(a, b)\nclass Base:\n    def find(self, a, b): return None\nclass Real(Base): pass",
        ),
        ("py", "return f(isbn, year)##def f(a, b): return f(b, a) if more() else find(a)"),
        (
            "py",
            "return pick(isbn, year)##if NEW:\n    def pick(a, b): return find(a)\nelse:\n    def pick(a, b): return find(a, b)",
        ),
        ("py", "return find(isbn) if log.find(year) else 0"),
        ("py", "return await asyncio.wait_for(find(isbn), timeout=year)##import asyncio"),
        ("py", "return json.dumps(find(isbn), indent=year)"),
        ("py", "return Path(isbn).read_bytes().decode(year)"),
        ("py", "print(year, file=open(isbn, 'a'))"),
        ("py", "logging.getLogger(isbn).setLevel(year)##import logging"),
        ("py", "for shelf in all_shelves():\n    shelf.get(isbn, params=year)"),
        ("ts", "return find(Object.keys(args.year));"),
        ("py", "with year:\n    return find(isbn)"),
        ("ts", "return find({ ...args, page: 1 });"),
        ("ts", "if (more()) { const y = args.year; return find({ test: () => y }); }"),
        (
            "ts",
            "return via(open(), args.year);##const via = (s: Base, y) => s.find(y); class Base { find(y) { return 1; } } class Real extends Base {}",
        ),
        ("ts", "const { isbn, ...rest } = args; return find(rest);"),
        ("ts", "for (const key of Object.keys(args)) url.set(key, args[key]);"),
        ("ts", "for (const key of ['year']) if (key in args) q[key] = 1;"),
        ("ts", "return find(request.params);"),
        ("ts", "return find(JSON.stringify(args));"),
        ("ts", "{ const args = []; run(args); } return find(args.year);"),
        ("ts", "let y; await new Promise((done) => { y = args.year; done(); }); return find(y);"),
        ("ts", "return find({ ...(args.year && { recent: true }) });"),
        ("ts", "args.year || refresh();"),
        ("ts", "return later(); function later() { return find(args.year); }"),
        ("ts", "return f(1, args.year);##function f() { return find(...arguments); }"),
        ("ts", "return f(args);##function f({ year: [first] = [] }) { return find(first); }"),
        ("ts", "let y = 0; switch (kind()) { case 1: y = args.year; case 2: break; default: y = 2; } return find(y);"),
        ("ts", "let y; for (const b of all()) { if (b.ok) { y = args.year; break; } } return find(y);"),
        ("ts", "setYear(args.year);##let year; function setYear(y) { year = y; }"),
        ("ts", "return sql`select ${args.year}`;"),
        ("ts", "return find(args?.['year'] as number);"),
        ("ts", "const { ['year']: y } = args; return find(y);"),
        ("ts", "const q = {}; const body = { q }; q.year = args.year; return find(body);"),
        ("ts", "return new Q(args).run();##class Q { constructor(private a) {} run() { return find(this.a.year); } }"),
        ("ts", "return find(await Promise.resolve(args).then((a) => a.year));"),
        ("ts", "return find(Wanted.parse(args).publishedIn);"),
        ("go", 'y := 0\nfill(&y, r.GetInt("year", 0))\nreturn shelf.Find(y)##func fill(p *int, v int) { *p = v }'),
        ("go", 'return shelf.Find(pick(r.GetInt("year", 0)))##func pick(v int) (y int) { y = v; return }'),
        (
            "go",
            'switch y := r.GetArguments()["year"].(type) {\ncase string:\n\treturn shelf.Find(y)\n}\nreturn nil, nil',
        ),
        ("go", 'y := r.GetInt("year", 0)\ngo func() { years <- y }()\nreturn nil, nil'),
        ("go", 'return shelf.Find(&Query{Year: r.GetInt("year", 0)})'),
        ("go", 'return shelf.Find(add(1, r.GetInt("year", 0)))##func add(a, b int) int { return a + b }'),
        ("go", "for key, value := range r.GetArguments() {\n\tshelf.Set(key)\n\t_ = value\n}\nreturn nil, nil"),
        ("go", 'var s Shelf = open()\nreturn s.Find(r.GetInt("year", 0))##type Shelf interface{ Find(int) }'),
        (
            "go",
            "var in Q\nr.BindArguments(&in)\nreturn in.run()##type Q struct{ Year int }\nfunc (q Q) run() { shelf.Find(q.Year) }",
        ),
    ],
)
def test_an_argument_that_may_have_an_effect_is_not_accused(language, body):
    assert shown(language, body, "unused", "echoed") == []


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("py", "y = int(year or 0)\nlogger.info(f'year {y}')\nreturn find(isbn)"),
        (
            "py",
            "return a(isbn, year=year)##def a(isbn, **more): return b(isbn, **more)\ndef b(isbn, year): return find(isbn)",
        ),
        (
            "ts",
            "if (args.year) span.setAttribute('year', args.year); console.error(JSON.stringify(args)); return find();",
        ),
        ("ts", "const isNew = args.year !== false; return find();"),
        ("ts", "return f({ y: args.year, z: 1 });##const f = ({ y, z }) => find(z);"),
        ("go", 'return f(r.GetInt("year", 0))##func f(year int) { shelf.Find() }'),
    ],
)
def test_an_argument_that_dies_on_the_way(language, body):
    assert shown(language, body, "unused") == [("year", None)]


@pytest.mark.parametrize(
    ("language", "body", "is_fault"),
    [
        ("py", "try:\n    return find(isbn)\nexcept Exception as e:\n    return {'message': str(e)}", True),
        ("py", "return json.dumps({'success': False})", True),
        (
            "py",
            "return f(isbn)##def f(a):\n    if bad(a):\n        return 'Failed to open the shelf'\n    return g(a)",
            True,
        ),
        ("py", "try:\n    return find(isbn)\nexcept KeyError:\n    return 'No book matches.'", False),
        ("py", "try:\n    return find(isbn)\nexcept Busy as e:\n    return find(isbn, wait=e.seconds)", False),
        ("py", "try:\n    parse(isbn)\nexcept ValueError as e:\n    return {'valid': False, 'error': str(e)}", False),
        (
            "py",
            "r = f()\nif 'error' in r:\n    raise ToolError(r['error'])\nreturn r##def f(): return g() or {'error': 'down'}",
            False,
        ),
        (
            "py",
            "r = f()\ncheck(r)\nreturn r##def f(): return g() or {'ok': False}\ndef check(r):\n    if not r['ok']: raise E()",
            False,
        ),
        (
            "py",
            "ok, text = f()\nif not ok:\n    raise E(text)\nreturn text##def f(): return (True, 'a') if g() else (False, 'Error: b')",
            False,
        ),
        ("py", "return f'Error rate: {rate()}'", False),
        ("py", "return {'jobs': [{'error': 'lost'}], 'error': None}", False),
        (
            "py",
            "return CallToolResult(content=['Error: down'], isError=True)##from mcp.types import CallToolResult",
            False,
        ),
        ("ts", "try { return say(await find()); } catch (e) { return say(e.message); }", True),
        ("ts", "return find().then(say).catch((e) => say(String(e)));", True),
        ("ts", "if (!(await find())) return say('Could not reach the shelf');", True),
        ("ts", "try { return say(await find()); } catch (e) { return say(e.message, true); }", False),
        ("ts", "try { return await find(); } catch (e) { return { ...say(e.message), isError: true }; }", False),
        ("ts", "const r = say('Error: down'); r.isError = true; return r;", False),
        (
            "ts",
            "const t = f(); return say(t, t.startsWith('Error'));##const f = () => (g() ? 'Error: down' : 'a');",
            False,
        ),
        (
            "ts",
            "const r = f(); return r.error ? say(r.error, true) : say(JSON.stringify(r));##const f = () => g() || { error: 'down' };",
            False,
        ),
        ("ts", "try { return await find(); } catch (e) { return handleError(e); }", False),
        ("py", "return f()##@as_error\ndef f(): return 'Error: down'", False),
        ("py", "return Outcome(success=False)##class Outcome(BaseModel): pass", True),
        ("py", "return Failed(content='Error: down')##class Failed(CallToolResult):\n    isError: bool = True", False),
        ("ts", "try { return await find(); } catch (e) { return fail(e); }##function fail(e) { throw e; }", False),
        ("ts", "return say(JSON.stringify(all().map((b) => (b.ok ? b : { error: 'lost' }))));", False),
        (
            "go",
            "_, err := shelf.Find()\nif err != nil {\n\treturn mcp.NewToolResultText(err.Error()), nil\n}\nreturn nil, nil",
            True,
        ),
        ("go", 'return &mcp.CallToolResult{Content: []mcp.Content{mcp.TextContent{Text: "Error: down"}}}, nil', True),
        (
            "go",
            'return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{mcp.TextContent{Text: "Error: down"}}}, nil',
            False,
        ),
        (
            "go",
            '_, err := shelf.Find()\nif err != nil {\n\treturn mcp.NewToolResultErrorFromErr("failed to find", err), nil\n}\nreturn nil, nil',
            False,
        ),
        (
            "go",
            "_, err := shelf.Find()\nif err != nil {\n\treturn mcp.NewToolResultText(err.Error()), err\n}\nreturn nil, nil",
            False,
        ),
        (
            "go",
            'res := &mcp.CallToolResult{Content: []mcp.Content{mcp.TextContent{Text: "Error: down"}}}\nres.SetError(e)\nreturn res, nil',
            False,
        ),
    ],
)
def test_failures(language, body, is_fault):
    assert bool(shown(language, body, "failure")) == is_fault


@pytest.mark.parametrize(
    ("language", "body", "expected"),
    [
        ("py", "subprocess.run('find %s' % isbn, shell=True)", [("isbn", "shell")]),
        ("py", "parts = ['find']\nparts.append(isbn)\nos.system(' '.join(parts))", [("isbn", "shell")]),
        ("py", "sqlite3.connect(DB).execute('select * from b where i = {}'.format(isbn))", [("isbn", "SQL")]),
        ("py", "eval(f'books[{isbn}]')", [("isbn", "code")]),
        ("py", "os.system(f'find {shlex.quote(isbn)} {int(year)}')", []),
        ("py", "if not isbn.isdigit():\n    raise E()\nos.system(f'find {isbn}')", []),
        ("py", "check(isbn)\nos.system(f'find {isbn}')##from guards import check", []),
        ("py", "subprocess.run(['find', isbn])", []),
        ("py", "db.execute('select * from b where i = ?', (isbn,))", []),
        ("py", "db.execute(f'select * from b order by {ORDERS[year]}')##ORDERS = {'new': 'year'}", []),
        ("py", "marks = ','.join('?' for _ in isbn)\ndb.execute(f'select * from b where i in ({marks})', isbn)", []),
        ("py", "where = 'and y = ?' if year else ''\ndb.execute(f'select * from b where 1 {where}', [year])", []),
        (
            "ts",
            "if (!args.year) throw new Error('No year'); execSync('find ' + args.year.trim());",
            [("year", "shell")],
        ),
        ("ts", "spawn('sh', ['-c', `find ${args.year}`]);", [("year", "shell")]),
        ("ts", "spawn('find', [args.year]); /a/.exec(`find ${args.year}`);", []),
        ("ts", "execSync(`find '${args.year.replace(/'/g, '')}' ${args.year && '--recent'}`);", []),
        ("ts", "const q = { text: 'find', year: args.year }; execSync(`${q.text} -n ${Number(q.year)}`);", []),
        (
            "ts",
            "db.prepare(query()).all(args.year);##import Database from 'better-sqlite3'; const db = new Database();",
            [],
        ),
        ("ts", "db.query(sql`select * from b where y = ${args.year}`);", []),
        (
            "go",
            'exec.CommandContext(ctx, "bash", "-c", fmt.Sprintf("find %s", r.GetString("year", ""))).Run()',
            [("year", "shell")],
        ),
        ("go", 'db.QueryContext(ctx, "select * from b where y = " + r.GetString("year", ""))', [("year", "SQL")]),
        ("go", 'db.Query("select * from b where y = $1", r.GetString("year", ""))', []),
    ],
)
def test_splices(language, body, expected):
    assert shown(language, body, "splice", "run") == expected


REQUEST = "##async function send(path, { method = 'GET', body } = {}) { return fetch(path, { method, body }); }"


@pytest.mark.parametrize(
    ("language", "body", "ways", "is_followed"),
    [
        ("py", "return json.loads(Path('books.json').read_text())[isbn.strip()]", [], True),
        ("py", "async with httpx.AsyncClient() as c:\n    return (await c.get(f'/b/{isbn}')).json()", [], True),
        ("py", "with open(isbn, 'w') as f:\n    f.write(year)", ["overwrite"], False),
        ("py", "CLIENT.delete(f'/b/{isbn}')##CLIENT = httpx.Client()", ["DELETE"], True),
        ("py", "db.execute('DELETE FROM books WHERE i = ?', (isbn,))", ["drop"], True),
        ("py", "httpx.post('/search', json=isbn)", [], False),
        ("py", "(Path(tempfile.mkdtemp()) / isbn).write_text(year)", [], False),
        ("py", "remember(isbn)##def remember(a): CACHE_FILE.write_text(a)", [], False),
        (
            "py",
            "send('GET', isbn)##def send(m, a): return httpx.delete(a) if m == 'DELETE' else httpx.get(a)",
            [],
            False,
        ),
        ("py", "HELD.append(isbn)##HELD = []", [], False),
        ("py", "BOOKS[isbn]['year'] = year##BOOKS = {}", [], False),
        ("py", "queue.get(isbn)", [], False),
        ("py", "os.replace(isbn, year)", [], False),
        ("ts", "await send('/b/1');" + REQUEST, [], False),
        ("ts", "await send('/b/1', { method: 'PUT' });" + REQUEST, ["PUT"], False),
        ("ts", "await fs.writeFile('report.txt', args.year);", ["overwrite"], False),
        ("ts", "seen.delete(args.year); (await axios.get('/b')).data.delete(1);##const seen = new Set();", [], False),
        ("go", 'http.NewRequestWithContext(ctx, http.MethodDelete, "/b/1", nil)', ["DELETE"], False),
    ],
)
def test_effects(language, body, ways, is_followed):
    assert ([way for _, way in shown(language, body, "write")], handler(language, body)["followed"]) == (
        ways,
        is_followed,
    )


@pytest.mark.parametrize(
    ("language", "body", "kind", "expected"),
    [
        ("py", "if year > 60:\n    year = 60\nreturn find(year)", "cap", [("year", 60)]),
        ("py", "return find(max(1, min(int(year), MOST)))##MOST = 60", "cap", [("year", 60)]),
        ("py", "if year > 60:\n    raise E()\nreturn find(year)", "cap", []),
        ("py", "while len(got) < year:\n    got += find(min(year, 60))", "cap", []),
        ("py", "n = min(year, 60)\nreturn {'books': find(n), 'limit': n}", "cap", []),
        ("py", "return find(isbn).text[:500]", "cut", [("", 500)]),
        ("py", "return {'text': find(isbn).text[:500], 'truncated': True}", "cut", []),
        ("py", "logger.info(find(isbn).text[:500])\nreturn find(isbn).sha[:7]", "cut", []),
        ("py", "return f'Error: {find(isbn).text[:500]}'", "cut", []),
        (
            "ts",
            "const out = []; all().forEach((b) => out.push(b.text.substring(0, 200))); return say(out.join());",
            "cut",
            [("", 200)],
        ),
        ("ts", "const { year = 1990 } = args; return find(year);", "fallback", [("year", 1990)]),
        ("ts", "let y = args.year; if (!y) y = 1990; return find(y || 2000);", "fallback", []),
        ("ts", "find(args.year); return say(`Year: ${args.year || 'any'}`);", "fallback", []),
        ("go", 'return shelf.Find(r.GetInt("year", 1990))', "fallback", [("year", 1990)]),
        ("ts", "return find(args.yaer);", "hidden", [("yaer", None)]),
        ("go", "return shelf.Find(r.Params.Arguments.Year)", "hidden", []),
        ("ts", "return find(args.year ?? args.published);", "hidden", []),
        ("ts", "if (args.hasOwnProperty('year')) console.error(args.trace);", "hidden", []),
        (
            "ts",
            "if (!args.year && !args.isbn) throw new Error('Give one');",
            "refusal",
            [("isbn", None), ("year", None)],
        ),
        ("ts", "if (args.year !== undefined) throw new Error('Too new');", "refusal", []),
        (
            "py",
            "if not (ROOT / isbn).resolve().is_relative_to(ROOT):\n    raise E()##ROOT = Path('b')",
            "confined",
            [("isbn", None)],
        ),
        ("py", "return open(os.path.expanduser(isbn)).read()", "path", [("isbn", "reads")]),
        ("py", "return open(os.path.basename(isbn)).read()", "path", []),
        ("py", "if DEBUG_ON():\n    print(isbn)\nprint(year, file=sys.stderr)", "print", []),
        ("ts", "console.log(args.year);##console.log = console.error;", "print", []),
        ("go", "fmt.Println(isbn)", "print", [("", None)]),
        (
            "go",
            "data, _ := json.Marshal(shelf.Find())\nreturn mcp.NewToolResultText(string(data)), nil",
            "json",
            [("", None)],
        ),
        ("ts", "const b = find(); return { ...say(JSON.stringify(b)), structuredContent: b };", "json", []),
    ],
)
def test_other_facts(language, body, kind, expected):
    assert shown(language, body, kind) == expected


def test_a_stored_line_holds_no_secret():
    key = "k9" * 20
    body = f"return 'Error: ' + find(isbn, api_key='hunter22', other='{key}', token=token_of(year))"
    line = next(fact["line"] for fact in handler("py", body)["facts"])
    assert line == body.replace("hunter22", "•••").replace(key, "•••")


def test_a_trace_that_takes_long_goes_less_deep_and_accuses_no_argument():
    helpers = "".join(f"def f{n}(a): return [f{n + 1}(a), f{n + 1}(a), f{n + 1}(a), f{n + 1}(a)]\n" for n in range(10))
    found = handler("py", f"return f0(isbn), f0(year)##{helpers}def f10(a): return 1")
    assert found == {"place": "server.py:4", "followed": False, "facts": []}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(SAMPLES)), st.integers(0, 900), st.integers(0, 30), st.text("(){}[],.:=*\"'\n x", max_size=3)
)
def test_damaged_code_raises_nothing(name, start, length, put):
    file, text = SAMPLES[name]
    facts = read_files({file: text[:start] + put + text[start + length :]}, [*TOOLS, tool("other")])
    assert facts["handlers"].keys() <= {"get_book", "lend"}
