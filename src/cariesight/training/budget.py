"""How far a run has come: when it validates, and when it ends."""

import math
from dataclasses import dataclass

from cariesight.training.checkpoint import Progress
from cariesight.training.recipe import USUAL_VALIDATIONS, Recipe

_LEARNING_PER_VALIDATING = 3


@dataclass(frozen=True, slots=True)
class Budget:
    recipe: Recipe
    epoch: int
    """Steps that draw as many samples as there are training images."""

    def done(self, progress: Progress) -> float:
        """The share that is spent: of steps, of epochs or of minutes, whichever is most."""
        recipe = self.recipe
        steps = min(recipe.steps or math.inf, (recipe.epochs or math.inf) * self.epoch)
        seconds = 60 * (recipe.minutes or math.inf)
        # Reading the data counts, but never takes more than half of the budget from learning.
        seconds = max(seconds - progress.setup_seconds, seconds / 2)
        return min(max(progress.step / steps, progress.seconds / seconds), 1)

    def validations_due(self, progress: Progress) -> int:
        if self.recipe.epochs and not self.recipe.validations:
            return progress.step // self.epoch
        return math.floor(self.done(progress) * (self.recipe.validations or USUAL_VALIDATIONS))

    def must_validate(self, progress: Progress) -> bool:
        # A slow validation would be due again as it ended, and leave no minutes for learning.
        rested = not self.recipe.minutes or progress.seconds >= progress.rested_seconds
        due = rested and self.validations_due(progress) > progress.validations
        return due or self.done(progress) == 1

    def note_score(self, progress: Progress, score: float, seconds: float = 0) -> None:
        """Of a validation that took `seconds`."""
        progress.seconds += seconds
        progress.rested_seconds = progress.seconds + _LEARNING_PER_VALIDATING * seconds
        progress.validations = self.validations_due(progress)
        progress.validated_step = progress.step
        if score >= progress.best_score:
            progress.best_score, progress.best_step = score, progress.step
        # Gains count from the last one that was enough, so that small ones add up.
        if score > progress.gained_score + self.recipe.least_gain:
            progress.gained_score, progress.stale = score, 0
        # AP stays at zero long after the loss has begun to fall, and that is no plateau.
        elif progress.best_score > self.recipe.least_gain:
            progress.stale += 1
            progress.plateaus += progress.stale % self.recipe.plateau_patience == 0

    def stalled(self, progress: Progress) -> bool:
        return progress.stale >= (self.recipe.patience or math.inf)

    def finished(self, progress: Progress) -> bool:
        """Nothing more is to be spent or gained, and the last weights were validated."""
        over = self.done(progress) == 1 or self.stalled(progress)
        return over and progress.validated_step == progress.step
