"""`cariesight serve`."""

from pathlib import Path
from typing import Annotated

import typer

from cariesight.cli.console import say
from cariesight.cli.detect import Models
from cariesight.service.serving import serve

Host = Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 is every network.")]
Port = Annotated[int, typer.Option(help="0 takes any free port.")]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        envvar="CARIESIGHT_TOKEN",
        help="Require this token. Beyond this computer, one is made if none is given.",
    ),
]
Certificate = Annotated[
    Path | None, typer.Option(help="A PEM certificate, for HTTPS. A phone's camera needs it.")
]
Key = Annotated[Path | None, typer.Option(help="The certificate's private key.")]
Browser = Annotated[bool, typer.Option(help="Open the page, if run from a desktop.")]


def command(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    model: Models = None,
    token: Token = None,
    certificate: Certificate = None,
    key: Key = None,
    browser: Browser = True,
) -> None:
    """Serve the web page and the HTTP API."""
    serve(
        host=host,
        port=port,
        models=model or [],
        token=token,
        certificate=certificate,
        key=key,
        browser=browser,
        ready=say,
    )
