"""The one edit to a handler: a failure that is returned as a literal gets marked as an error."""

from auditkit.code.forms import SDKS, Members
from auditkit.code.reach import Code, members_of, name_of
from auditkit.code.spelling import CannotWrite, Splice, import_into, replace
from auditkit.code.syntax import Syntax
from auditkit.model.handler import Fact


def _reaches_the_sdk(code: Code, statement: Syntax, depth: int = 4) -> bool:
    """Whether what is raised here passes no `try`, and each caller does nothing with the result but return it."""
    function = next(statement.outwards("function"), None)
    blocks = {statement, *statement.outwards("block")}
    if not function or not depth or any(blocks.intersection(up.all("body")) for up in statement.outwards("try")):
        return False
    meant = (function, None) if any(function.outwards("class")) else (function,)  # a method's owner may be unknown
    for use in code.uses(name_of(function)):
        if use.parent and use.parent.part("callee") is use and code.follow(use) in meant:
            returned = next(use.outwards("return"), None)
            if (
                not returned
                or returned.children[0].inner is not use.parent
                or not _reaches_the_sdk(code, returned, depth - 1)
            ):
                return False
    return True


def _raised(code: Code, returned: Syntax, result: Syntax) -> list[Splice]:
    """Python's SDKs take any returned text for a success."""
    if result.kind == "list" and len(result.children) == 1:
        result = members_of(result.children[0]).get("text", result)
    if not code.text(result):
        raise CannotWrite("the result is not a literal")
    if not _reaches_the_sdk(code, returned):
        raise CannotWrite("other code catches errors here, or looks at the result")
    caught = next((up.word("caught") for up in returned.outwards("catch")), "")
    told = f"({result.text}) from {caught}" if caught else f"({result.text})"
    source = b"".join(file.data for file in code.project.files.values())
    if module := next((module for sign, module in SDKS["tool-error"].items() if sign.encode() in source), None):
        return [
            replace(returned, f"raise ToolError{told}"),
            *import_into(code, result.file, module, "ToolError"),
        ]
    if b".call_tool(" not in source:
        raise CannotWrite("the SDK may make a protocol error of what is raised")
    return [replace(returned, f"raise RuntimeError{told}")]


def marked(code: Code, failure: Fact) -> list[Splice]:
    name, _, number = failure["place"].rpartition(":")
    file, row = code.project.files.get(name), int(number) - 1
    if not file or not "".join(file.lines[row : row + 1]).strip().startswith(failure["line"][:40]):
        raise CannotWrite("the code has changed since the pull")
    returns = [one for one in file.nodes.values() if one.kind == "return" and one.children]
    for returned in [one for one in returns if one.node.start_point[0] <= row <= one.node.end_point[0]][-1:]:
        result = returned.children[0].inner
        if any(part.kind == "if" for part in result.walk()):
            raise CannotWrite("the same result may also report a success")
        if file.language == "go" and result.kind == "list":
            result = result.children[0].inner
        if name_of(result) == "NewToolResultText":
            return [replace(result.all("callee")[0].all("key")[0], "NewToolResultError")]
        if name_of(result) == "CallToolResult" or (file.language == "typescript" and "content" in members_of(result)):
            return Members(code, result).put("isError", True)
        if file.language == "python":
            return _raised(code, returned, result)
    raise CannotWrite("the result is not a literal")
