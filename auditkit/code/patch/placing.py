"""What the code says at one spot of a definition, and the ways to make it say something else."""

import re
from functools import cache, partial
from typing import NamedTuple

from auditkit.code.patch.forms import SDKS, Form, HintOptions, Options, Tag, object_forms, tool_forms, zod_forms
from auditkit.code.patch.rewrite import rewordings
from auditkit.code.patch.signatures import signature_forms
from auditkit.code.patch.spelling import COMPUTED, NO_FORM, CannotWrite, Option, insert, value_of
from auditkit.code.project import Project
from auditkit.code.quoting import quote_for
from auditkit.code.sdk import sdks_of
from auditkit.code.search import TEXT_KEYS, search
from auditkit.code.sites import Found, Site, is_python_parameter
from auditkit.code.syntax import Syntax
from auditkit.code.texts import words
from auditkit.model.data import Json, as_dict, as_list, as_text, child, lookup, steps
from auditkit.model.handler import newest_version, version_key

ABSENT = object()
HINTS = "/annotations"
_SAFE_INTEGER = 2**53 - 1  # the bound that zod 4 gives an integer by itself


class Spot(NamedTuple):
    """One key of one object of a definition."""

    tool: int  # its position in the list
    holder: str  # the object's pointer
    key: str

    @property
    def pointer(self) -> str:
        return child(self.holder, self.key)


