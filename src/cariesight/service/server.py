"""The application on a socket, under uvicorn."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

import uvicorn

from cariesight.core.errors import UsageError
from cariesight.service.app import create_app
from cariesight.service.settings import Settings

_GRACE_SECONDS = 5
# With uvicorn's 5, a script that pauses between images finds its connection closed.
_KEEP_ALIVE_SECONDS = 75


def run(settings: Settings, ready: Callable[[str], object]) -> None:
    """Serve until Ctrl-C. `ready` is given the page's link once the models are loaded."""
    with suppress(KeyboardInterrupt), _listen(settings) as listener:
        server = uvicorn.Server(_config(settings))
        ready(link(settings, listener.getsockname()[1]))
        server.run([listener])


def link(settings: Settings, port: int) -> str:
    """The token is in the fragment, which a browser sends to no server or proxy."""
    host = socket.gethostname() if settings.host in ("", "0.0.0.0", "::") else settings.host
    scheme = "https" if settings.certificate else "http"
    fragment = f"#token={quote(settings.token, safe='')}" if settings.token else ""
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}/{fragment}"


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(
                f"Port {port} is taken. Stop the program that has it, or give --port another."
            ) from None
        raise UsageError(f"Check --host and --port: {error.strerror}.") from None
    # asyncio sets this only on sockets of its own. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _config(settings: Settings) -> uvicorn.Config:
    config = uvicorn.Config(
        create_app(settings),
        ws="none",
        lifespan="off",
        # A request line may hold a patient's name.
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.key,
    )
    try:
        config.load()
    except OSError as error:
        raise UsageError(
            f"Cannot use the certificate and key ({error.strerror}). Give two PEM files that "
            "belong together."
        ) from None
    return config
