"""Carries a link over loopback, between two processes of one node.

A Ray call costs a millisecond of CPU, and a write to a socket a fiftieth of that. A port listens
only until its one guest arrives, and reads nothing from anyone who lacks the secret, which it gave
out over Ray's authenticated connection.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import NamedTuple, cast

from swarms_ray.messaging.dialer import Dialer
from swarms_ray.messaging.mailbox import Pacing

_LOOPBACK = "127.0.0.1"
_SECRET_BYTES = 32
_LENGTH_BYTES = 8
_INVITATION_SECONDS = 120


class Invitation(NamedTuple):
    port: int
    secret: bytes


class BatchSocket(asyncio.Protocol):
    """Each batch goes with its length before it."""

    def __init__(self, on_batch: Callable[[bytes], None], on_lost: Callable[[], None]) -> None:
        self._on_batch = on_batch
        self._on_lost = on_lost
        self._buffer = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def send(self, batch: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(len(batch).to_bytes(_LENGTH_BYTES) + batch)

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= (end := _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES])):
            batch = bytes(memoryview(buffer)[_LENGTH_BYTES:end])
            del buffer[:end]
            self._on_batch(batch)

    def connection_lost(self, error: Exception | None) -> None:
        self._on_lost()


async def invite(guest: BatchSocket) -> Invitation:
    """Listen for the one connection that `guest` will then serve."""
    loop, secret = asyncio.get_running_loop(), secrets.token_bytes(_SECRET_BYTES)

    class Doorman(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            self._transport, self._heard = transport, b""
            self._patience = loop.call_later(_INVITATION_SECONDS, transport.close)

        def data_received(self, data: bytes) -> None:
            self._heard += data
            if len(self._heard) < _SECRET_BYTES:
                return
            self._patience.cancel()
            if not (
                secrets.compare_digest(self._heard[:_SECRET_BYTES], secret) and server.is_serving()
            ):
                self._transport.close()
                return
            expiry.cancel()
            server.close()
            self._transport.set_protocol(guest)
            guest.connection_made(self._transport)
            guest.data_received(self._heard[_SECRET_BYTES:])

    def expire() -> None:
        server.close()
        guest.connection_lost(None)

    server = await loop.create_server(Doorman, _LOOPBACK, 0)
    expiry = loop.call_later(_INVITATION_SECONDS, expire)
    return Invitation(server.sockets[0].getsockname()[1], secret)


class SocketLine:
    pacing = Pacing.SOCKET

    def __init__(self, dialer: Dialer, end_calls: Callable[[], Awaitable[None]]) -> None:
        self._end_calls = end_calls
        self._socket = BatchSocket(
            dialer.deliver, lambda: dialer.lose(EOFError("Its process has ended."))
        )

    async def accept(self, invitation: Invitation) -> None:
        loop = asyncio.get_running_loop()
        await loop.create_connection(lambda: self._socket, _LOOPBACK, invitation.port)
        self._socket.transport.write(invitation.secret)

    def send(self, batch: bytes) -> None:
        self._socket.send(batch)

    def needs_poll(self) -> bool:
        return False

    async def hang_up(self) -> None:
        if not self._socket.transport.is_closing():
            await self._end_calls()
            self._socket.transport.close()
