"""Who may ask, and the headers that every reply carries."""

import asyncio
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cariesight.service.failures import failure, fault
from cariesight.service.settings import is_loopback

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self)",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PUBLIC_PATHS = ("/", "/health", "/openapi.json")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass
class Guards:
    """Judges a request before any of its body is read."""

    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await (self._refusal(scope) or self.app)(scope, receive, send_guarded)
            return
        except asyncio.CancelledError:  # uvicorn's grace has run out.
            reply = failure(503, "The server is stopping, and the image was not analysed.")
        except Exception as error:
            reply = fault(error)
        if not started:
            await reply(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self.token is None and not (_came_by_loopback(scope) and _is_local(headers)):
            return failure(
                403,
                "Without a token the server answers only at localhost, and through no proxy. "
                "Start it with --token.",
            )
        if _is_public(scope):
            return None
        if _is_from_another_site(headers):
            return failure(403, "A page of another site may not use this server.")
        if self.token is not None and not _bears(headers, self.token):
            return failure(
                401,
                "The token is missing or wrong. Open the link that the server printed, or send "
                "the header `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )
        return None


def _came_by_loopback(scope: Scope) -> bool:
    """Another ASGI server may listen wider than `Settings.host`. A Unix socket has no port."""
    address, port = scope.get("server") or ("", None)
    return port is None or is_loopback(address)


def _is_local(headers: Headers) -> bool:
    """A site that points its own name at 127.0.0.1 (DNS rebinding) still sends that name."""
    host = headers.get("host", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name) and not any(header in headers for header in _PROXY_HEADERS)


def _is_public(scope: Scope) -> bool:
    path: str = scope["path"]
    is_fixed = path in _PUBLIC_PATHS or path.startswith("/static/")
    return is_fixed and scope["method"] in ("GET", "HEAD")


def _is_from_another_site(headers: Headers) -> bool:
    """Scripts send neither header. Browsers send Sec-Fetch-Site only to HTTPS and localhost."""
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    origin, host = headers.get("origin"), headers.get("host")
    return origin not in (None, f"http://{host}", f"https://{host}")


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    matches = secrets.compare_digest(given.strip().encode(), token.encode())
    return matches and scheme.lower() == "bearer"
