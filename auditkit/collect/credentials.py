"""Finding the credentials in a command, an address or a setting. Each is given as it is written there."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

Found = Iterator[tuple[str, str]]  # a name for each secret, and its value

_SECRET_WORD = re.compile(
    r"(key|token|secret|pass(wd|word|phrase)?|pwd|auth(orization)?|credentials?|cookie|signature|^jwt|^sig|^pat|^pw"
    r"|sess(ion)?id|^creds?|^bearer|^pin|^t?otp|passcode)$"
)
# `TOKEN_FILE` and `AUTH_MODE` are about a secret, `--no-auth` is a switch, and `SORT_KEY` is another kind of key.
_ABOUT_ONE = frozenset(
    "file path dir url uri endpoint host port server mcp id name type mode method provider scheme scope scopes user "
    "username region env limit count length budget ttl timeout expiry enabled disabled required".split()
)
_SWITCHES = frozenset("no skip disable enable require allow".split())
_OTHER_KEYS = re.compile(r"\b(sort|primary|partition|project|space|issue) key$")
_SCHEME = re.compile(r"(?i:bearer|basic|token) +")
TOKEN_LIKE = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])(?=[\w+=-]*[A-Za-z\d]{12})[\w+=-]{20,}")
_QUOTED = r""""((?:\\.|[^"\\])*)"|'([^']*)'"""
SHELL_WORD = re.compile(rf"(?:{_QUOTED}|\\.|\S)+", re.S)
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
# As curl takes it. Docker's `--user 1000:1000` and `node:node` are no logins, and neither is an address.
_LOGIN = re.compile(r"(?:-u|--(?:proxy-)?user|--login)=(?!\d+:|([^:]+):\1$)[^:]+:(?!//)(.+)")
_KEY = re.compile(r"""(?<![\w/@-])([\w-]+)["']?\s*(?:=(?!=\d)|:(?!//))\s*""")
_HOST = r"(?:[\w.\0-]+|\[[\da-fA-F:]+\])(?::[\d\0]+)?"


def name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_secret_name(name: str) -> bool:
    words = name_words(name)
    if not words or words[-1] in _ABOUT_ONE or words[0] in _SWITCHES or _OTHER_KEYS.search(" ".join(words)):
        return False
    return any(map(_SECRET_WORD.search, words))


def is_path(value: str) -> bool:
    return len(value) > 1 and Path(value).is_absolute() and os.path.lexists(value)


def user_info(address: str) -> str:
    """What stands before the host. People paste passwords that hold `/`, `?`, `#` or `@` without encoding them."""
    scheme, _, rest = address.partition("://")
    for at in reversed([match.start() for match in re.finditer("@", rest)]):
        before = rest[:at]
        after_host = re.fullmatch(rf"(?:[^/]*@)?{_HOST}([/?\s].*)", before, re.S)
        in_path = after_host and (":" not in before or (before.endswith("/") and scheme.endswith(("http", "https"))))
        if not in_path and not (after_host and re.search(r"\?[\w-]+=|\s", after_host[1])):
            return before
    return ""


def _in_addresses(text: str) -> Found:
    for address in re.split(r"""[\s,;"'](?=[\w+]+://)""", text):
        user, has_password, password = user_info(address).partition(":")
        if has_password:
            yield "password", password
        if TOKEN_LIKE.search(user) or (not has_password and re.search(r"https?://", address)):
            yield "password", user
    if driver := re.match(r"(?:[\w-]+=)?[\w.-]+:(.+)@(?:tcp|unix)\(", text):  # Go's form, which has no scheme
        yield "password", driver[1]
    if oracle := re.search(r"(?:^|[:=])\w+/([^/@\s]+)@(?!sha\d)(?://)?[\w.-]+:\d", text):  # user/password@host:port
        yield "password", oracle[1]


def _in_pairs(text: str) -> Found:
    """In a query, a connection string, JSON or a header: the value after each key that names a secret."""
    for key in _KEY.finditer(text):
        if is_secret_name(key[1]):
            in_query = text[: key.start()].endswith(("?", "&", "#"))
            bare = r"[^&\s]+" if in_query else r"[^;]+" if ";" in text else rf"(?:{_SCHEME.pattern})?\S+"
            if value := re.match(rf"(?s){_QUOTED}|(?![{{\[]\s*[\"'])({bare})", text[key.end() :]):
                yield key[1], value[value.lastindex or 0]


def _unquoted(word: str) -> str:
    quoted = re.fullmatch(_QUOTED, word, re.S)
    return quoted[quoted.lastindex or 0] if quoted else word


def in_setting(name: str, value: str) -> Found:
    """The secrets in a variable, a header or a flag's value."""
    if is_secret_name(name) or (_SCHEME.match(value) and value.count(" ") == 1):
        yield name, value
    yield from _in_addresses(value)
    yield from _in_pairs(value)
    # In an address only what follows the host can be a token, and nothing in a file's path is one.
    tail = value.partition("://")[2].partition("/")[2] if "://" in value else value
    if "://" in value or not re.search(r"[/\\]", value):
        yield from ((f"{name}_secret", token) for token in TOKEN_LIKE.findall(tail.replace("=", " ", 1)))


def in_arguments(argv: Sequence[str], in_shell: bool = False) -> Found:
    for before, argument in pairwise(["", *argv]):
        is_value = _FLAG.fullmatch(before) and not re.fullmatch(r"-[A-Za-z]|--[a-z][a-z\d-]*(=.*)?", argument, re.S)
        if is_value and is_secret_name(before):
            yield before, argument
        elif login := _LOGIN.fullmatch(f"{before}={argument}" if is_value else argument):
            yield "password", login[2]
        elif (named := re.fullmatch(r"([\w.-]+)(?:=(?!=\d)|: )(.*)", argument, re.S)) and is_secret_name(named[1]):
            yield named[1], _unquoted(named[2]) if in_shell else named[2]
        elif " " in argument and not in_shell:  # such as the script of `sh -c`
            yield from in_arguments([_unquoted(word[0]) for word in SHELL_WORD.finditer(argument)], in_shell=True)
        yield from in_setting("arg", argument)


def without_scheme(value: str) -> str:
    """A credential, less the "Bearer" in front of it."""
    return value[scheme.end() :] if (scheme := _SCHEME.match(value)) else value
