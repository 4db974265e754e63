"""JSON-RPC as servers write it. The SDK reads no batch, and refuses a whole reply for one bad character."""

import json
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any

import anyio
import httpx2

from auditkit.collect.files import parse_json
from auditkit.model.data import MAX_BYTES, AuditError, Object, as_dict, compact

Listener = Callable[[Object], None]
_START = re.compile(r'(?:\[\s*+)?\{\s*+"')
_STARTS_TRIED = 4
_JSON, _EVENTS = "application/json", "text/event-stream"


def split_messages(text: str) -> tuple[str, list[Object]]:
    """The noise in a text, and the message or batch that ends it. A banner with no line break runs into a reply."""
    for start in islice(_START.finditer(text), _STARTS_TRIED) if '"jsonrpc"' in text else ():
        with suppress(ValueError, RecursionError):
            value = json.loads(rest := text[start.start() :])
            if all("jsonrpc" in as_dict(member) for member in (value if isinstance(value, list) else [value])):
                value = parse_json(rest, "The reply")
                return text[: start.start()], value if isinstance(value, list) else [value]
    return text, []


class _Rewritten(httpx2.AsyncByteStream):
    """The body of a response, with each message on its own and in valid Unicode."""

    def __init__(self, response: httpx2.Response, kind: str, listener: Listener) -> None:
        self.response, self.kind, self.listener = response, kind, listener

    def _messages(self, text: str) -> list[Object]:
        with suppress(AuditError):  # the SDK then gets the text as it came, and names the fault
            messages = split_messages(text)[1]
            for message in messages:
                self.listener(message)
            return messages
        return []

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self.kind == _JSON:
            body = bytearray()
            async for chunk in self.response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise AuditError(f"It sent a reply of over {MAX_BYTES // 10**6} MB.")
            replies = [message for message in self._messages(body.decode(errors="replace")) if "method" not in message]
            yield compact(replies[0]).encode() if replies else bytes(body)
            return
        async for event in httpx2.EventSource(self.response, max_event_size=MAX_BYTES):
            fields = {"event": event.event, "id": event.id or None, "retry": event.retry}
            head = "".join(f"{name}: {value}\n" for name, value in fields.items() if value is not None)
            for data in [*map(compact, self._messages(event.data))] or [event.data.replace("\n", "\ndata: ")]:
                yield f"{head}data: {data}\n\n".encode()

    async def aclose(self) -> None:
        await self.response.aclose()


def _retry_after(response: httpx2.Response) -> float:
    """In seconds. The header holds those, or a date."""
    said = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(float(said) if said[:1].isdecimal() else parsedate_to_datetime(said).timestamp() - time.time(), 0.1)
    return 0


class TolerantClient(httpx2.AsyncClient):
    """Lets the SDK read over HTTP all that we read on stdio. The listener gets each message as it was sent."""

    def __init__(self, listener: Listener, **options: Any) -> None:
        super().__init__(**options)
        self._listener = listener

    async def _when_allowed(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """After a 429 the request is sent again, if the wait that it asks for fits in the time that is left."""
        for backoff in (1, 2, 4, 8):
            response = await super().send(request, **options)
            wait = _retry_after(response) or backoff
            if response.status_code != 429 or anyio.current_time() + wait > anyio.current_effective_deadline():
                return response
            await response.aclose()
            await anyio.sleep(wait)
        return await super().send(request, **options)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await self._when_allowed(request, **options)
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if not response.is_success or kind not in (_JSON, _EVENTS):
            return response
        headers = [(name, value) for name, value in response.headers.raw if not name.lower().startswith(b"content-")]
        return httpx2.Response(
            response.status_code,
            headers=[*headers, (b"content-type", kind.encode())],
            stream=_Rewritten(response, kind, self._listener),
            request=response.request,
        )
