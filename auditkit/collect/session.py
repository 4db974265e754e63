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
from mcp_types import METHOD_NOT_FOUND, SERVER_INFO_META_KEY, ElicitResult

from auditkit.collect.process import ServerProcess
from auditkit.collect.progress import CANCEL, advice, option
from auditkit.collect.secrets import Expanded
from auditkit.collect.signin import REDIRECT_URI, authenticator
from auditkit.collect.wire import TolerantClient
from auditkit.model.data import MAX_BYTES, MAX_DEPTH, AuditError, Json, Object, as_dict, too_deep
from auditkit.model.settings import DEFAULT_TIMEOUT, Source
from auditkit.model.text import clip, one_line

Result = TypeVar("Result")
Progress = Callable[[str], None]

ENVELOPE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}  # of a list, since 2026-07-28
# A server may offer tools with a page only to a client that declares this.
_APPS = ("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})

_MOST_RENEWALS = 3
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


class _AsSent(Exception):
    """Carries a result past the SDK, which would refuse or rewrite it."""


class Session:
    """One attempt to connect, and all that was seen of it."""

    client: Client

    def __init__(self, expanded: Expanded, transport: str, mode: str, auth: httpx2.Auth | None) -> None:
        self.expanded, self.source = expanded, expanded.source
        self.transport, self.mode, self.auth = transport, mode, auth
        self.process = ServerProcess(self.source)
        self.greeting: Object = {}  # the server's info, capabilities and instructions, from either kind of handshake
        self.missing_fields: set[str] = set()  # those of the envelope that a list lacked
        self.elicitations: list[Json] = []  # the params of each request for input from the user
        self.shown_to_sdk: list[Object] | None = None  # during a call: it must know the x-mcp-header parameters
        self.connected = self.closed = self.may_renew = False
        self.cold_start_ms = 0
        self.redirect = ""
        self.status = 0  # of the last HTTP response, if that was no success

    async def _intercept(self, message: Any, call_next: Any) -> Object:
        if message.method == "tools/list" and self.shown_to_sdk is not None:
            return ENVELOPE | {"tools": self.shown_to_sdk}
        try:
            result: Object = await call_next(message)
        except MCPError as error:
            if isinstance(error, RequestTimeoutError) and self.auth and self.needs_sign_in:
                # The SDK gives `server/discover` ten seconds, and would take a slow sign-in for an older server.
                return await self._intercept(message, call_next)
            is_lost = isinstance(error, SessionNotFoundError) and error.code != METHOD_NOT_FOUND
            if self.status == 429 or (is_lost and self.may_renew):
                raise _NoFaultError from None
            raise
        if message.method in ("initialize", "server/discover"):
            self.greeting = {"serverInfo": as_dict(result.get("_meta")).get(SERVER_INFO_META_KEY)} | result
        if message.method == "initialize":  # a missing name or version must not end the audit
            return result | {"serverInfo": {"name": "", "version": ""}, "capabilities": {}, "instructions": None}
        is_not_done = result.get("resultType") == "input_required" and "requestState" in result
        if not self.connected or message.is_notification or (is_not_done and not result.get("inputRequests")):
            return result  # the SDK goes on with the handshake, or asks again
        raise _AsSent(result)

    def _hear(self, message: Object) -> None:
        if message.get("method") == "elicitation/create":
            self.elicitations.append(message.get("params"))

    async def as_sent(self, request: Awaitable[object], patience: float | None = None) -> Object:
        """The raw result of one of the client's requests, if it comes within `patience` seconds."""
        try:
            with anyio.move_on_after(patience):
                await request
        except ConnectionClosedError:
            self.closed = self.transport != "http"  # there, each request has a connection of its own
            raise
        except _AsSent as sent:
            if too_deep([[[*sent.args]]]):  # a snapshot holds it this much deeper
                raise AuditError(f"Its reply is nested deeper than the limit of {MAX_DEPTH} levels.") from None
            return as_dict(sent.args[0])
        raise AuditError("no answer")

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
        self.status = 0 if response.is_success else response.status_code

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
                middleware=[self._intercept],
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
    def needs_sign_in(self) -> bool:
        return self.status in (401, 403)


def _cause(session: Session, error: BaseException, timeout: float) -> str:
    """Why an attempt failed, and what to do about it."""
    source, status, noise = session.source, session.status, session.process.noise
    longer = advice(option("--timeout"), "“Timeout” under “More settings” in the start form")
    match error:
        case AuditError():
            return str(error)
        case PreRegistrationRequiredError():
            where = advice("as `client_id` in `oauth=`", "under “Client ID”", "with --client-id")
            register = f"Register one with the redirect address {REDIRECT_URI}, and give its ID {where}."
            return f"Sign-in needs a registered client. {register}"
        case OAuthError():
            return f"Sign-in failed: {str(error).rstrip('.')}. Check the {advice('`oauth`', 'OAuth')} settings."
        case TimeoutError() if session.needs_sign_in and source.oauth.get("flow") == "browser":
            return f"Sign-in was not finished in the browser within {timeout:g} s. Try again, or raise {longer}."
        case _ if session.needs_sign_in:
            refused = "The credentials were refused. " if source.oauth or source.headers else ""
            return f"Sign-in is needed (HTTP {status}). {refused}" + advice(
                'Give the Source headers={"Authorization": "Bearer ${VARIABLE}"}, or oauth={"flow": "browser"}.',
                "In the start form, fill in “Token”, or choose “OAuth” under “More settings”.",
                "Pass a token with --header 'Authorization: Bearer ${VARIABLE}', or use --oauth.",
            )
        case TimeoutError():
            said = f" Its stdout held only text such as {noise[0]!r}." if noise else ""
            return f"No answer within {timeout:g} s.{said} A first start can be slow: raise {longer}."
        case ConnectionClosedError() | ConnectionError() if session.process.exit_code is not None:
            said = f" It wrote {noise[0]!r} to stdout." if noise else ""
            return f"It exited with code {session.process.exit_code} before it answered.{said}"
    if session.redirect and httpx2.codes.is_redirect(status):
        return f"It redirects ({session.redirect}), and credentials do not follow. Use that address if you trust it."
    if status:
        mend = "The fault is on its side: try again later." if status >= 500 else "Check the address."
        mend = f"It limits the rate of requests: try again later, or raise {longer}." if status == 429 else mend
        return f"It answered HTTP {status} {httpx2.codes.get_reason_phrase(status)}. {mend}"
    for cause in (error, *_leaves(error.__cause__ or error)):
        if isinstance(cause, httpx2.TransportError | OSError):
            return f"Cannot connect: {str(error) or type(cause).__name__}. Check the address."
    return f"The exchange failed: {str(error) or type(error).__name__}."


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
    attempts, renewals = _attempts(source), 0
    causes: list[str] = []
    # An endpoint of the other kind may never answer, so the first attempt cannot have all the time.
    share = 0.5 if len(attempts) == 3 and not source.oauth and not source.command else 1
    while attempts and not (causes and anyio.current_time() >= deadline):
        session, results = Session(expanded, *attempts[0], auth), []
        session.may_renew = renewals < _MOST_RENEWALS
        try:
            with anyio.fail_after((deadline - anyio.current_time()) * (1 if causes else share)) as scope:
                async with session.open():
                    scope.deadline = deadline
                    results.append(await work(session))
                    scope.deadline = min(deadline, anyio.current_time() + 2)  # for the goodbye
        except Exception as error:
            errors = sorted(_leaves(error), key=lambda leaf: not isinstance(leaf, AuditError))
        if results:
            return results[0]
        if session.status != 429 and any(isinstance(error, _NoFaultError) for error in errors):
            renewals += 1  # a cursor does not outlive its session, so the work starts over
            continue
        causes.append(clip(one_line(expanded.redact(_cause(session, errors[0], timeout))), 500) + _last_words(session))
        if session.connected or session.status == 429 or causes[-1].startswith("Sign-in") or session.needs_sign_in:
            raise AuditError(causes[-1])
        del attempts[0]
        if isinstance(errors[0], TimeoutError) and session.transport == "http":
            attempts = [attempt for attempt in attempts if attempt[0] != "http"]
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
