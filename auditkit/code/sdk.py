"""The package that a folder of code is, and the MCP SDK that it pins."""

import re
from collections.abc import Iterator
from pathlib import Path

from auditkit.model.handler import Sdk
from auditkit.model.places import Place

_MANIFESTS = ("package.json", "*.dist-info/METADATA", "pyproject.toml", "requirements.txt", "setup.py", "go.mod")
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "uv.lock", "poetry.lock", "pnpm-lock.yaml", "yarn.lock")
_MOST_BYTES = 20_000_000
# Each gives a name, and the versions that are asked for.
_NPM = re.compile(r'"(@modelcontextprotocol/(?:sdk|server)|zod)"\s*:\s*"([^"]*)"')
_GO = re.compile(r"github\.com/(?:mark3labs|modelcontextprotocol)/(mcp-go|go-sdk) v([\d.]+)(?![-\d.]|.*indirect)")
_PYTHON = re.compile(r"""(?m)(?:^|["' ])(mcp|fastmcp)(?:\[[\w, ]*\])? *\(?([<>=~][<>=~!\d.*, a-z]*|$|(?=["']))""")
_PYTHON_LIST = re.compile(
    r"""(?m)^Requires-Dist:.*|^\s*(?:dependencies|install_requires) *= *\[(?:[^][]|\[[^][]*\])*"""
)


def _texts(folder: Path, patterns: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _MOST_BYTES:
            yield path.relative_to(folder).as_posix(), path.read_text(encoding="utf-8-sig", errors="replace")


def package_of(folder: Path) -> tuple[str, str]:
    """Its name and its version, as far as it states them."""
    for _, text in _texts(folder, _MANIFESTS[:3]):
        name, version = (
            re.search(rf"""(?mi)(?:^|^[\t ]{{1,4}}"|\{{"|, ?"){key}"? *[:=] *["']?([\w@/.+-]{{1,200}})""", text)
            for key in ("name", "version")
        )
        if name:
            return name[1], version[1] if version else ""
    return "", ""


def _requirements(file: str, text: str) -> Iterator[re.Match[str]]:
    if file in ("package.json", "go.mod"):
        yield from (_NPM if file == "package.json" else _GO).finditer(text)
    else:
        for span in [(0, len(text))] if file.endswith(".txt") else map(re.Match.span, _PYTHON_LIST.finditer(text)):
            yield from _PYTHON.finditer(text, *span)


def _locked(folder: Path, name: str) -> str:
    name = re.escape(name)
    forms = (
        rf'"node_modules/{name}": *\{{\s*"version": *"',
        rf'^name = "{name}"\s+version = "',
        rf"^  '?{name}@",
        rf'^"?{name}@.*\s+version:? "?',
    )
    for _, text in _texts(folder, _LOCKS):
        versions = {found for form in forms for found in re.findall(rf"(?m){form}(\d[\d.]*\d)", text)}
        if len(versions) == 1:
            return str(versions.pop())
    return ""


def sdks_of(folder: Path) -> list[Sdk]:
    found: dict[str, Sdk] = {}
    for file, text in _texts(folder, _MANIFESTS):
        for match in _requirements(file, text):
            name, wanted = match[1], match[2].strip()[:100]
            pin = re.fullmatch(r"=*\s*v?(\d+\.\d+\.\d+)", wanted)
            place = str(Place(file, text.count("\n", 0, match.start(1)) + 1))
            if re.fullmatch(r"[\w<>=~^!.*|, -]*", wanted):  # an address may hold a password
                version = pin[1] if pin else _locked(folder, name)
                found.setdefault(name, Sdk(name=name, wanted=wanted, version=version, place=place))
    return list(found.values()) if found.keys() - {"zod"} else []
