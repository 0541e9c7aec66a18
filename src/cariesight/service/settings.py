"""Where the service listens, who may use it, and how much it takes on."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from cariesight.core.errors import UsageError


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    upload_bytes: int = 100_000_000
    uploads: int = 64
    """Arriving, waiting and being analysed, together."""
    held_bytes: int = 2_000_000_000
    """Of all those uploads. One of unstated length counts as the largest until it has arrived."""
    silent_seconds: float = 20
    upload_seconds: float = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    """0 takes any free one."""
    models: tuple[str, ...] = ()
    token: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    key: Path | None = None
    """May be left out if the certificate's file holds it."""
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise UsageError(f"A port is a number from 0 to 65535, not {self.port}.")
        if self.token is None and not is_loopback(self.host):
            raise UsageError(f"Other computers can reach {self.host}, so it needs a token.")
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise UsageError("A token is made of ASCII letters, digits and signs, with no spaces.")
        if self.key and not self.certificate:
            raise UsageError("--key needs --certificate.")


def is_loopback(host: str) -> bool:
    """No name is looked up: whoever owns a name decides where it points."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
