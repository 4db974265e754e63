"""A connection to a live server through the SDK: raw results, one deadline, and failures named by their cause."""

import logging
import re
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client import advertise
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError
from mcp_types import METHOD_NOT_FOUND, ElicitResult

from auditkit.collect.process import ServerProcess
from auditkit.collect.progress import CANCEL, IN_A_COMMAND, advice, option
from auditkit.collect.secrets import Expanded
from auditkit.collect.signin import REDIRECT_URI, authenticator
from auditkit.collect.wire import TolerantClient
from auditkit.model.data import MAX_BYTES, MAX_DEPTH, AuditError, Json, Object, as_dict, too_deep
from auditkit.model.settings import DEFAULT_TIMEOUT, Source
from auditkit.model.text import clip, one_line

Result = TypeVar("Result")
Progress = Callable[[str], None]

LISTS = {
    "tools": "tools/list", "prompts": "prompts/list", "resources": "resources/list",
    "resourceTemplates": "resources/templates/list",
}  # fmt: skip
# What the SDK gets in place of a result that it might refuse or rewrite.
_EMPTY: dict[str, Object] = {method: {key: []} for key, method in LISTS.items()}
_EMPTY |= {"tools/call": {"content": []}, "resources/read": {"contents": []}}
_ENVELOPE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_ENVELOPE_SINCE = "2026-07-28"
# A server may offer tools with a page only to a client that declares this.
_APPS = ("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})

_MOST_SESSIONS = 4
_LACKS_A_VARIABLE = re.compile(
    r"(?i:environ|\benv\b|not set|api.?key|credential)|\b[A-Z]+_(?:[A-Z]+_)*(?:KEY|TOKEN|URL)\b"
)

# Its tracebacks would repeat our message, and could hold a secret.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error


async def _dismiss(context: Any, params: Any) -> ElicitResult:
    return ElicitResult(action="cancel")


class _NoFaultError(Exception):
    """The server has ended the session, or limits the rate. Both are its right, so neither may become a finding."""


class Session:
    """One attempt to connect. `raw` holds the last result of each method as it was sent."""

    client: Client

    def __init__(self, expanded: Expanded, transport: str, mode: str, auth: httpx2.Auth | None) -> None:
        self.expanded, self.source = expanded, expanded.source
        self.transport, self.mode, self.auth = transport, mode, auth
        self.process = ServerProcess(self.source)
        self.missing_fields: set[str] = set()  # those of the envelope that a list lacked
        self.elicitations: list[Json] = []  # the params of each request for input from the user
        self.raw: dict[str, Object] = {}
        self.shown_to_sdk: list[Object] = []  # tools whose x-mcp-header parameters it must know to call them
        self.connected = self.closed = self.may_renew = False
        self.cold_start_ms = 0
        self.redirect = ""
        self.refusal: httpx2.Response | None = None

    async def _answer(self, message: Any, call_next: Any) -> Object:
        while True:
            try:
                result: Object = await call_next(message)
            except RequestTimeoutError:
                # The SDK gives `server/discover` ten seconds, and would take a slow sign-in for an older server.
                if not (message.method == "server/discover" and self.auth and self.needs_sign_in):
                    raise
            except MCPError as error:
                is_lost = isinstance(error, SessionNotFoundError) and error.code != METHOD_NOT_FOUND
                if self.is_throttled or (is_lost and self.may_renew):
                    raise _NoFaultError from None
                raise
            else:
                return result

    async def _keep_raw(self, message: Any, call_next: Any) -> Object:
        result = await self._answer(message, call_next)
        self.raw[message.method] = result
        if (
            result.get("resultType") == "input_required"
            and "requestState" in result
            and not result.get("inputRequests")
        ):
            return result  # the server is not done yet, and the SDK asks again
        if message.method == "tools/list":
            return _ENVELOPE | {"tools": self.shown_to_sdk}
        if message.method == "initialize":  # a missing name or version must not end the audit
            return result | {"serverInfo": {"name": "", "version": ""}, "capabilities": {}, "instructions": None}
        return _ENVELOPE | _EMPTY[message.method] if message.method in _EMPTY else result

    def _hear(self, message: Object) -> None:
        if message.get("method") == "elicitation/create":
            self.elicitations.append(message.get("params"))

    async def ask(self, method: str, subject: str | None, patience: float | None) -> Object:
        """The raw result of a list at a cursor, or of reading an address."""
        client = self.client
        lists: dict[str, Callable[..., Awaitable[object]]] = {
            "tools/list": client.list_tools, "prompts/list": client.list_prompts,
            "resources/list": client.list_resources, "resources/templates/list": client.list_resource_templates,
        }  # fmt: skip
        with anyio.move_on_after(patience) as waiting:
            try:
                await (lists[method](cursor=subject) if method in lists else client.read_resource(subject or ""))
            except ConnectionClosedError:
                self.closed = self.transport != "http"  # there, each request has a connection of its own
                raise
        if waiting.cancelled_caught:
            raise AuditError("no answer")
        result = self.raw[method]
        if too_deep([[[result]]]):  # a snapshot holds it this much deeper
            raise AuditError(f"Its reply to {method} is nested deeper than the limit of {MAX_DEPTH} levels.")
        if method in lists and client.protocol_version >= _ENVELOPE_SINCE:
            self.missing_fields |= {key for key in _ENVELOPE if result.get(key) is None}
        return result

    def error_text(self, error: Exception) -> str:
        """A server's error, short and with no secret."""
        return clip(self.expanded.redact(str(error)), 200) or "an error"

    async def _see(self, response: httpx2.Response) -> None:
        if response.request.method != "POST" and self.transport != "sse":
            return  # the optional stream may fail while all else works
        if response.has_redirect_location:
            target = response.url.join(response.headers["location"]).copy_with(query=None, userinfo=b"")
            same_origin = (target.host, target.port) == (response.url.host, response.url.port)
            self.redirect = f"{response.status_code} to {target.path if same_origin else target}"
        self.refusal = None if response.is_success else response

    def _http_client(self, **_: Any) -> httpx2.AsyncClient:
        hooks = {"response": [self._see]}
        return TolerantClient(self._hear, headers=self.source.headers, auth=self.auth, timeout=None, event_hooks=hooks)

    async def _await_port(self, process: anyio.abc.Process) -> None:
        url = httpx2.URL(self.source.url)
        while process.returncode is None:
            try:
                return await (await anyio.connect_tcp(url.host, url.port or 80)).aclose()
            except OSError:
                await anyio.sleep(0.1)
        raise ConnectionError("it never listened")

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        started, url = time.monotonic(), self.source.url
        async with AsyncExitStack() as stack:
            if url and self.source.command:
                await self._await_port(await stack.enter_async_context(self.process.running()))
            if self.transport == "stdio":
                transport: Any = self.process.stdio(self._hear)
            elif self.transport == "sse":
                transport = sse_client(url, httpx_client_factory=self._http_client, max_sse_event_size=MAX_BYTES)  # type: ignore[arg-type]
            else:
                http = await stack.enter_async_context(self._http_client())
                transport = streamable_http_client(url, http_client=http, max_sse_event_size=MAX_BYTES)
            client = Client(
                transport,
                middleware=[self._keep_raw],
                cache=None,
                mode=self.mode,
                validate_tool_results=False,
                input_required_max_rounds=sys.maxsize,  # the deadline ends them
                extensions=[advertise(*_APPS)],
                elicitation_callback=_dismiss,
            )
            self.client = await stack.enter_async_context(client)
            self.connected, self.cold_start_ms = True, round((time.monotonic() - started) * 1000)
            yield

    @property
    def greeting(self) -> Object:
        """The server's info, capabilities and instructions, from either kind of handshake."""
        greeting = self.raw.get("initialize") or self.raw.get("server/discover", {})
        return {"serverInfo": as_dict(greeting.get("_meta")).get("io.modelcontextprotocol/serverInfo")} | greeting

    @property
    def needs_sign_in(self) -> bool:
        return self.refusal is not None and self.refusal.status_code in (401, 403)

    @property
    def is_throttled(self) -> bool:
        return self.refusal is not None and self.refusal.status_code == 429

    @property
    def server_error(self) -> bool:
        return self.refusal is not None and self.refusal.is_server_error

    def explain(self, error: BaseException, timeout: float) -> str:
        leaves = list(_leaves(error))
        first = next((leaf for leaf in leaves if isinstance(leaf, AuditError)), leaves[0])
        if isinstance(first, AuditError):
            return str(first)
        if isinstance(first, PreRegistrationRequiredError):
            where = advice(
                "with --client-id" if IN_A_COMMAND.get() else "as `client_id` in `oauth=`", "under “Client ID”"
            )
            return (
                f"Sign-in needs a registered client. Register one with the redirect address {REDIRECT_URI}, "
                f"and give its ID {where}."
            )
        if isinstance(first, OAuthError):
            return f"Sign-in failed: {str(first).rstrip('.')}. Check the {advice('`oauth`', 'OAuth')} settings."
        longer = advice(option("--timeout"), "“Timeout” under “More settings” in the start form")
        if isinstance(first, TimeoutError) and self.needs_sign_in and self.source.oauth.get("flow") == "browser":
            return f"Sign-in was not finished in the browser within {timeout:g} s. Try again, or raise {longer}."
        if self.needs_sign_in and self.refusal is not None:
            refused = "The credentials were refused. " if self.source.oauth or self.source.headers else ""
            return f"Sign-in is needed (HTTP {self.refusal.status_code}). {refused}" + advice(
                "Pass a token with --header 'Authorization: Bearer ${VARIABLE}', or use --oauth."
                if IN_A_COMMAND.get()
                else 'Give the Source headers={"Authorization": "Bearer ${VARIABLE}"}, or oauth={"flow": "browser"}.',
                "In the start form, fill in “Token”, or choose “OAuth” under “More settings”.",
            )
        if isinstance(first, TimeoutError):
            noise = f" Its stdout held only text such as {self.process.noise[0]!r}." if self.process.noise else ""
            return f"No answer within {timeout:g} s.{noise} A first start can be slow: raise {longer}."
        if self.process.exit_code is not None and isinstance(first, ConnectionClosedError | ConnectionError):
            said = f" It wrote {self.process.noise[0]!r} to stdout." if self.process.noise else ""
            return f"It exited with code {self.process.exit_code} before it answered.{said}"
        if self.refusal is not None and self.refusal.has_redirect_location:
            return f"It redirects ({self.redirect}), and credentials do not follow. Use that address if you trust it."
        if self.refusal is not None:
            mend = "The fault is on its side: try again later." if self.server_error else "Check the address."
            if self.is_throttled:
                mend = f"It limits the rate of requests: try again later, or raise {longer}."
            return f"It answered HTTP {self.refusal.status_code} {self.refusal.reason_phrase}. {mend}"
        for cause in _leaves(first.__cause__ or first):
            if isinstance(first, httpx2.TransportError) or isinstance(cause, httpx2.TransportError | OSError):
                return f"Cannot connect: {str(first) or type(cause).__name__}. Check the address."
        return f"The exchange failed: {str(first) or type(first).__name__}."


def _last_words(session: Session) -> str:
    """The end of the server's stderr, and advice on variables if it seems to lack one."""
    said = session.expanded.redact(session.process.stderr.decode(errors="replace")).strip().splitlines()[-6:]
    tail = clip(one_line(" ⏎ ".join(said))[::-1], 600)[::-1]
    how = advice(f"with {option('--env')}", "under “Token” or “Variables” in the start form")
    hint = f" ⏎ It gets only a few environment variables: pass others {how}." if _LACKS_A_VARIABLE.search(tail) else ""
    return f" The end of its stderr: {tail}{hint}" if tail else ""


def _attempts(source: Source) -> list[tuple[str, str]]:
    """A server that crashes on `server/discover` gets a second start, and an address is tried both ways."""
    if not source.url:
        return [("stdio", "auto"), ("stdio", "legacy")]
    both = [("http", "auto"), ("http", "legacy"), ("sse", "legacy")]
    if source.url.partition("?")[0].rstrip("/").endswith("/sse"):
        both.insert(0, both.pop())
    return [attempt for attempt in both if source.transport in ("", attempt[0])]


async def connect(expanded: Expanded, work: Callable[[Session], Awaitable[Result]]) -> Result:
    """Do the work on the first kind of connection that the server takes."""
    source, timeout = expanded.source, expanded.source.timeout or DEFAULT_TIMEOUT
    deadline, auth = anyio.current_time() + timeout, authenticator(source)
    causes: list[str] = []
    attempts = _attempts(source)
    renewals = 0
    for position, (transport, mode) in enumerate(attempts):
        session, results = Session(expanded, transport, mode, auth), []
        session.may_renew = renewals < _MOST_SESSIONS - 1
        # An endpoint of the other kind may never answer, so it cannot have all the time.
        share = 0.5 if not causes and len(attempts) == 3 and not source.oauth and not source.command else 1
        try:
            with anyio.fail_after((deadline - anyio.current_time()) * share) as scope:
                async with session.open():
                    scope.deadline = deadline
                    results.append(await work(session))
                    scope.deadline = min(deadline, anyio.current_time() + 2)  # for the goodbye
        except Exception as error:
            if not results and not session.is_throttled and any(isinstance(e, _NoFaultError) for e in _leaves(error)):
                attempts.insert(position + 1, (transport, mode))  # a cursor does not outlive its session: start over
                renewals += 1
            elif not results:
                cause = clip(one_line(expanded.redact(session.explain(error, timeout))), 500)
                causes.append(cause + _last_words(session))
                if session.connected or session.needs_sign_in or session.is_throttled or cause.startswith("Sign-in"):
                    raise AuditError(causes[-1]) from None
                if isinstance(error, TimeoutError) and transport == "http":
                    attempts[:] = [attempt for attempt in attempts if attempt != ("http", "legacy")]
        if results:
            return results[0]
        if causes and anyio.current_time() >= deadline:
            break
    raise AuditError(causes[0] if source.url else causes[-1])


def wait_for(task: Callable[[], Awaitable[Result]], progress: Progress) -> Result:
    """Run a task in a thread of its own, so that this is a plain call that can be interrupted."""
    started, cancel = time.monotonic(), CANCEL.get() or threading.Event()
    if cancel.is_set():
        raise AuditError("It was cancelled.")
    with start_blocking_portal() as portal:
        future = portal.start_task_soon(task)
        try:
            while not cancel.is_set():
                try:
                    return future.result(timeout=1)
                except TimeoutError:
                    progress(f"waiting, {time.monotonic() - started:.0f} s")
            raise AuditError("It was cancelled.")
        finally:
            future.cancel()
