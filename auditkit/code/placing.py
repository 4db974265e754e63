"""What the code says at one place of a definition, and the ways to make it say something else."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from auditkit.code.forms import (
    NO_FORM,
    SDKS,
    Form,
    HintOptions,
    Members,
    Options,
    Positions,
    Tag,
    object_forms,
    zod_forms,
)
from auditkit.code.quoting import HOLE
from auditkit.code.reach import Code, label, members_of, name_of
from auditkit.code.rewrite import edit_for, moved, spans_in, value_for
from auditkit.code.sdk import sdks_of
from auditkit.code.search import TEXT_KEYS, Search
from auditkit.code.signatures import signature_forms
from auditkit.code.sites import Site, looks_like_a_tool, settings_of
from auditkit.code.spelling import COMPUTED, CannotWrite, Splice, indent_of, splice, starts_its_line, value_of
from auditkit.code.syntax import Syntax
from auditkit.code.texts import Text, arguments_of, docstring_of, quote_for
from auditkit.model.data import Json, Object, as_dict, as_list, as_text, lookup
from auditkit.model.handler import newest_version, version_key

ABSENT = object()
_DOCSTRING = quote_for("python", '"""')
_TOOL_KEYS = {key: key for key in ("description", "title", "annotations")}
_SAFE_INTEGER = 2**53 - 1  # the bound that zod 4 gives an integer by itself


class Option(NamedTuple):
    """One way to make a change. It suits only if each use of the names on its way is to change alike."""

    way: tuple[Syntax, ...]
    make: Callable[[], list[Splice]]


def _passes_on(code: Code, holder: Syntax, call: Syntax, key: str) -> bool:
    """Whether a key that is added to a declaration reaches the SDK, which the project's own code may stand before."""
    name = name_of(call)
    own = [one for one in code.defined(name) if one.kind in ("function", "class") and name_of(one) == name]
    if holder.file.language == "go":
        return name_of(holder) == "Tool" and "." in holder.word("type")
    if holder.kind != "object" and name != "dict":
        return any(re.search(rf"\b{key}\b|\*\*\w", one.text) for one in own) if own else looks_like_a_tool(holder)
    if name in ("registerTool", "addTool") and not own:
        return True
    is_taken_apart = code.picks("description") and code.picks("inputSchema")
    return code.picks(key) or ("inputschema" in members_of(holder) and not is_taken_apart)


def _tool_forms(code: Code, declaration: Syntax) -> list[Form]:
    holder = settings_of(code, declaration)
    language, name = holder.file.language, name_of(holder)
    if holder.kind == "call" and language != "python":
        is_own = any(one.kind == "function" and name_of(one) == name for one in code.defined(name))
        form = {"NewTool": Options, "tool": Positions}.get(name)
        return [form(code, holder)] if form and not is_own else []
    if holder.kind not in ("object", "call") and holder not in declaration.all("decorator"):
        return []
    given_to = (up for up in declaration.outwards("call") if declaration in arguments_of(up))
    call = holder if holder.kind != "object" else declaration if declaration.kind == "call" else next(given_to, holder)
    unread = "the code that registers the tool is not seen to pass on `{}`"
    refusals = {key: unread.format(key) for key in _TOOL_KEYS if not _passes_on(code, holder, call, key)}
    return [Members(code, holder, (), _TOOL_KEYS, refusals)]


