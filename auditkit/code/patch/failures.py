"""The one edit to a handler: a failure that is returned as a literal gets marked as an error."""

from auditkit.code.patch.forms import SDKS, members_form
from auditkit.code.patch.spelling import CannotWrite, Splice, import_into, replace
from auditkit.code.project import Project
from auditkit.code.syntax import Syntax
from auditkit.code.texts import text_at
from auditkit.model.handler import Fact
from auditkit.model.places import Place


def _reaches_the_sdk(project: Project, statement: Syntax, depth: int = 4) -> bool:
    """Whether what is raised here passes no `try`, and each caller does nothing with the result but return it."""
    function = statement.around("function")
    blocks = {statement, *statement.outwards("block")}
    if not function or not depth or any(blocks.intersection(up.all("body")) for up in statement.outwards("try")):
        return False
    meant = (function, None) if any(function.outwards("class")) else (function,)  # a method's owner may be unknown
    calls = filter(None, (use.stands_as("callee") for use in project.uses(function.name) if use.meaning in meant))
    returns = ((call.around("return"), call) for call in calls)
    return all(up and up.children[0].inner is call and _reaches_the_sdk(project, up, depth - 1) for up, call in returns)


def _raised(project: Project, returned: Syntax, result: Syntax) -> list[Splice]:
    """Python's SDKs take any returned text for a success."""
    if result.kind == "list" and len(result.children) == 1:
        result = result.children[0].members.get("text", result)
    if not text_at(result):
        raise CannotWrite("the result is not a literal")
    if not _reaches_the_sdk(project, returned):
        raise CannotWrite("other code catches errors here, or looks at the result")
    caught = next((up.word("caught") for up in returned.outwards("catch")), "")
    told = f"({result.text}) from {caught}" if caught else f"({result.text})"
    source = b"".join(file.data for file in project.files.values())
    if module := next((module for sign, module in SDKS["tool-error"].items() if sign.encode() in source), None):
        return [replace(returned, f"raise ToolError{told}"), *import_into(result.file, module, "ToolError")]
    if b".call_tool(" not in source:
        raise CannotWrite("the SDK may make a protocol error of what is raised")
    return [replace(returned, f"raise RuntimeError{told}")]


def marked(project: Project, failure: Fact) -> list[Splice]:
    name, number = Place.of(failure["place"])
    file, row = project.files.get(name), number - 1
    if not file or not "".join(file.lines[row : row + 1]).strip().startswith(failure["line"][:40]):
        raise CannotWrite("the code has changed since the pull")
    returns = [one for one in file.nodes.values() if one.kind == "return" and one.children]
    for returned in [one for one in returns if one.node.start_point[0] <= row <= one.node.end_point[0]][-1:]:
        result = returned.children[0].inner
        if any(part.kind == "if" for part in result.walk()):
            raise CannotWrite("the same result may also report a success")
        if file.language == "go" and result.kind == "list":
            result = result.children[0].inner
        if result.name == "NewToolResultText":
            return [replace(result["callee"]["key"], "NewToolResultError")]
        if result.name == "CallToolResult" or (file.language == "typescript" and "content" in result.members):
            return members_form(result).put("isError", True)
        if file.language == "python":
            return _raised(project, returned, result)
    raise CannotWrite("the result is not a literal")
