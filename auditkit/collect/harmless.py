"""Telling what is known to be harmless in a source from the rest, which could be a secret of any form."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from auditkit.collect.credentials import SHELL_WORD, is_secret_name, name_words, user_info
from auditkit.model.settings import Source

PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")
LAUNCHERS = re.compile(
    r"(?i)(npx|npm|uvx?|bunx?|deno|node|tsx|pipx|pnpm|yarn|py(thon[\d.]*)?|\$\{python\}|docker|podman|run|dlx)(\.\w+)?"
)
WRAPPERS = frozenset("env unshare sudo doas nice nohup timeout exec ssh wsl cmd sh bash zsh".split())
_COMMANDS = frozenset("run tool compose serve server start mcp stdio http sse python node /c && -- -jar".split())
# The options of launchers and wrappers that have a value, which so is not yet the package.
_WITH_A_VALUE = frozenset("-e -p -v -w --env --from --with --package --python --directory --name --network".split())
# A word under another name may be a password: `DB_LOGIN=swordfish`.
_SETTINGS = frozenset(
    "region level mode env environment host hostname type transport format lang language locale tz timezone profile "
    "provider model version team project database db schema toolsets tools features accept sslmode log encoding".split()
)
_FLAG = re.compile(r"--[a-z][a-zA-Z]*\d?(?:[._-][a-zA-Z]+\d?)*|-[A-Za-z]|-(?:it|rn|lc)")
_PACKAGE = re.compile(r"(?:\w+:)?@?[a-z][a-z\d._/-]*(?:\[[\w,-]+\])?(?:(?:@|[=>~]=|:)(?:[a-z]*[\d.]*|\^?v?\d[\w.-]*))?")
_OF_A_SERVER = re.compile(r"^@[\w.-]+/|(?:^|[/_.-])mcp(?:[/_.@-]|$)")
# What follows such a name is no known secret, and no known setting either.
_MAY_NAME_A_SECRET = re.compile(r"(?i)pass|licen[cs]e|code|login|seed|salt|session|^[sk]$")
_PIECE = re.compile(r"[a-z]{,14}|[A-Z]{,14}|[A-Z][a-z]{1,14}|[vV]?\d{1,2}|[a-z]\d|\x00")
_NUMBER = re.compile(r"-?\d{1,5}(?:[.:]\d{1,5}){,4}[a-z]{,2}|\d{4}-\d\d-\d\d|(?i:true|false|yes|no|on|off|none|null)")
_PATH = re.compile(r"(?:[.~\0]{,2}|[A-Za-z]:)[/\\].*|.*\.(?:py|[cm]?[jt]s|jar|sh|exe|json|toml|ya?ml|txt|db|sqlite3?)")
_ADDRESS = re.compile(r"(?i)([a-z][\w+:]*://)(?:[\w.\0-]*|\[[\da-fA-F:]+\])(?::[\d\0]+)?")
_DEMO = re.compile(r"\$\{python\}\x00-m\x00auditkit\.demo(\x00--next|\x00--http\x00\$\{port\})*")


def is_demo(source: Source) -> bool:
    is_bare = source.url in ("", "http://127.0.0.1:${port}/mcp") and not (source.env or source.headers or source.oauth)
    return is_bare and bool(_DEMO.fullmatch("\0".join(source.argv)))


def _blanked(text: str) -> str:
    return PLACEHOLDER.sub("\0", text)


def _is_plain(text: str, separators: str = "[,./_-]") -> bool:
    """Words, and numbers too small to be a password: `us-east-1`."""
    return all(map(_PIECE.fullmatch, re.split(separators, _blanked(text))))


def looks_plain(value: str) -> bool:
    """Short, or a path, or plain words. Where a server says such a thing, it is no echo of a secret."""
    return len(value) < 8 or os.path.lexists(value) or _is_plain(re.sub(r"\b\d{1,6}\b", "", value), "[ ,./:_-]")


def _is_suspect(name: str) -> bool:
    return is_secret_name(name) or bool(_MAY_NAME_A_SECRET.search(name))


@dataclass
class Sieve:
    """Each method gives its text back with `hide(label, value)` in place of each value that is in doubt."""

    cwd: str
    hide: Callable[[str, str], str]

    def _hidden(self, label: str, text: str) -> str:
        runs = PLACEHOLDER.split(text)
        says_nothing = re.compile(r"(?i)\W{,3}|(?:bearer|basic|token) +" if len(runs) > 1 else "")
        return "".join(
            f"${{{run}}}" if n % 2 else run if says_nothing.fullmatch(run) else self.hide(label, run)
            for n, run in enumerate(runs)
        )

    def _is_path(self, text: str) -> bool:
        folder, _, name = text.replace("\\", "/").rpartition("/")
        if text and os.path.lexists(Path(self.cwd, folder if folder and _is_plain(name) else text)):
            return True
        return bool(_PATH.fullmatch(_blanked(text))) and _is_plain(text, r"[ ./\\_~-]|(?<=^\w):")

    def _value(self, label: str, text: str, words: bool) -> str:
        """`words` says that a plain word is harmless here."""
        if re.match(r"[a-z][\w+:]*://", text):
            return self.address(text)
        is_plain = words and (_is_plain(text) or text.isdecimal())
        return text if is_plain or _NUMBER.fullmatch(text) or self._is_path(text) else self._hidden(label, text)

    def setting(self, name: str, text: str) -> str:
        """The value of a variable, a header or a key in a query."""
        return self._value(name, text, not is_secret_name(name) and not _SETTINGS.isdisjoint(name_words(name)[-1:]))

    def address(self, text: str) -> str:
        if not (info := user_info(text)):
            login, rest = "", text
        else:
            user, colon, password = info.partition(":")
            is_a_name = _is_plain(user) and (colon or not text.startswith("http"))
            login = f"{user if is_a_name else self._hidden('user', user)}{colon}{self._hidden('password', password)}@"
            rest = text.replace(f"{info}@", "", 1)
        # Each variable is masked by as many characters, so that places in the mask are places in the text.
        mask = PLACEHOLDER.sub(lambda found: "\0" * len(found[0]), rest)
        start = _ADDRESS.match(mask) or re.match(r"(\0*)", mask)
        assert start
        pieces = [start[1] and rest[: start.end(1)], login, rest[start.end(1) : start.end()]]
        for piece in re.finditer(r"([?&#][\w.-]+=)([^&]*)|([/?&#]@?)?([^/?&#]*)", mask[start.end() :]):
            value = rest[start.end() :][slice(*piece.span(2 if piece[1] else 4))]
            if piece[1]:
                pieces += [piece[1], self.setting(piece[1][1:-1], value)]
            else:
                is_plain = (piece[3] or "").startswith("/") and _is_plain(value, "[.@_-]")
                is_plain = is_plain and not (len(pieces) > 3 and _is_suspect(pieces[-1]) and value not in _COMMANDS)
                pieces += [piece[3] or "", value if is_plain else self._hidden("path", value)]
        return "".join(pieces)

    def _script(self, text: str) -> str:
        words = iter(self.arguments([word[0] for word in SHELL_WORD.finditer(text)]))
        return SHELL_WORD.sub(lambda _: next(words), text)

    def _argument(self, before: str, word: str) -> str:
        flag = before if _FLAG.fullmatch(before) else ""
        name, separator, value = re.split(r"(=|: |$)", word, maxsplit=1)
        if separator == "=" and _FLAG.fullmatch(name):
            return f"{name}={self._argument(name, value)}"
        if separator and value.strip("=") and re.fullmatch(r"[A-Za-z][A-Za-z_-]*(?:_\d)?", name) and _is_plain(name):
            return f"{name}{separator}{self.setting(name, value)}"
        if flag in ("-e", "--env") and re.fullmatch(r"[A-Z]+(?:_[A-Z\d]+)+", word):
            return word  # the name of a variable to pass on
        if flag in ("-v", "--volume") and _is_plain(word, "[:/._-]"):
            return word
        return self._value(flag or "argument", word, flag.startswith("--") and not _is_suspect(flag))

    def arguments(self, argv: Sequence[str]) -> list[str]:
        kept: list[str] = []
        program_is_next = True
        for previous, before, word in zip(["", "", *argv], ["", *argv], argv, strict=False):
            name = re.split(r"[/\\]", word)[-1]
            starts_another = bool(LAUNCHERS.fullmatch(name)) or name in WRAPPERS
            if Path(previous).name in WRAPPERS and before in ("-c", "-lc") and " " in word:
                kept.append(self._script(word))
                program_is_next = False
            elif _FLAG.fullmatch(word) or (word in _COMMANDS and before != "-p"):
                kept.append(word)
                program_is_next &= starts_another or word.startswith(("-", "/")) or word in ("tool", "compose")
                program_is_next |= word == "&&"
            elif program_is_next and (starts_another or _PACKAGE.fullmatch(word) or not (before or "=" in word)):
                kept.append(word)
                program_is_next = starts_another or before in _WITH_A_VALUE
            else:
                is_package = _PACKAGE.fullmatch(word) and _OF_A_SERVER.search(word) and _is_plain(word, r"\W|_")
                kept.append(word if is_package and not _FLAG.fullmatch(before) else self._argument(before, word))
                program_is_next &= before in _WITH_A_VALUE or "=" in word or word.isdecimal()
        return kept
