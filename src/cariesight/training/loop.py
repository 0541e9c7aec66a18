"""The one training loop. It knows a network only by its contract."""

import copy
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch
from lightning_fabric import Fabric
from timm.optim import param_groups_weight_decay
from timm.utils import ModelEmaV3
from torch.utils.data import DataLoader, Dataset

from cariesight.core.errors import UsageError
from cariesight.nets.contract import Batch, Network
from cariesight.runtime.session import usable_cores
from cariesight.training.checkpoint import Checkpoint, Progress
from cariesight.training.recipe import Recipe

_WARM_UP = 0.03
_CHECKPOINT_SECONDS = 15.0
_LARGEST_GRADIENT = 5.0


class Observer(Protocol):
    def stepped(self, progress: Progress, done: float, figures: dict[str, float]) -> None: ...

    def validated(self, progress: Progress, score: float) -> None: ...


def rate_factor(done: float) -> float:
    """A short warm-up, then a cosine, over the share of the budget that is spent."""
    return min(0.02 + done / _WARM_UP, 1) * (0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)


class Trainer:
    """Trains, averages the weights, and keeps the average that validated best."""

    def __init__(
        self, network: Network, recipe: Recipe, identity: dict[str, Any], started: float
    ) -> None:
        """`started` is when, by `time.monotonic`, the time budget began."""
        self._started = started
        self.recipe, self.identity, self.progress = recipe, identity, Progress()
        self.fabric = _fabric(recipe)
        self.network = network.to(self.fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = ModelEmaV3(self.network, use_warmup=True)
        self.best = copy.deepcopy(self.average.module.state_dict())
        groups = param_groups_weight_decay(self.network, recipe.weight_decay)
        self.optimizer = torch.optim.AdamW(groups, recipe.learning_rate, foreach=True)

    @property
    def done(self) -> float:
        """The share of the budget that is spent: of steps or of minutes, whichever is more."""
        steps = self.progress.step / (self.recipe.steps or math.inf)
        budget = 60 * (self.recipe.minutes or math.inf)
        # Reading the data counts, but never takes more than half of the budget from learning.
        seconds = self.progress.seconds / max(budget - self.progress.setup_seconds, budget / 2)
        return min(max(steps, seconds), 1)

    @property
    def finished(self) -> bool:
        """The budget is spent, and the last weights were validated."""
        return self.done == 1 and self.progress.validated_step == self.progress.step

    def fit(
        self,
        batches: Dataset[Batch],
        validate: Callable[[Network], float],
        checkpoint: Path,
        observer: Observer,
    ) -> None:
        model, optimizer = self.fabric.setup(self.network, self.optimizer)
        model.mark_forward_method("losses")
        # On a CPU the network needs every core; workers would only take them away.
        workers = min(usable_cores() - 1, 8) if self.fabric.device.type == "cuda" else 0
        steps = range(self.progress.step, sys.maxsize)
        loader = iter(DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers))
        saved = time.monotonic()
        if not self.progress.step:
            self.progress.setup_seconds = saved - self._started
        started = saved - self.progress.seconds
        interval = _CHECKPOINT_SECONDS
        while not self.finished:
            figures = self._step(model, optimizer, next(loader).to(self.fabric.device))
            self.progress.seconds = time.monotonic() - started
            observer.stepped(self.progress, self.done, figures)
            due = math.floor(self.done * self.recipe.validations)
            validating = due > self.progress.validations or self.done == 1
            if validating:
                score = validate(self.average.module)
                self._note_score(score, due)
                observer.validated(self.progress, score)
            if validating or time.monotonic() - saved > interval:
                writing = time.monotonic()
                self.checkpoint().write(checkpoint)
                saved = time.monotonic()
                # A large network is saved less often, so that saving stays under 5% of the time.
                interval = max(_CHECKPOINT_SECONDS, 20 * (saved - writing))

    def _step(self, model: Any, optimizer: Any, batch: Batch) -> dict[str, float]:
        factor = rate_factor(self.done) if self.recipe.schedule == "cosine" else 1
        rate = self.recipe.learning_rate * factor
        for group in optimizer.param_groups:
            group["lr"] = rate
        losses = model.losses(batch)
        figures = {f"loss/{name}": loss.item() for name, loss in losses.items()}
        optimizer.zero_grad()
        self.fabric.backward(torch.stack(list(losses.values())).sum())
        norm = self.fabric.clip_gradients(
            model, optimizer, max_norm=_LARGEST_GRADIENT, error_if_nonfinite=False
        )
        # Under loss scaling, overflowing gradients are routine, and the scaler skips the step.
        scaled = getattr(self.fabric.strategy.precision, "scaler", None) is not None
        if not math.isfinite(
            sum(figures.values()) + (0 if scaled or norm is None else norm.item())
        ):
            raise UsageError(
                "Training diverged. Start again with a lower learning_rate, or precision=32-true."
            )
        optimizer.step()
        self.progress.step += 1
        self.average.update(self.network, self.progress.step)
        return figures | {"learning_rate": rate}

    def _note_score(self, score: float, validations: int) -> None:
        self.progress.validations, self.progress.validated_step = validations, self.progress.step
        if score >= self.progress.best_score:
            self.progress.best_score, self.progress.best_step = score, self.progress.step
            self.best = copy.deepcopy(self.average.module.state_dict())

    def checkpoint(self) -> Checkpoint:
        self.progress.loss_scale = self.fabric.strategy.precision.state_dict()
        moments = self.optimizer.state_dict()["state"]
        groups = {f"optimizer/{index}": state for index, state in moments.items()} | {
            "network": self.network.state_dict(),
            "average": self.average.module.state_dict(),
            "best": self.best,
        }
        return Checkpoint(self.identity, self.progress, groups)

    def resume(self, checkpoint: Checkpoint) -> None:
        self.progress, self.best = checkpoint.progress, checkpoint.groups["best"]
        # The budget may have grown since.
        due = math.floor(self.done * self.recipe.validations)
        self.progress.validations = min(self.progress.validations, due)
        self.network.load_state_dict(checkpoint.groups["network"])
        self.average.module.load_state_dict(checkpoint.groups["average"])
        moments = {
            int(group.removeprefix("optimizer/")): state
            for group, state in checkpoint.groups.items()
            if group.startswith("optimizer/")
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        if self.progress.loss_scale:
            self.fabric.strategy.precision.load_state_dict(self.progress.loss_scale)

    def best_network(self) -> Network:
        network: Network = copy.deepcopy(self.average.module).cpu()
        network.load_state_dict(self.best)
        return network


def _fabric(recipe: Recipe) -> Fabric:
    if not torch.cuda.is_available():
        return Fabric(accelerator="cpu", devices=1, precision=recipe.precision)
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    precision = recipe.precision or ("bf16-mixed" if native else "16-mixed")
    return Fabric(accelerator="cuda", devices=1, precision=precision)