class Placer:
    """For the definitions as the project's files now give them."""

    def __init__(self, project: Project, tools: list[Json]) -> None:
        self.project, self.files, self.tools = project, project.files, tools
        self.found, self.forms, self._sdks = search(project, tools), cache(self._forms), sdks_of(project.folder)
        # A docstring of one line does not show whether it would be dedented, but the server's other ones do.
        docstrings = [
            text.value.strip() != self.value(spot).strip()
            for spot in (Spot(tool, "", "description") for tool in self.found)
            for text, _ in self.texts(spot)
            if text.margin and "\n" in text.value.strip()
        ]
        self._dedented = bool(docstrings) and all(docstrings)

    def value(self, spot: Spot) -> Json:
        """What the definition has here, or ABSENT."""
        return as_dict(lookup(self.tools[spot.tool], spot.holder)).get(spot.key, ABSENT)

    def site(self, tool: int, holder: str) -> Site | None:
        return self.found[tool].at.get(holder) if tool in self.found else None

    def texts(self, spot: Spot, value: Json = None) -> list[Found]:
        """Those in the code that give the definition's text here, or these other words."""
        value = self.value(spot) if value is None else value
        is_text = spot.key in TEXT_KEYS and isinstance(value, str) and spot.tool in self.found
        return self.found[spot.tool].giving(spot.holder, spot.key, value) if is_text else []

    def _forms(self, tool: int, holder: str) -> list[Form]:
        if not (site := self.site(tool, holder)):
            of_tool = self.forms(tool, "") if holder == HINTS else []
            return [HintOptions(form.syntax) for form in of_tool if isinstance(form, Options)]
        syntax, value = site.syntax, site.syntax.value
        if site.kind == "tool":
            return tool_forms(self.project, syntax)
        if site.kind == "annotations":
            return list(object_forms(value.arguments[0] if value.name == "WithToolAnnotation" else value))
        if site.kind == "part":
            return []
        if syntax.type == "field_declaration":
            return [Tag(syntax)]
        if is_python_parameter(syntax):
            described = (Spot(tool, at, "description") for at in self.found[tool].at if at.count("/") == 3)
            return signature_forms(syntax, [text for spot in described for text, _ in self.texts(spot) if text.about])
        if syntax.kind == "call" and re.fullmatch(r"\w+\.With[A-Z]\w+", syntax.word("callee")):
            return [] if syntax["callee"].meaning else [Options(syntax)]
        plain = list(object_forms(value)) if site.kind == "schema" else []
        is_typed = any(value_of(one) == "object" for form in plain for one in form.values("type"))
        return [*zod_forms(value)] or (plain if "properties" in site.ref.roles or is_typed else [])

    def _read(self, spot: Spot) -> Json:
        """The value that the code gives here, ABSENT or COMPUTED."""
        forms = self.forms(spot.tool, spot.holder)
        for form in forms:
            if read := [value_of(value) for value in form.values(spot.key)]:
                return read if spot.key == "enum" and not isinstance(read[0], list) else read[0]
        return ABSENT if forms or (spot.holder == HINTS and not self.site(spot.tool, HINTS)) else COMPUTED

    def gives(self, spot: Spot, value: Json) -> bool:
        """Whether reading the code gives this value, which may be ABSENT."""
        forms, read = self.forms(spot.tool, spot.holder), self._read(spot)
        if value is not None and self.texts(spot, value):
            return not isinstance(read, str) or words(read) == words(value)
        if read is not ABSENT:
            return isinstance(read, bool) == isinstance(value, bool) and read == value
        if spot.holder == HINTS and any(form.syntax.language == "go" for form in forms):
            unsaid = isinstance(forms[0], HintOptions) and SDKS["mcp-go"]["hints"].get(spot.key)
            return value in (ABSENT, "") or value is unsaid
        return value in (ABSENT, "", _SAFE_INTEGER, -_SAFE_INTEGER)

    def options(self, spot: Spot, new: Json) -> list[Option]:
        """The ways to make a change: where the value is defined first, and where it is used last."""
        self._check(spot, new)
        old, key, forms, options = self.value(spot), spot.key, self.forms(spot.tool, spot.holder), []
        is_text = key in TEXT_KEYS and as_text(old).strip()
        if len(found := self.texts(spot) if is_text else []) > 1:
            places = ", ".join(str(one.text.place) for one in found[:3])
            raise CannotWrite(f"the text stands in {len(found)} places ({places}), and it is not clear which is used")
        whole = self._whole_annotations(spot, new) if spot.holder == HINTS else []
        if not self.gives(spot, old):
            if whole:
                return whole
            is_computed = forms or is_text
            raise CannotWrite("the code computes this, or has changed since the pull" if is_computed else NO_FORM)
        has = next((n for n, form in enumerate(forms) if form.values(key)), len(forms))
        for text, ref in found:
            options = list(rewordings(text, ref.way, old, new, self._dedented))
            if text.is_computed or not ref.way or has == len(forms):
                return options
            forms = forms[:has]
        if spot.pointer == "/description" and not options and has == len(forms):
            options = _docstring(self.found[spot.tool].declaration, new)
        return options + [Option(form.way, partial(form.put, key, new)) for form in reversed(forms[: has + 1])] + whole

    def _check(self, spot: Spot, new: Json) -> None:
        if spot.tool not in self.found:
            raise CannotWrite(self._not_found(as_text(self.tools[spot.tool].get("name"))))
        if spot.holder != HINTS and not self.site(spot.tool, spot.holder):
            raise CannotWrite("the code that gives this part of the tool was not found")
        if new is ABSENT:
            raise CannotWrite("the patch removes nothing")
        if (spot.key in TEXT_KEYS and not isinstance(new, str)) or (spot.key == "enum" and not as_list(new)):
            raise CannotWrite(f"this is no valid `{spot.key}`")
        is_sent_as_it_is, key = self.found[spot.tool].declaration.kind == "object", steps(spot.pointer)[0]
        for sdk in () if is_sent_as_it_is else self._sdks:
            first, newest = SDKS["first"].get(sdk["name"], {}).get(key), newest_version(sdk)
            if first and newest and newest < version_key(first):
                takes = f"{sdk['name']} takes `{key}` from version {first}"
                raise CannotWrite(f"{takes}, and {sdk['place']} pins an older one")

    def _not_found(self, name: str) -> str:
        if len(named := self.project.strings(name) if name else []) > 1:
            return f"it is not clear which code declares the tool ({', '.join(str(one.place) for one in named[:3])})"
        unread = self.project.unreadable + [file.name for file in self.files.values() if file.faults]
        otherwise = f", or is in a file that could not be read ({', '.join(unread[:3])})" if unread else ""
        return f"the tool is not in this folder{otherwise}"

    def _whole_annotations(self, spot: Spot, new: Json) -> list[Option]:
        """The tool gets annotations of its own, in place of none or of those that a constant or a helper gives."""
        sent, site = as_dict(lookup(self.tools[spot.tool], HINTS)), self.site(spot.tool, HINTS)
        if site and site.syntax.value.arguments and not self.forms(spot.tool, HINTS):  # a helper
            is_known = all(value_of(one.value) is not COMPUTED for one in site.syntax.value.arguments)
        else:
            is_known = all(self.gives(spot._replace(key=key), value) for key, value in sent.items())
        hints = {key: value for key, value in (sent | {spot.key: new}).items() if value is not None}
        return [Option((), partial(form.put, "annotations", hints)) for form in self.forms(spot.tool, "") if is_known]


def _docstring(function: Syntax, text: str) -> list[Option]:
    body = function.part("body") if function.language == "python" and "\n" not in text else None
    if not body or not body.starts_its_line or "docstring" in function.parts:
        return []
    quote = quote_for("python", '"""')
    return [Option((), lambda: [insert(body.file, body.start, f'"""{quote.write(text)}"""\n{body.indent}')])]
