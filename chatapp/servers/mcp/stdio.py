"""The pipes to a local server. The SDK's own transport would read without a limit, and write at any time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from chatapp.lib import internals
from chatapp.servers.mcp import messages, programs
from chatapp.servers.mcp.wire import LARGEST_REPLY, MOST_LINES, Wire
from chatapp.servers.models import Server

KEPT_COMPLAINTS = 100_000  # bytes, from the end of its standard error
COMPLAINTS_PER_SECOND = 5_000_000  # bytes. A program that writes faster is made to wait.
LAST_WORDS_SECONDS = 0.5
_CLOSED = (anyio.ClosedResourceError, anyio.BrokenResourceError, OSError)


@asynccontextmanager
async def connect(server: Server, wire: Wire) -> AsyncIterator[Any]:
    """Starts the program, and ends it with all that it started."""
    process = await anyio.open_process(
        [server.command, *server.args],
        env=get_default_environment() | programs.environment(server),
        cwd=server.cwd or None,
        start_new_session=True,
    )
    assert process.stdin
    assert process.stdout
    assert process.stderr
    arrivals, inbox = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outbox, departures = anyio.create_memory_object_stream[SessionMessage]()
    has_complained = anyio.Event()
    with arrivals, inbox, outbox, departures:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_read, process.stdout, arrivals, wire)
            tasks.start_soon(_write, departures, process.stdin, arrivals, wire)
            tasks.start_soon(_keep_complaints, process.stderr, wire, has_complained)
            try:
                yield inbox, outbox
            finally:
                inbox.close()
                with anyio.CancelScope(shield=True):
                    await _stop(process, has_complained)
                tasks.cancel_scope.cancel()


async def _stop(process: Process, has_complained: anyio.Event) -> None:
    assert process.stdin
    try:
        with suppress(*_CLOSED):
            await process.stdin.aclose()
        # Standard error says why a program has ended, and its last words may still be in the pipe.
        with anyio.move_on_after(LAST_WORDS_SECONDS):
            await has_complained.wait()
        await internals.stop_mcp_program(process)
    finally:
        internals.close_mcp_program(process)  # A cancellation may have cut the rest short.


async def _read(stdout: ByteReceiveStream, arrivals: ObjectSendStream[SessionMessage | Exception], wire: Wire) -> None:
    unfinished = bytearray()
    with suppress(*_CLOSED):
        async with arrivals:
            async for chunk in stdout:
                wire.received += len(chunk)
                wire.lines += chunk.count(b"\n")
                # The counts start afresh with each piece of work, and one line can outlast several of those.
                if max(wire.received, len(unfinished)) > LARGEST_REPLY or wire.lines > MOST_LINES:
                    wire.too_large = True
                    return
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    line = (unfinished + end).decode(errors="replace")
                    unfinished.clear()
                    if line.lstrip().startswith("{"):  # many programs also print a banner or a log here
                        await arrivals.send(internals.parse_mcp_line(messages.mend(line.encode()).decode()))
                unfinished += rest


async def _write(
    departures: ObjectReceiveStream[SessionMessage],
    stdin: ByteSendStream,
    arrivals: ObjectSendStream[SessionMessage | Exception],
    wire: Wire,
) -> None:
    with suppress(*_CLOSED):
        async with arrivals:  # closing this tells the SDK that no answer will come
            async for departure in departures:
                line = departure.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                if getattr(departure.message, "method", "") == "tools/call":
                    if not wire.is_in_time():
                        return
                    wire.call_left = True
                await stdin.send(line)


async def _keep_complaints(stderr: ByteReceiveStream, wire: Wire, has_ended: anyio.Event) -> None:
    with suppress(*_CLOSED):
        async for chunk in stderr:
            wire.complaints = (wire.complaints + chunk)[-KEPT_COMPLAINTS:]
            await anyio.sleep(len(chunk) / COMPLAINTS_PER_SECOND)
    has_ended.set()
