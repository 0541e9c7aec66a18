"""The node's settings, from a TOML file."""

import tomllib
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    ValidationError,
)

from cariesight.core.errors import UsageError, first_problem
from cariesight.imaging.limits import MAX_BYTES

MEGABYTE = 10**6


def _checked_title(title: str) -> str:
    title = title.strip()
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title is 1 to 16 ASCII characters, with no backslash")
    return title


Title = Annotated[str, AfterValidator(_checked_title)]
Host = Annotated[str, Field(min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Sender(_Section):
    ae_title: Title
    address: IPvAnyNetwork
    """One IP address, or a network such as 10.0.4.0/24."""


class Destination(_Section):
    ae_title: Title
    host: Host
    port: int = Field(ge=1, le=65535)


class NodeConfig(_Section):
    ae_title: Title = "CARIESIGHT"
    host: Host = "127.0.0.1"
    port: int = Field(default=11112, ge=0, le=65535)
    spool: Path
    senders: tuple[Sender, ...] = Field(min_length=1)
    destination: Destination
    models: tuple[str, ...] = ()
    max_object_mb: float = Field(default=200, gt=0, le=MAX_BYTES // MEGABYTE)
    max_spool_mb: float = Field(default=10_000, gt=0, allow_inf_nan=False)
    retry_seconds: float = Field(default=1, gt=0, le=3600)
    """The first wait after a failure. It doubles, up to 64 times this."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Paths in the file are taken from its folder, wherever a service manager starts us."""
        try:
            config = cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except OSError as error:
            raise UsageError(f"Cannot read {path} ({error.strerror}).") from error
        except ValidationError as error:
            raise UsageError(f"{path}: {first_problem(error)}.") from error
        except ValueError as error:
            raise UsageError(f"{path} is not TOML in UTF-8 ({error}).") from error
        folder = path.absolute().parent
        models = (
            str(folder / name) if (folder / name).is_dir() else name for name in config.models
        )
        spool = folder / config.spool.expanduser()
        return config.model_copy(update={"spool": spool, "models": tuple(models)})

    def admits(self, ae_title: str, address: str) -> bool:
        peer = ip_address(address)
        if isinstance(peer, IPv6Address):
            peer = peer.ipv4_mapped or peer
        return any(ae_title == each.ae_title and peer in each.address for each in self.senders)
