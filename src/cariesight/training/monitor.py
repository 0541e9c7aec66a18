"""What a run shows of itself: a progress bar, a line for each validation, and curves."""

import logging
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from statistics import fmean

from rich.progress import Progress as ProgressBar
from torch.utils.tensorboard import SummaryWriter

from cariesight.training.checkpoint import Progress

_STEPS_PER_POINT = 20
log = logging.getLogger("cariesight")


class Monitor:
    def __init__(self, bar: ProgressBar, curves: Path, first_step: int) -> None:
        self._bar, self._task = bar, bar.add_task("Training", total=1)
        self._folder, self._first_step = curves, first_step
        self._recent: dict[str, list[float]] = defaultdict(list)

    @cached_property
    def _curves(self) -> SummaryWriter:
        """Opened on first use, so that only the leading process writes."""
        # Points that a killed run logged after its last checkpoint are dropped.
        return SummaryWriter(str(self._folder), purge_step=self._first_step + 1)

    def stepped(self, progress: Progress, done: float, figures: dict[str, float]) -> None:
        self._bar.update(self._task, completed=done, description=f"Step {progress.step}")
        for name, value in figures.items():
            self._recent[name].append(value)
        if progress.step % _STEPS_PER_POINT == 0 or done == 1:
            for name, values in self._recent.items():
                self._curves.add_scalar(name, fmean(values), progress.step)
            self._recent.clear()

    def validated(self, progress: Progress, score: float) -> None:
        self._curves.add_scalar("validation/mean_ap", score, progress.step)
        self._curves.flush()
        log.info(
            "Step %d, %.1f min: validation mean AP %.3f (best %.3f)",
            *(progress.step, progress.seconds / 60, score, progress.best_score),
        )

    def close(self) -> None:
        if "_curves" in vars(self):
            self._curves.close()
