"""The known faults of the MCP SDK that a server's code pins. They are listed in advisories.toml."""

from functools import cache

from auditkit.model.data import Object, packaged_table
from auditkit.model.handler import CodeFacts, Sdk, newest_version, version_key
from auditkit.model.text import code, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.rules.base import Case, Faults, rule


@cache
def _known() -> Object:
    return packaged_table("rules/advisories.toml")


def _is_within(sdk: Sdk | None, row: Object) -> bool:
    newest = newest_version(sdk) if sdk else None
    return bool(newest and version_key(row.get("from", "0")) <= newest < version_key(row.get("fixed", "99999")))


def _that_apply(table: str, sdk: Sdk, facts: CodeFacts) -> list[Object]:
    others = {other["name"]: other for other in facts["sdks"]}
    return [
        row
        for row in _known()[table].get(sdk["name"], [])
        if _is_within(sdk, row) and set(row.get("needs", ())) <= set(facts["uses"])
        if "zod" not in row or _is_within(others.get("zod"), row["zod"])
        if row.get("unless") not in others
    ]


def _named(sdk: Sdk) -> str:
    return code(f"{sdk['name']} {sdk['version'] or sdk['wanted']}".strip())


ADVISORY = Case(
    one="The code pins {sdk}, which has published advisories for parts that the server uses: {advisories}.",
    fix="Upgrade to {fixed} or later, and see whether an advisory also asks for a setting.",
)
SDK_FAULT = Case(one="The code asks for {sdk}. {symptom}", fix="{mend}")


@rule("P2", theme="load", kind="sdk")
def sdk_advisory(surface: SurfaceIndex) -> Faults:
    """An SDK version with a published advisory or a known fault.

    The server inherits the fault, whatever its own code does. A range counts as the newest version that it admits.

    Need: Upgrade the SDK.
    Done: The pinned SDK has no known fault in a part that the server uses.
    Bad: {"code": "def get_book(): mcp.run(transport='sse')", "requires": "mcp==1.9.0"}
    Good: {"code": "def get_book(): mcp.run(transport='sse')", "requires": "mcp>=1.9,<2"}
    """
    if not (facts := surface.code):
        return
    for sdk in facts["sdks"]:
        shown = {"sdk": _named(sdk), "location": sdk["place"], "source": f"as known on {_known()['read']}"}
        if rows := _that_apply("advisories", sdk, facts):
            told = listing((f"{row['id']} ({row['effect']})" for row in rows), 12)
            fixed = max((row["fixed"] for row in rows), key=version_key)
            basis = " ".join(row["id"] for row in rows)
            yield ADVISORY.fault(
                "", _named(sdk), subject=sdk["name"], advisories=told, fixed=fixed, basis=basis, **shown
            )
        for row in _that_apply("faults", sdk, facts):
            said = {"symptom": row["symptom"], "mend": row["mend"], "subject": row["id"], "severity": "P1"}
            yield SDK_FAULT.fault("", _named(sdk), **said, **shown)
