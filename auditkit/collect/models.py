"""Asking a model: at an OpenAI-compatible endpoint, or through the user's own program."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlsplit

from auditkit.collect.files import decode, parse_json
from auditkit.collect.progress import option, progress_line
from auditkit.collect.redaction import redactor
from auditkit.collect.secrets import clear_secrets
from auditkit.model.data import MAX_BYTES, AuditError, Json, Object, as_dict, as_list, as_text, compact, digest, lookup
from auditkit.model.settings import Source, split_command
from auditkit.model.text import clip, one_line, quote

_OPENAI_KEY = "OPENAI_API_KEY"
_RETRIES = 4
_LEAST_SHARE = 0.7  # of our count, since the model's tokenizer is not ours
_ANSWER_TOKENS, _CALL_TOKENS = 25_000, 8_000  # with the model's thinking; some servers' default is far less
_SPENT = re.compile(r"insufficient_quota|credit.balance|billing_hard|billing_not|(spend|usage)_limit_|PerDay", re.I)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|(prompt|input|request) (is )?too (long|large)|input token count|max.model.len",
    re.IGNORECASE,
)
# An error about a tool quotes its name, which may hold any word.
_ABOUT_A_TOOL = re.compile(r"(?i)schema|\btools?[\[.]\d|(function|tool)s?[ _](name|decl|call|\\?['\"`])")
_LOWER_CONTEXT = "Lower --context (`context=` in Python), or give the model a larger context."
_RAISE_CONTEXT = "Give the model a larger context, or choose another model."
_PING = {
    "type": "function",
    "function": {"name": "ping", "description": "Sends a ping.", "parameters": {"type": "object", "properties": {}}},
}


class _Refusal(AuditError):
    """An error that the endpoint sent."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__(message)
        self.body = body


