"""A server's process. The SDK's own stdio transport hides the exit code and the noise, and leaves children behind."""

import os
import re
import shutil
import subprocess
import sys
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import psutil
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from auditkit.collect import process_tree
from auditkit.collect.wire import Listener, split_messages
from auditkit.model.data import MAX_BYTES, AuditError
from auditkit.model.settings import Source
from auditkit.model.text import clip

# Beside the SDK's few, what npx and uvx need behind a proxy or a private index.
_PASSED_ON = re.compile(
    r"(?i)(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs|npm_config_(registry|"
    r"cache|cafile)|uv_(\w*index\w*|cache_dir|native_tls)|pip_(\w*index_url|cert)|lang|lc_all|tmpdir|do_not_track"
)
_OUR_START = psutil.Process().create_time()
_KEPT_LINES = 5
_KEPT_BYTES = 16_384
_GRACE_SECONDS = 1.0
_BROKEN = (anyio.ClosedResourceError, anyio.BrokenResourceError, anyio.IncompleteRead, OSError)


def executable(source: Source, env: dict[str, str]) -> str:
    """The program's full path. On Windows this finds `npx.cmd` for `npx`."""
    program = str(Path(source.argv[0]).expanduser()) if source.argv[0].startswith("~") else source.argv[0]
    search = os.pathsep.join([env.get("PATH", ""), str(Path(sys.executable).parent)])
    local = "/" in program or os.sep in program
    if found := shutil.which(str(Path(source.cwd, program).absolute()) if local else program, path=search):
        return str(Path(found).absolute())
    cause = "is not a program that can be run" if local else "is not on PATH"
    raise AuditError(f"{source.argv[0]!r} {cause}. Install it, or give its full path.")


@contextmanager
def _guarded(pid: int, mark: str) -> Iterator[None]:
    """A server has a session of its own, so a closed terminal or a killed kernel would leave it running."""
    argv = [sys.executable, "-P", process_tree.__file__, str(pid), mark, str(_OUR_START)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.kill()


async def _exit_of(process: Process) -> None:
    while process.returncode is None:  # wait() would also wait for children that hold the pipes
        await anyio.sleep(0.02)


class ServerProcess:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.noise: list[str] = []
        self.exit_code: int | None = None
        self.stderr = b""
        self._mark = uuid.uuid4().hex

    @asynccontextmanager
    async def running(self, stdin: Any = subprocess.PIPE, stdout: Any = subprocess.PIPE) -> AsyncIterator[Process]:
        passed = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        env = get_default_environment() | passed | self.source.env | {process_tree.MARK: self._mark}
        argv, cwd = [executable(self.source, env), *self.source.argv[1:]], self.source.cwd or None
        try:
            process = await anyio.open_process(
                argv, stdin=stdin, stdout=stdout, env=env, cwd=cwd, start_new_session=True
            )
        except OSError as error:
            raise AuditError(f"{self.source.argv[0]!r} could not be started: {error}.") from None
        with _guarded(process.pid, self._mark):
            async with anyio.create_task_group() as tasks:
                for stream in (process.stderr, process.stdout) if self.source.url else (process.stderr,):
                    tasks.start_soon(self._keep_tail, stream)
                try:
                    yield process
                finally:
                    with anyio.CancelScope(shield=True):
                        await self._end(process)

    async def _keep_tail(self, stream: Any) -> None:
        """It goes on through a timeout, until `_end` has closed the stream."""
        with anyio.CancelScope(shield=True), suppress(*_BROKEN):
            async for chunk in stream:
                self.stderr = (self.stderr + chunk)[-_KEPT_BYTES:]

    async def _end(self, process: Process) -> None:
        members = process_tree.members(process.pid, self._mark, _OUR_START)
        if process.stdin:
            with anyio.move_on_after(0.1 if self.source.url else _GRACE_SECONDS), suppress(*_BROKEN):
                await process.stdin.aclose()
                await _exit_of(process)
        self.exit_code = process.returncode
        await anyio.to_thread.run_sync(process_tree.end, members, process.pid)
        await anyio.sleep(0.05)  # lets the last of stderr arrive
        with anyio.move_on_after(_GRACE_SECONDS), suppress(*_BROKEN):
            await process.aclose()

    def _messages(self, line: str, listener: Listener) -> list[SessionMessage]:
        noise, sent = split_messages(line)
        for message in sent:
            listener(message)
        try:
            messages = [SessionMessage(jsonrpc_message_adapter.validate_python(raw, by_name=False)) for raw in sent]
        except ValueError:
            noise, messages = line, []
        if noise.strip() and len(self.noise) < _KEPT_LINES:
            self.noise.append(clip(noise.strip(), _KEPT_BYTES))
        return messages

    @asynccontextmanager
    async def stdio(self, listener: Listener) -> AsyncIterator[Any]:
        """The pair of message streams that the SDK's client takes as a transport."""
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](0)

        async def read(stdout: Any) -> None:
            lines = BufferedByteReceiveStream(stdout)
            with to_client, suppress(*_BROKEN):
                while True:
                    try:
                        line = await lines.receive_until(b"\n", MAX_BYTES)
                    except anyio.DelimiterNotFound:
                        raise AuditError(f"It wrote a line of over {MAX_BYTES // 10**6} MB to stdout.") from None
                    for message in self._messages(line.decode(errors="replace"), listener):
                        await to_client.send(message)

        async def write(stdin: Any) -> None:
            with from_client, suppress(*_BROKEN):
                async for sent in from_client:
                    await stdin.send(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

        async with self.running() as process, anyio.create_task_group() as tasks:

            async def watch() -> None:
                await _exit_of(process)
                await anyio.sleep(_GRACE_SECONDS)
                to_client.close()  # a child may hold stdout open after the server has gone

            tasks.start_soon(read, process.stdout)
            tasks.start_soon(write, process.stdin)
            tasks.start_soon(watch)
            with incoming, outgoing:
                yield incoming, outgoing
            tasks.cancel_scope.cancel()
