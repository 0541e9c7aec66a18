"""Serve the web page and the HTTP API."""

import logging
import os
import secrets
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from cariesight.imaging.reading import PathLike
from cariesight.service.settings import Settings, is_loopback
from cariesight.workflows.batches import Paths, listed
from cariesight.workflows.extras import require_serve_extra

log = logging.getLogger(__name__)


def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    models: Paths = (),
    token: str | None = None,
    certificate: PathLike | None = None,
    key: PathLike | None = None,
    browser: bool = False,
    ready: Callable[[str], object] = print,
) -> None:
    """Serve until Ctrl-C. `ready` is given the page's link, with the token if there is one.

    Any `host` but loopback needs a token, and one is made if none is given. `certificate` and
    `key` are PEM files for HTTPS. With `browser`, the page is opened if there is a desktop.
    """
    require_serve_extra()
    from cariesight.service import server

    is_private = is_loopback(host)
    settings = Settings(
        host=host,
        port=port,
        models=tuple(listed(models)),
        token=token or (None if is_private else secrets.token_urlsafe(24)),
        certificate=Path(certificate) if certificate else None,
        key=Path(key) if key else None,
    )

    def announce(link: str) -> None:
        log.info("Serving at this link. Ctrl-C stops the server.")
        ready(link)
        if not is_private and not certificate:
            log.warning(
                "Without --certificate, images and the token cross the network unencrypted, and "
                "phones will not let the page use the camera."
            )
        if browser and _is_at_a_desktop():
            _open_page(link)

    server.run(settings, announce)


def _is_at_a_desktop() -> bool:
    """Not in a script, a service or a remote shell, where a text browser might take the screen."""
    has_screen = sys.platform in ("win32", "darwin") or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))
    )
    return has_screen and sys.stderr.isatty() and "SSH_CONNECTION" not in os.environ


def _open_page(link: str) -> None:
    # Some browsers return only when their window is closed.
    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
