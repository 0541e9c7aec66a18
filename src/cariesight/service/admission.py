"""The queue: how many request bodies are taken on, how large, and for how long."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cariesight.service.failures import failure
from cariesight.service.settings import Limits

_BUSY = "The server is busy, and the image was not analysed. Send it again in a moment."
_TOO_SLOW = "The upload stalled or took too long. Check the connection and send it again."
_LINGER_SECONDS = 5


@dataclass
class Admission:
    """Every POST holds a place from its first header until its reply, or until its client goes."""

    app: ASGIApp
    limits: Limits
    _bodies: list["_Body"] = field(default_factory=list)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        limits, headers = self.limits, Headers(scope=scope)
        stated = "content-length" in headers and "transfer-encoding" not in headers
        length = int(headers["content-length"]) if stated else limits.upload_bytes
        if length > limits.upload_bytes:
            return await failure(413, _too_large(limits))(scope, receive, send)
        held = sum(body.reserved for body in self._bodies)
        if len(self._bodies) >= limits.uploads or held + length > limits.held_bytes:
            return await failure(503, _BUSY, {"Retry-After": "2"})(scope, receive, send)

        body = _Body(receive, limits, length)
        self._bodies.append(body)
        answering = asyncio.ensure_future(self.app(scope, body.receive, send))
        leaving = asyncio.ensure_future(body.client_gone())
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            if answering.done():
                answering.result()
        finally:
            answering.cancel()
            leaving.cancel()
            self._bodies.remove(body)


class _Body:
    """A request's body, held to the limits as it arrives."""

    def __init__(self, receive: Receive, limits: Limits, reserved: int) -> None:
        self._receive, self._limits = receive, limits
        self.reserved = reserved
        self._length = 0
        self._now = asyncio.get_running_loop().time
        self._deadline = self._now() + limits.upload_seconds
        self._complete = asyncio.Event()

    async def receive(self) -> Message:
        if self._complete.is_set():
            return await self._receive()
        patience = min(self._limits.silent_seconds, self._deadline - self._now())
        try:
            async with asyncio.timeout(patience):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, _TOO_SLOW, {"Connection": "close"}) from None
        self._length += len(message.get("body", b""))
        if self._length > self._limits.upload_bytes:
            raise HTTPException(413, _too_large(self._limits))
        if not message.get("more_body"):
            self.reserved = self._length
            self._complete.set()
        return message

    async def client_gone(self) -> None:
        """After the body, the only message that can come is the end of the exchange."""
        await self._complete.wait()
        await self._receive()


@dataclass
class Lingering:
    """Discards what a client is still sending after its reply, before the connection may close.

    Closing on unread data resets the connection, and the client would never learn the reason.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self.app(scope, receive, send)
            return
        unread, held_open = True, False

        async def receive_noted() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_held_open(message: Message) -> None:
            nonlocal held_open
            held_open = unread and message["type"] == "http.response.body"
            await send({**message, "more_body": True} if held_open else message)

        await self.app(scope, receive_noted, send_held_open)
        if held_open:
            with suppress(TimeoutError, asyncio.CancelledError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while unread and not _is_stopping():
                        await receive_noted()
            await send({"type": "http.response.body"})


def _is_stopping() -> bool:
    """uvicorn cancels the requests that are left when it stops."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _too_large(limits: Limits) -> str:
    return f"The upload is over the limit of {limits.upload_bytes / 1e6:g} MB. Export it smaller."