def _base_address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.strip().isprintable()
    except ValueError:
        usable = False
    if not usable:
        raise AuditError("The endpoint must be an http(s) address, such as http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise AuditError(f"Give the endpoint's address without a password or a query, and use {option('--key-env')}.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    # Neither message names the variable, as people paste the key in its place.
    if not key and variable != _OPENAI_KEY:
        raise AuditError(
            f"The variable named by {option('--key-env')} is not set. Put the key in it, and give only its name."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise AuditError("The key's variable holds a space or a character that no key has. Set it again.")
    return key


def _tokens_read(reply: Object) -> int:
    """0 if the server does not say."""
    tokens = lookup(reply, "/usage/prompt_tokens")
    return max(tokens, 0) if isinstance(tokens, int) else 0


def _ran_out(reply: Object) -> bool:
    return bool(lookup(reply, "/choices/0/finish_reason") == "length")


def _first_call(reply: Object) -> Object:
    return as_dict(lookup(reply, "/choices/0/message/tool_calls/0/function"))


class Endpoint:
    """A model at an OpenAI-compatible address. OPENAI_API_KEY goes only to OpenAI, or to OPENAI_BASE_URL."""

    def __init__(self, url: str, model: str, key_variable: str = _OPENAI_KEY, timeout: float = 600) -> None:
        if not url or not model.strip():
            raise AuditError(
                f"Give both the address and the model's name: {option('--endpoint')} URL and {option('--model')}."
            )
        self.name, self._url, self._timeout = model.strip(), _base_address(url), timeout
        self.identity = digest(f"{self._url} {self.name}")
        self._host = urlsplit(self._url).netloc
        self._variable = key_variable or _OPENAI_KEY
        self._is_openai = bool(re.match(r"https://([a-z]+\.)?api\.openai\.com(/|$)", self._url)) or (
            self._url == os.environ.get("OPENAI_BASE_URL", "").rstrip("/")
        )
        self._key = _read_key(self._variable) if self._is_openai or self._variable != _OPENAI_KEY else ""
        self._redact = redactor({self._key: "KEY"})
        self._calls_tools = False
        self._refused: set[str] = set()  # the optional parts of a request that this endpoint does not take

    def ask(self, text: str, tokens: int) -> str:
        """The model's answer, also if it was cut off at its end. `tokens` is our count of the text."""
        reply = self._complete(text, _LOWER_CONTEXT, max_tokens=_ANSWER_TOKENS)
        self._require_whole(reply, text, tokens, _LOWER_CONTEXT)
        content = lookup(reply, "/choices/0/message/content")
        answer = as_text(content) or "".join(as_text(as_dict(part).get("text")) for part in as_list(content))
        # Thinking may come with no opening tag, and what it holds is a draft.
        if _ran_out(reply) and not re.match(r"\s*[`{\[]", answer.rpartition("</think>")[2]):
            raise AuditError(f"{self.name} ran out of tokens before its answer began. {_LOWER_CONTEXT}")
        if answer.strip():
            return answer
        refusal = clip(one_line(as_text(lookup(reply, "/choices/0/message/refusal"))), 200)
        raise AuditError(f"{self.name} gave no answer ({refusal or 'it is empty'}). Try again, or try another.")

    def pick(self, prompt: str, tools: list[Object], tokens: int) -> tuple[str | None, str]:
        """The name and arguments of the model's first call, if it makes one. It must read at least `tokens`."""
        try:
            reply = self._complete(prompt, _RAISE_CONTEXT, tools=tools, temperature=0, max_tokens=_CALL_TOKENS)
        except _Refusal as refusal:
            if "tool_use_failed" in refusal.body:  # Groq checks a call itself, and keeps a bad one back
                return "(a call that the endpoint refused)", ""
            raise
        if _ran_out(reply):
            raise AuditError(
                f"{self.name} ran out of tokens on the prompt {quote(prompt, 60)}, so its choice is not known. "
                f"{_RAISE_CONTEXT}"
            )
        call = _first_call(reply)
        if not (call or self._calls_tools or self._answers_a_ping()):
            raise AuditError(
                f"{self.name} made no call even when told to: the server drops `tools`, or the model cannot call them. "
                "Turn on tool calling in the server, or choose another model."
            )
        self._calls_tools = True
        self._require_whole(reply, prompt, tokens, _RAISE_CONTEXT, tools=tools)
        if not call:
            return None, ""
        arguments = call.get("arguments") or ""
        return as_text(call.get("name")) or "(no name)", arguments if isinstance(arguments, str) else compact(arguments)

    def _answers_a_ping(self) -> bool:
        return bool(_first_call(self._complete("Call the tool ping now.", "", tools=[_PING], max_tokens=_CALL_TOKENS)))

    def _require_whole(self, reply: Object, text: str, tokens: int, advice: str, **options: Json) -> None:
        """Some servers cut a prompt to their context, and show it only in their count of its tokens."""
        read = _tokens_read(reply)
        cut = 0 < read < tokens * _LEAST_SHARE
        if not cut and read > 2000 and read % 1024 in (0, 1023):
            # That is a context's size, or chance. If a longer prompt counts no more, it is the context.
            cut = _tokens_read(self._complete(text + "\n." * 20, advice, max_tokens=16, **options)) <= read
        if cut:
            raise AuditError(f"{self._host} cut the prompt: the model read only {read:,} tokens of it. {advice}")

    def _complete(self, text: str, if_too_long: str, **options: Json) -> Object:
        if "max_tokens" in self._refused:  # OpenAI's reasoning models want the newer name, which Mistral refuses
            wanted = options | {"max_completion_tokens": options["max_tokens"]}
        else:
            wanted = options
        sent = {key: value for key, value in wanted.items() if key not in self._refused}
        status, body = self._post({"model": self.name, "messages": [{"role": "user", "content": text}], **sent})
        reply: Json = None
        with suppress(AuditError):
            reply = redactor({self._key: "KEY"}, in_prose=True)(parse_json(body, "The reply"))
        stop = lookup(reply, "/choices/0/finish_reason")
        if stop == "content_filter":
            raise AuditError(f"A content filter at {self._host} held the answer back. Use another endpoint.")
        if status == 200 and isinstance(lookup(reply, "/choices/0/message"), dict) and stop != "error":
            return as_dict(reply)
        too_long = status == 413 or (_TOO_LONG.search(body) and not _ABOUT_A_TOOL.search(body))
        named = {key for key in sent if re.search(rf"\b{key}\b", body) or (too_long and key.startswith("max_"))}
        if status in (400, 413, 422) and (named := named - {"tools"}):
            self._refused |= named
            return self._complete(text, if_too_long, **options)
        places = ("/error/message", "/0/error/message", "/choices/0/error/message", "/error", "/message", "/detail")
        said = next(filter(None, (as_text(lookup(reply, place)) for place in places)), body)
        said = f"HTTP {status}: {clip(one_line(self._redact(said)), 300).rstrip('.')}".rstrip(": ")
        if too_long:
            raise AuditError(f"The prompt is too long for {self.name} ({said}). {if_too_long}")
        raise _Refusal(self._explained(status, said, body), body)

    def _explained(self, status: int, said: str, body: str) -> str:
        if status == 402 or (_SPENT.search(body) and not _ABOUT_A_TOOL.search(body)):
            return f"The quota at {self._host} is spent ({said}). Add credit, or use another endpoint."
        if status in (401, 403) and not self._key:
            needed = f"Set {_OPENAI_KEY}." if self._is_openai else f"Name its variable with {option('--key-env')}."
            return f"{self._host} asks for a key (HTTP {status}). {_OPENAI_KEY} is sent only to OpenAI. {needed}"
        if status == 401:  # its message may show a part of the key
            return f"{self._host} refused the key in {self._variable} (HTTP 401). Check the key."
        if status in (408, 429, 503, 529):
            return f"{self._host} is busy, or limits your requests ({said}). Run this again later."
        advice = "Check the model's name, and the address, which often ends in /v1."
        if status >= 500 or (status == 200 and re.search('"(choices|error)"', body)):
            advice = "Look in the server's log, or try again later."
        elif re.search("schema|tool|function", said):
            advice = "The model may take no tools, or a schema may be at fault: see `auditkit check --clients all`."
        return f"{self._host} gave no chat answer ({said}). {advice}"

    def _post(self, request: Object) -> tuple[int, str]:
        try:
            import openai
        except ImportError:
            raise AuditError("An endpoint needs the package openai. Install auditkit's extra `reader`.") from None
        late = AuditError(
            f"{self._host} did not answer within {self._timeout:g} s. Check the address, or try a faster model."
        )
        deadline, progress = time.monotonic() + self._timeout, progress_line(self.name)

        def before_each_try(sent: Any) -> None:
            if time.monotonic() > deadline:  # or the client would wait as long again, for each retry
                raise late
            if retry := int(sent.headers.get("x-stainless-retry-count", 0)):
                progress(f"trying again ({retry} of {_RETRIES}).")

        with openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=openai.Timeout(self._timeout, connect=min(self._timeout, 20)),
            max_retries=_RETRIES,
            http_client=openai.DefaultHttpxClient(event_hooks={"request": [before_each_try]}),
        ) as client:
            # The client adds headers from OPENAI_* variables, which are not for other vendors.
            own = () if self._is_openai else client.default_headers.keys() - {"Accept", "Content-Type", "User-Agent"}
            headers: dict[str, Any] = dict.fromkeys(own, openai.omit)
            headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit
            try:
                got = client.chat.completions.with_raw_response.create(**request, extra_headers=headers).http_response
            except openai.APIStatusError as error:
                got = error.response
            except openai.APITimeoutError:
                raise late from None
            except openai.APIConnectionError as error:
                cause = one_line(self._redact(str(error.__cause__ or error))).rstrip(".")
                raise AuditError(f"{self._host} could not be reached ({cause}). Check that the server runs.") from None
            return got.status_code, got.text


class Command:
    """The user's own program, with the text on stdin and the answer on stdout. No shell reads the command."""

    def __init__(self, command: str, timeout: float = 1800) -> None:
        argv = split_command(command)
        if not argv or re.match(r"\w+=", argv[0]):
            raise AuditError("The command must start with a program. No shell runs it, so set variables beforehand.")
        self.name, self._source, self._timeout = Path(argv[0]).name, Source(argv, env=dict(os.environ)), timeout

    def ask(self, text: str, tokens: int) -> str:
        from auditkit.collect.session import wait_for

        code, out, err = wait_for(lambda: self._run(text), lambda state: None)
        if len(out) > MAX_BYTES:
            raise AuditError(f"{self.name} wrote over {MAX_BYTES // 10**6} MB, and was ended. Check the command.")
        env = {name: value for name, value in self._source.env.items() if "${" not in value}
        secrets = clear_secrets(Source(self._source.argv, env=env))
        if code == 0 and out.strip():
            return as_text(redactor(secrets, in_prose=True)(decode(out)))
        said = one_line(redactor(secrets)(decode(err.strip() or out)))[-300:].rstrip(".")
        if code and _TOO_LONG.search(said):
            raise AuditError(f"The prompt is too long for {self.name} ({said}). {_LOWER_CONTEXT}")
        late = f"did not finish within {self._timeout:g} s, and was ended"
        what = late if code is None else f"ended with status {code}" if code else "wrote no answer"
        what = f"{what} ({said})" if said else what
        raise AuditError(f"{self.name} {what}. It must read the text on stdin, and answer on stdout.")

    async def _run(self, text: str) -> tuple[int | None, bytes, bytes]:
        """The exit status, if it ended by itself; its stdout; and the end of its stderr."""
        import anyio

        from auditkit.collect.process import ServerProcess

        program = ServerProcess(self._source)
        with TemporaryFile() as question, TemporaryFile() as answer:
            question.write(text.encode(errors="replace"))
            question.seek(0)
            async with program.running(question, answer) as process:
                with anyio.move_on_after(self._timeout):
                    while process.returncode is None and os.fstat(answer.fileno()).st_size <= MAX_BYTES:
                        await anyio.sleep(0.02)
                code = process.returncode
            answer.seek(0)
            return code, answer.read(MAX_BYTES + 1), program.stderr
