"""A run's whole state in one safetensors file. Nothing is pickled."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from cariesight.core.errors import InputError
from cariesight.core.files import write_atomically

_FORMAT = "1"
Weights = dict[str, Tensor]


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    """Spent in the loop, over all sittings."""
    setup_seconds: float = 0.0
    """Spent before the first step."""
    validations: int = 0
    validated_step: int = 0
    rested_seconds: float = 0.0
    """When a run that is short of time may validate again."""
    best_score: float = -1.0
    best_step: int = 0
    gained_score: float = -1.0
    """The last score that counted as a gain."""
    stale: int = 0
    """Validations since then."""
    plateaus: int = 0
    loss_scale: dict[str, Any] = field(default_factory=dict)
    """The state of 16-bit mixed precision."""


@dataclass
class Checkpoint:
    identity: dict[str, Any]
    """The settings and data that the run must keep to."""
    progress: Progress
    groups: dict[str, Weights]
    """Named sets of tensors: the network, its average, the best average, the optimiser."""

    def write(self, path: Path) -> None:
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous().clone()
            for group, weights in self.groups.items()
            for name, tensor in weights.items()
        }
        state = json.dumps({"identity": self.identity, "progress": asdict(self.progress)})
        write_atomically(path, save(tensors, {"format": _FORMAT, "state": state}))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
            tensors = load(path.read_bytes())
        except SafetensorError as error:
            raise InputError(f"{path} is damaged. Move it away to start again.") from error
        if metadata.get("format") != _FORMAT:
            raise InputError(f"{path} is not a checkpoint that this cariesight can read.")
        groups: dict[str, Weights] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, _, name = key.rpartition("/")
            groups[group][name] = tensor
        state = json.loads(metadata["state"])
        return cls(state["identity"], Progress(**state["progress"]), groups)
