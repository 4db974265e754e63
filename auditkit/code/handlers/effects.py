"""What a call does outside the program: prints, files, requests, other programs and databases."""

from auditkit.code.handlers.trace import Trace
from auditkit.code.handlers.values import HOLE, NOTHING, SCRATCH, Call, Mark, Value, holding
from auditkit.code.handlers.words import says, sort_of
from auditkit.code.syntax import Syntax
from auditkit.model.handler import WRITES


def note_print(trace: Trace, at: Syntax) -> None:
    conditions = (one.word("condition") for site in (*trace.calls, at) for one in site.outwards("if"))
    if not any(says("print_guard", condition) for condition in conditions):
        trace.note(Mark("print", at))


def note_effects(trace: Trace, sort: str, call: Call) -> bool:
    """Note what it does outside the program. The answer is whether that is all that it does."""
    path, first = call.callee.path, call.nth(0)
    if sort == "http":
        return _request(trace, call)
    if sort in ("shell", "code"):
        _interpreted(trace, sort, first, call)
    elif sort == "program":
        _program(trace, call)
    elif sort in (*WRITES, "reads_file") or (sort == "opens" and call.at.language == "python"):
        target = call.owner if path.startswith((".", "pathlib")) else first
        mode = (call.named.get("mode") or call.nth(1)).constant or "r"
        way = {"w": "overwrite", "r": ""}.get(str(mode)[0]) if sort == "opens" else sort
        for name in sorted(target.verbatim):
            if not trace.is_checked(name) and target.words.strip(HOLE) == "":
                trace.note(Mark("path", call.at, name, "writes" if way in WRITES else "reads"))
        return _wrote(trace, way, target, call) if way in WRITES else way is not None and "+" not in str(mode)
    elif says("sql_call", path):
        return _statement(trace, call)
    return sort in ("harmless", "parses", "least", "most", "cuts", "tests_text", "keeps_text", "same")


def _wrote(trace: Trace, way: str, target: Value, call: Call) -> bool:
    callers = (site.word("callee") for site in trace.calls[1:])
    about = " ".join([*callers, target.words[:200], (call.at.part("arguments") or call.at).text.partition(",")[0]])
    is_own_file = way == "remove" and not target.marks("argument")
    if is_own_file or SCRATCH in target.sources or says("housekeeping", about):
        return False
    trace.note(Mark("write", call.at, value=way))
    return True


def _request(trace: Trace, call: Call) -> bool:
    verb = (says("http", call.callee.path) or {"verb": ""})["verb"] or ""
    if says("http_client", call.callee.path):
        return True
    if verb.upper() not in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"):
        stated = call.option("method")
        if stated is NOTHING and verb.startswith(("request", "NewRequest")):
            stated = call.nth(1 if verb.endswith("Context") else 0)
        is_open = any(value.kind != "object" or value.parts for value in call.given[1:])
        verb = stated.path.partition("http.Method")[2] or stated.words
        verb = "GET" if stated.kind == "constant" and not stated.constant and not is_open else verb
    if verb.upper() in WRITES:
        address = next((value for value in call.given if "/" in value.words), NOTHING)
        return _wrote(trace, verb.upper(), address, call)
    trace.note(Mark("request", call.at))
    return verb.upper() in ("GET", "HEAD")


def _program(trace: Trace, call: Call) -> None:
    line = [part for value in call.given for part in (value.parts if value.kind == "list" else [value])]
    words = [value.words for value in line]
    flag = next((n for n, word in enumerate(words[:-1]) if word in ("-c", "/c", "-Command")), 0)
    if flag and says("shell_program", words[flag - 1]):
        _interpreted(trace, "shell", line[flag + 1], call)
    elif call.option("shell").truth:
        _interpreted(trace, "shell", call.nth(0), call)


def _statement(trace: Trace, call: Call) -> bool:
    """A call that takes SQL, if it is one."""
    position = 1 if call.callee.path.endswith("Context") else 0
    statement = call.nth(position)
    verbs = [says("sql", option.words) for option in statement.options]
    if not (all(verbs) or says("database", call.callee.path)):
        return sort_of(call.callee.path) == "harmless"
    _interpreted(trace, "SQL", statement, call)
    for name in holding(call.given[position + 1 :]).verbatim:
        trace.note(Mark("bound", call.at, name))
    way = verbs[0].lastgroup if len(verbs) == 1 and verbs[0] else None
    if way in WRITES:
        return _wrote(trace, way, Value("text", statement.words.partition("(")[0][:40]), call)
    return way == "select" and not statement.verbatim and "pragma" not in statement.words.lower()


def _interpreted(trace: Trace, language: str, text: Value, call: Call) -> None:
    for name in sorted(text.verbatim):
        if not trace.is_checked(name):
            trace.note(Mark("run" if text.argument else "splice", call.at, name, language))
