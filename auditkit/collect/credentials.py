"""Finding the credentials in a value: by its name, by their place in it, or by their random look."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

SAYS_NOTHING = ("", "true", "false", "yes", "no", "on", "off", "0", "1", "none", "null")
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
SCHEME = re.compile(r"(?i:bearer|basic|token) +")
TOKEN_LIKE = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])(?=[\w+=-]*[A-Za-z\d]{12})[\w+=-]{20,}")
QUOTED = r""""((?:\\.|[^"\\])*)"|'([^']*)'"""
_KEY = re.compile(r"""(?<![\w/@-])(?:([\w-]+)["']?\s*(?:=(?!=\d)|:(?!//))\s*|(--?[\w-]+) +(?!--?[a-z]))""")
_LOGINS = (
    r"[= ][\w.-]+:(.+)@(?:tcp|unix)\(",  # Go's form of an address, which has no scheme
    r"[:= ]\w+/([^/@\s]+)@(?!sha\d)(?://)?[\w.-]+:\d",  # Oracle's: user/password@host:port
    r"(?:^|[= ])(?:-u|--(?:proxy-)?user|--login)[= ](?!\d+:|([^:]+):\1$)[^: ]+:(?!//)(.+)",  # curl's, and not Docker's
)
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


def _in_addresses(text: str) -> Iterator[str]:
    for address in re.split(r"""[\s,;"'](?=[\w+]+://)""", text):
        user, has_password, password = user_info(address).partition(":")
        yield password
        if not has_password and re.search(r"https?://", address):
            yield user


def _in_pairs(text: str) -> Iterator[str]:
    """In a query, a connection string, JSON, a header or a script: the value after each key that names a secret."""
    for key in _KEY.finditer(text):
        if is_secret_name(key[1] or key[2]):
            in_query = text[: key.start()].endswith(("?", "&", "#"))
            bare = r"[^&\s]+" if in_query else r"[^;]+" if ";" in text else rf"(?:{SCHEME.pattern})?\S+"
            if value := re.match(rf"(?s){QUOTED}|(?![{{\[]\s*[\"'])({bare})", text[key.end() :]):
                yield value[value.lastindex or 0]


def without_scheme(value: str) -> str:
    """A credential, less the "Bearer" in front of it."""
    return value[scheme.end() :] if (scheme := SCHEME.match(value)) else value


def in_value(name: str, value: str) -> list[str]:
    """The secrets in the value of a flag, a variable or a header. A NUL in it stands for a `${VARIABLE}`."""
    found = [*_in_addresses(value), *_in_pairs(value)]
    found += [login[login.lastindex or 0] for form in _LOGINS if (login := re.search(form, f"{name}={value}"))]
    if is_secret_name(name) or (SCHEME.match(value) and value.count(" ") == 1):
        quoted = re.fullmatch(QUOTED, value, re.S)
        found.append(quoted[quoted.lastindex or 0] if quoted else value)
    if "://" in value or not re.search(r"[/\\]", value):  # nothing in a file's path is a token
        found += TOKEN_LIKE.findall(value.replace("=", " ", 1))
    secrets = map(without_scheme, found)
    return [s for s in secrets if s.strip().lower() not in SAYS_NOTHING and "\0" not in s and not is_path(s)]