class Placer:
    """For the definitions as the code now gives them."""

    def __init__(self, search: Search, tools: list[Json]) -> None:
        self.search, self.code, self.tools = search, search.code, tools
        self.forms, self._sdks = cache(self._forms), sdks_of(self.code.project.folder)
        # A docstring of one line does not show whether it would be dedented, but the server's other ones do.
        docstrings = [
            found.text.value.strip() != old.strip()
            for number, old in enumerate(as_text(lookup(tool, "/description")) for tool in tools)
            for found in search.texts(number, "/description", old)
            if found.text.margin and "\n" in found.text.value.strip()
        ]
        self._dedented = bool(docstrings) and all(docstrings)

    def site(self, number: int, pointer: str) -> Site | None:
        """Annotations that the code lacks go where the tool is."""
        sites, holder = self.search.sites[number], pointer.rpartition("/")[0]
        return sites.get(holder) or (sites.get("") if holder == "/annotations" else None)

    def _forms(self, number: int, holder: str) -> list[Form]:
        code, site = self.code, self.search.sites[number].get(holder)
        if not site:
            tool = self.forms(number, "") if holder == "/annotations" else []
            return [HintOptions(code, form.syntax) for form in tool if isinstance(form, Options)]
        syntax = site.syntax
        value = (syntax.part("value") or syntax).inner
        if site.kind == "tool":
            return _tool_forms(code, syntax)
        if site.kind == "annotations":
            return list(object_forms(code, arguments_of(value)[0] if name_of(value) == "WithToolAnnotation" else value))
        if site.kind == "part":
            return []
        if syntax.node.type == "field_declaration":
            return [Tag(code, syntax)]
        if syntax.node.type == "assignment" or (syntax.parent and syntax.parent.node.type == "parameters"):
            return signature_forms(code, syntax, self._entries(number))
        if syntax.kind == "call" and re.fullmatch(r"\w+\.With[A-Z]\w+", syntax.word("callee")):
            return [] if code.follow(syntax.all("callee")[0]) else [Options(code, syntax)]
        plain = list(object_forms(code, value)) if site.kind == "schema" else []
        is_typed = any(value_of(code, one) == "object" for form in plain for one in form.values("type"))
        return [*zod_forms(code, value)] or (plain if "properties" in site.ref.roles or is_typed else [])

    def _entries(self, number: int) -> list[Text]:
        """The entries of a tool's docstring that the server sends as its parameters' descriptions."""
        tool = self.tools[number]
        pointers = (f"{at}/description" for at in self.search.sites[number] if at.count("/") == 3)
        found = (one for at in pointers for one in self.search.texts(number, at, as_text(lookup(tool, at))))
        return sorted((one.text for one in found if one.text.about), key=lambda text: text.part.start)

    def read(self, number: int, pointer: str) -> Json:
        """The value that the code gives here, ABSENT or COMPUTED."""
        holder, _, key = pointer.rpartition("/")
        forms = self.forms(number, holder)
        for values in (values for form in forms if (values := form.values(key))):
            read = [value_of(self.code, value) for value in values]
            return read if key == "enum" and not isinstance(read[0], list) else read[0]
        return ABSENT if forms or (holder == "/annotations" and holder not in self.search.sites[number]) else COMPUTED

    def gives(self, number: int, pointer: str, value: Json) -> bool:
        """Whether reading the code gives this value, which may be ABSENT."""
        holder, _, key = pointer.rpartition("/")
        forms, read = self.forms(number, holder), self.read(number, pointer)
        if key in TEXT_KEYS and isinstance(value, str) and self.search.texts(number, pointer, value):
            return not isinstance(read, str) or read.split() == value.split()
        if read is not ABSENT:
            return isinstance(read, bool) == isinstance(value, bool) and read == value
        if holder == "/annotations" and any(form.syntax.file.language == "go" for form in forms):
            return value in (ABSENT, "") or value is (
                isinstance(forms[0], HintOptions) and SDKS["mcp-go"]["hints"].get(key)
            )
        return value in (ABSENT, "", _SAFE_INTEGER, -_SAFE_INTEGER)

    def options(self, number: int, pointer: str, old: Json, new: Json) -> list[Option]:
        """The ways to make a change: where the value is defined first, and where it is used last."""
        holder, _, key = pointer.rpartition("/")
        forms, options = self.forms(number, holder), []
        if new is ABSENT:
            raise CannotWrite("the patch removes nothing")
        if (key in TEXT_KEYS and not isinstance(new, str)) or (key == "enum" and not as_list(new)):
            raise CannotWrite(f"this is no valid `{key}`")
        self._check_version(number, pointer.split("/")[1])
        is_text = key in TEXT_KEYS and as_text(old).strip()
        found = self.search.texts(number, pointer, old) if is_text else []
        if len(found) > 1:
            places = ", ".join(f"{one.text.syntax.file.name}:{one.text.line}" for one in found[:3])
            raise CannotWrite(f"the text stands in {len(found)} places ({places}), and it is not clear which is used")
        if not self.gives(number, pointer, old):
            if holder == "/annotations" and (whole := self._whole_annotations(number, key, new)):
                return whole
            is_computed = forms or is_text
            raise CannotWrite("the code computes this, or has changed since the pull" if is_computed else NO_FORM)
        has = next((n for n, form in enumerate(forms) if form.values(key)), len(forms))
        for text, ref in found:
            options = list(self._rewordings(_guarded(text, ref.way), ref.way, old, new))
            if HOLE.search(self.code.spelled(text)) or not ref.way or has == len(forms):
                return options
            forms = forms[:has]
        if key == "description" and not holder and not options and has == len(forms):
            options = self._docstring(number, new)
        options += [Option(form.way, partial(form.put, key, new)) for form in reversed(forms[: has + 1])]
        return options + (self._whole_annotations(number, key, new) if holder == "/annotations" else [])

    def _check_version(self, number: int, key: str) -> None:
        declaration = self.search.sites[number][""].syntax
        for sdk in self._sdks if declaration.kind != "object" else ():  # a plain object is sent as it is
            first, newest = SDKS["first"].get(sdk["name"], {}).get(key), newest_version(sdk)
            if first and newest and newest < version_key(first):
                raise CannotWrite(
                    f"{sdk['name']} takes `{key}` from version {first}, and {sdk['place']} pins an older one"
                )

    def _whole_annotations(self, number: int, key: str, new: Json) -> list[Option]:
        """The tool gets annotations of its own, in place of none or of those that a constant or a helper gives."""
        sent: Object = as_dict(lookup(self.tools[number], "/annotations"))
        site = self.search.sites[number].get("/annotations")
        given = arguments_of((site.syntax.part("value") or site.syntax).inner) if site else []
        is_helper = bool(given) and not self.forms(number, "/annotations")
        if is_helper and any(value_of(self.code, one.part("value") or one) is COMPUTED for one in given):
            return []
        if not is_helper and not all(self.gives(number, f"/annotations/{k}", value) for k, value in sent.items()):
            return []
        hints = {name: value for name, value in (sent | {key: new}).items() if value is not None}
        return [Option((), partial(form.put, "annotations", hints)) for form in self.forms(number, "")]

    def _docstring(self, number: int, text: str) -> list[Option]:
        function = self.search.sites[number][""].syntax
        body = function.part("body") if function.file.language == "python" and "\n" not in text else None
        if not body or not starts_its_line(body) or any(docstring_of(function)):
            return []
        line = f'"""{_DOCSTRING.write(text)}"""\n{indent_of(body)}'
        return [Option((), lambda: [splice(body.file, body.node.start_byte, body.node.start_byte, line)])]

    def _rewordings(self, text: Text, way: tuple[Syntax, ...], old: str, new: str) -> Iterator[Option]:
        """First with each of its constants changed where that is defined, and then all in the text itself."""
        in_class = bool(text.key) and next(text.syntax.outwards("class", "function"), text.syntax).kind == "class"

        def own(old: str) -> list[Splice]:
            dedented = self._dedented or in_class
            return [edit_for(text, value_for(self.code, text, old, new, dedented))] if old != new else []

        is_name = len(text.literals) == 1 and not text.literals[0].quote
        spans = {text.value: (0, len(old))} if is_name else spans_in(self.code, text, old) if text.holes else {}
        parts, rest = list[Option](), old
        for mark, (start, end) in reversed(spans.items()):
            name, inner = (self.code.constant(text.holes[mark]) if mark in text.holes else None) or (None, None)
            if (
                name
                and inner
                and name not in way
                and (words := moved(old, new, start, end)) not in (None, old[start:end])
            ):
                inner.forbidden = text.forbidden
                parts.append(next(self._rewordings(inner, (*way, name), old[start:end], words or "")))
                rest = rest[:start] + (words or "") + rest[end:]
        if parts:
            names = tuple(name for part in parts for name in part.way)
            yield Option(names, lambda: [*own(rest), *(one for part in parts for one in part.make())])
        yield Option(way, partial(own, old))


def _guarded(text: Text, way: tuple[Syntax, ...]) -> Text:
    """The text, knowing what a call that fills it in would read as a field."""
    forbidden = text.forbidden
    for up in (up for one in (*way, text.syntax) for up in one.outwards("call", "binary")):
        if up.word("operator") == "%" or label(name_of(up)) in ("format", "formatmap", "sprintf"):
            forbidden += ("[{}]" if up.kind == "call" and up.file.language == "python" else "%",)
    return dataclasses.replace(text, forbidden=forbidden)
