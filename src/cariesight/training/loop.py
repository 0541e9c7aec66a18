"""The one training loop. It knows a network only by its contract."""

import copy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from lightning_fabric import Fabric
from lightning_fabric.strategies.ddp import DDPStrategy
from timm.utils import ModelEmaV3
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.data import DataLoader, Dataset

from cariesight.core.errors import UsageError
from cariesight.nets.contract import Batch, Network
from cariesight.runtime.session import usable_cores
from cariesight.training.budget import Budget
from cariesight.training.checkpoint import Checkpoint, Progress
from cariesight.training.processes import Team
from cariesight.training.recipe import Recipe
from cariesight.training.schedules import make_optimizer, rate_factor

_CHECKPOINT_SECONDS = 15.0
_LARGEST_GRADIENT = 5.0
_MOST_WORKERS = 8


class Observer(Protocol):
    def stepped(self, progress: Progress, done: float, figures: dict[str, float]) -> None: ...

    def validated(self, progress: Progress, score: float) -> None: ...


class Trainer:
    """Trains, averages the weights, and keeps the average that validated best.

    Every process steps. The leader alone keeps the books, and the others follow its `progress`.
    """

    def __init__(
        self, network: Network, budget: Budget, identity: dict[str, Any], started: float
    ) -> None:
        """`started` is when, by `time.monotonic`, the time budget began."""
        self.budget, self.recipe, self.identity = budget, budget.recipe, identity
        self.progress, self.team = Progress(), Team.here()
        self._started, self._save_at = started, 0.0
        self.fabric = _fabric(self.recipe, self.team)
        self.network = network.to(self.fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for module in network.modules():
            if self.recipe.freeze_norms and isinstance(module, _BatchNorm):
                module.eval()
        self.average = ModelEmaV3(self.network, use_warmup=True)
        self.best = copy.deepcopy(self.average.module.state_dict())
        self.optimizer = make_optimizer(self.network, self.recipe)

    @property
    def finished(self) -> bool:
        return self.budget.finished(self.progress)

    def fit(
        self,
        batches: Dataset[Batch],
        validate: Callable[[Network], float],
        checkpoint: Path,
        observer: Observer,
    ) -> None:
        """`batches` gives this process's part of each step's batch."""
        model, optimizer = self.fabric.setup(self.network, self.optimizer)
        model.mark_forward_method("losses")
        # On a CPU the network needs every core; workers would only take them away.
        spare = (
            usable_cores() // self.team.local_size - 1 if self.fabric.device.type == "cuda" else 0
        )
        workers, steps = min(max(spare, 0), _MOST_WORKERS), range(self.progress.step, sys.maxsize)
        loader = iter(DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers))
        now = time.monotonic()
        if not self.progress.step:
            self.progress.setup_seconds = now - self._started
        started, self._save_at = now - self.progress.seconds, now + _CHECKPOINT_SECONDS

        def keep_books(figures: dict[str, float]) -> Progress:
            progress = self.progress
            progress.seconds = time.monotonic() - started
            self.average.update(self.network, progress.step)
            observer.stepped(progress, self.budget.done(progress), figures)
            if validating := self.budget.must_validate(progress):
                score = validate(self.average.module)
                took = time.monotonic() - started - progress.seconds
                self.budget.note_score(progress, score, took)
                if progress.best_step == progress.step:
                    self.best = copy.deepcopy(self.average.module.state_dict())
                observer.validated(progress, score)
            if validating or time.monotonic() > self._save_at:
                self._save(checkpoint)
            return progress

        while not self.finished:
            figures = self._step(model, optimizer, next(loader).to(self.fabric.device))
            self.progress = self.team.led(partial(keep_books, figures))

    def _step(self, model: Any, optimizer: Any, batch: Batch) -> dict[str, float]:
        recipe, progress = self.recipe, self.progress
        factor = rate_factor(recipe.schedule, self.budget.done(progress), progress.plateaus)
        rate = recipe.learning_rate * factor
        for group in optimizer.param_groups:
            group["lr"] = rate
        # Networks that sample draw the same again when a run resumes.
        torch.manual_seed(hash((recipe.seed, progress.step, self.team.rank)))
        losses = model.losses(batch)
        values = torch.stack(list(losses.values()))
        optimizer.zero_grad()
        self.fabric.backward(values.sum())
        norm = self.fabric.clip_gradients(
            model, optimizer, max_norm=_LARGEST_GRADIENT, error_if_nonfinite=False
        )
        means = torch.as_tensor(self.fabric.all_reduce(values.detach().clone()))
        # Under loss scaling, overflowing gradients are routine, and the scaler skips the step.
        scaled = getattr(self.fabric.strategy.precision, "scaler", None) is not None
        if not (means.sum() + (0 if scaled or norm is None else norm)).isfinite():
            raise UsageError(
                "Training diverged. Start again with a lower learning_rate, or precision=32-true."
            )
        optimizer.step()
        progress.step += 1
        figures = {f"loss/{name}": mean for name, mean in zip(losses, means.tolist(), strict=True)}
        return figures | {"learning_rate": rate}

    def _save(self, path: Path) -> None:
        writing = time.monotonic()
        self.progress.loss_scale = self.fabric.strategy.precision.state_dict()
        moments = self.optimizer.state_dict()["state"]
        groups = {f"optimizer/{index}": state for index, state in moments.items()} | {
            "network": self.network.state_dict(),
            "average": self.average.module.state_dict(),
            "best": self.best,
        }
        Checkpoint(self.identity, self.progress, groups).write(path)
        saved = time.monotonic()
        # A large network is saved less often, so that saving stays under 5% of the time.
        self._save_at = saved + max(_CHECKPOINT_SECONDS, 20 * (saved - writing))

    def resume(self, checkpoint: Checkpoint) -> None:
        self.progress, self.best = checkpoint.progress, checkpoint.groups["best"]
        # The budget may have grown since.
        due = self.budget.validations_due(self.progress)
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


def _fabric(recipe: Recipe, team: Team) -> Fabric:
    accelerator, precision = "cpu", recipe.precision
    if torch.cuda.is_available():
        if (gpus := torch.cuda.device_count()) < team.local_size:
            raise UsageError(f"This machine has {gpus} GPUs for {team.local_size} processes.")
        torch.cuda.set_device(team.local_rank)
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        accelerator, precision = "cuda", precision or ("bf16-mixed" if native else "16-mixed")
    if team.size == 1:
        return Fabric(accelerator=accelerator, devices=1, precision=precision)
    # A backbone may have layers that are never used. Every batch reaches the same others.
    fabric = Fabric(
        accelerator=accelerator,
        strategy=DDPStrategy(static_graph=True),
        devices=team.local_size,
        num_nodes=team.size // team.local_size,
        precision=precision,
    )
    fabric.launch()
    return fabric
