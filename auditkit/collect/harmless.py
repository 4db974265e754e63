"""Parting what says which server a source is from its values, any of which could be a password.

No value is harmless by its look, since a password can look like anything. In the texts here, a NUL stands for a
`${VARIABLE}`.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from auditkit.collect import credentials

Change = Callable[[str, str], str]  # from the name that a value is given under, and the value, to what takes its place

LAUNCHERS = re.compile(
    r"(?i)(npx|npm|uvx?|bunx?|deno|node|tsx|pipx|pnpm|yarn|py(thon[\d.]*)?|\$\{python\}|docker|podman|run|dlx)(\.\w+)?"
)
WRAPPERS = frozenset("env unshare sudo doas nice nohup timeout exec ssh wsl cmd sh bash zsh".split())
# The options of launchers and wrappers. After any other, we cannot tell the program from that option's value.
_SWITCHES = frozenset("-y --yes -q --quiet -i -t -it --rm --init -m -n -rn -jar /c tool compose --frozen -A".split())
_WITH_A_PACKAGE = frozenset("--from --with --package".split())
_WITH_A_VALUE = _WITH_A_PACKAGE | {*"-e -p -v -w --env --env-file --python --directory --name --network".split()}
# Subcommands, and parts of an endpoint's path.
_STOCK_WORDS = re.compile(r"run|serve|servers?|start|mcp|stdio|http|sse|api|stream|messages|v\d{1,2}|&&")
# The last word of a name that says what its value is. Only a place may hold `/` or `:`, which also join a login.
_SETTINGS = frozenset(
    "region level mode env environment port type transport format lang language locale profile provider version team "
    "org project database db schema user username toolsets tools features sslmode log encoding browser timeout limit "
    "python network".split()
)
_PLACES = frozenset(
    "host hostname volume dir directory folder file path repo repository branch tz timezone model accept".split()
)
_NAME = r"[A-Za-z]{1,24}\d?(?:[._-](?:[A-Za-z]{1,24}\d?|\d))*"
_FLAG = re.compile(rf"--(?=[a-z]){_NAME}|-[A-Za-z]|-lc|-jar")
_PACKAGE = re.compile(r"(?:\w+:)?@?[a-z][a-z\d._/-]*(?:\[[\w,-]+\])?(?:(?:@|[=>~]=|:)(?:[a-z]*[\d.]*|\^?v?\d[\w.-]*))?")
_PROGRAM = re.compile(rf"{_PACKAGE.pattern}|.*\.(?:py|[cm]?[jt]s|jar|sh|exe)")
_OF_A_SERVER = re.compile(r"^@[\w.-]+/|(?:^|[/_.-])mcp(?:[/_.@-]|$)")
_PLAIN_WORD = re.compile(r"[a-z]{,14}|[A-Z]{,14}|[A-Z][a-z]{1,14}|[vV]?\d{1,6}[a-z]{,2}|[a-z]\d|\x00")
_SHELL_WORD = re.compile(rf"(?:{credentials.QUOTED}|\\.|\S)+", re.S)
_ADDRESS = re.compile(r"(?is)([a-z][\w+:]*://|)((?:\[[\da-f:]+\]|[\w.\0-]*)(?::[\d\0]+)?)(/[^?#;]*|)([?#;].*|)")


def is_plain(text: str, joints: str = r"[ ,.:/\\~_-]") -> bool:
    """Words and small numbers, such as `us-east-1`."""
    return all(map(_PLAIN_WORD.fullmatch, re.split(joints, text)))


def is_harmless(name: str, value: str, cwd: str) -> bool:
    """Whether a value is known to be no password: a yes or no, a file that is there, or what its name says it is."""
    file, kind = Path(cwd, value.replace("~/", f"{Path.home()}/", 1)), "".join(credentials.name_words(name)[-1:])
    if value.lower() in credentials.SAYS_NOTHING or (file.is_absolute() and os.path.lexists(file)):
        return True
    if kind in _PLACES or value.startswith("\0/"):
        return is_plain(value)
    return kind in _SETTINGS and is_plain(value, "[,._-]")


def _names_a_server(word: str) -> bool:
    is_package = _PACKAGE.fullmatch(word) and _OF_A_SERVER.search(word) and is_plain(word, r"\W|_")
    return bool(is_package or _STOCK_WORDS.fullmatch(word))


def in_address(text: str, change: Change) -> str:
    """The address with each value changed. Its scheme, its host and the keys of its query stay."""
    login = credentials.user_info(text)
    parts = _ADDRESS.fullmatch(text.replace(f"{login}@", "", 1) if login else text)
    if not parts:
        return change("address", text)
    scheme, host, path, query = parts.groups()
    if login:
        user, colon, password = login.partition(":")
        is_a_token = not password and re.search("(?i)http|redis", scheme)
        login = f"{change('password' if is_a_token else 'user', user)}{colon}{change('password', password)}@"
    # Of a web address, any part of the path can be what opens it.
    is_a_name = re.match("git|file|sqlite", scheme) or (re.match("(?i)(?!http|ws).", scheme) and "@" not in path)
    name = "database" if is_a_name else "address"
    path = re.sub(r"[^/@]+", lambda step: step[0] if _names_a_server(step[0]) else change(name, step[0]), path)
    pairs = re.findall(rf"(?s)(.)(?:({_NAME})(=)(?!=))?([^&]*)", query)
    query = "".join(f"{mark}{key}{equals}{change(key or 'query', value)}" for mark, key, equals, value in pairs)
    return f"{scheme}{login}{host}{path}{query}"


def in_setting(name: str, value: str, change: Change) -> str:
    """The value of a flag, a variable or a header, changed. Of an address, the host stays."""
    is_address = re.match(r"(?s)[a-z][\w+:]*://(?!.*@(tcp|unix)\()", value) and not credentials.is_secret_name(name)
    return in_address(value, change) if is_address else change(name, value)


def _in_argument(flag: str, word: str, change: Change) -> str:
    if flag in ("-e", "--env") and re.fullmatch(r"[A-Z]+(?:_[A-Z\d]+)+", word):
        return word  # the name of a variable to pass on
    if not credentials.is_secret_name(flag):
        name, separator, value = re.split(r"(=|: |$)", word, maxsplit=1)
        if separator == "=" and _FLAG.fullmatch(name):
            return f"{name}={_in_argument(name, value, change)}"
        is_one_pair = separator != "=" or not re.search(r"[ ;]\w+=", value)  # and no connection string
        if value.strip("=") and re.fullmatch(_NAME, name) and is_one_pair:
            return f"{name}{separator}{in_setting(name, value, change)}"
    return in_setting(flag or "argument", word, change)


def _in_script(text: str, change: Change) -> str:
    words = in_command([word[0] for word in _SHELL_WORD.finditer(text)], change)
    return _SHELL_WORD.sub(lambda _: next(words), text)


def in_command(argv: Sequence[str], change: Change) -> Iterator[str]:
    """Each word of a command, with its value changed. The program, its package and the flags' names stay."""
    program_is_next, in_wrapper = True, False
    for before, word in pairwise(["", *argv]):
        switches = _SWITCHES if program_is_next else ()
        flag = before if _FLAG.fullmatch(before) and before not in switches else ""  # whose value this word may be
        name = re.split(r"[/\\]", word)[-1]
        starts_another = name in WRAPPERS or LAUNCHERS.fullmatch(name)
        has_its_form = starts_another or _PROGRAM.fullmatch(word) or not (before or "=" in word)
        may_be_program = program_is_next and has_its_form and not credentials.in_value(flag, word)
        if _FLAG.fullmatch(word) or word in ("--", "${python}", *switches):
            yield word
        elif in_wrapper and flag in ("-c", "-lc"):
            yield _in_script(word, change)
        elif may_be_program and flag in ("", *_WITH_A_PACKAGE):
            yield word
            program_is_next, in_wrapper = bool(starts_another or flag), name in WRAPPERS
        elif _names_a_server(word) and (may_be_program or not flag):
            yield word
            program_is_next = word == "&&"
        else:
            yield _in_argument("--volume" if program_is_next and flag == "-v" else flag, word, change)
            program_is_next &= flag in _WITH_A_VALUE or "=" in word or word.isdecimal() or bool(flag and in_wrapper)
