"""A card and a network: from a region of an image to findings on the original."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cariesight.core import boxes
from cariesight.core.card import ModelCard
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import Planes, Scene, prepare, view_of
from cariesight.runtime.candidates import Candidates
from cariesight.runtime.decoding import best_of_each_class, cut_offs, marks_above
from cariesight.runtime.numbering import number_teeth
from cariesight.runtime.tiles import tiled

Array: TypeAlias = NDArray[np.float32]
Forward: TypeAlias = Callable[[Array], tuple[Array, ...]]
"""Images (B, channels, H, W) to boxes (B, N, 4), scores (B, N, classes) and perhaps masks."""


@dataclass(frozen=True, eq=False)
class Model:
    card: ModelCard
    forward: Forward
    stage: "Model | None" = None
    """Its own locator, whose region replaces the one that it is given."""

    @property
    def members(self) -> tuple["Model", ...]:
        return (self,)

    def find(self, image: Image, scene: Scene, threshold: float | None = None) -> Findings:
        """Findings, best first, that reach `threshold` or else the card's thresholds."""
        least = cut_offs(self.card, threshold)
        if self.card.role == "numberer":
            return self.teeth(image, scene, threshold).among(self.card.classes).ranked(least)
        return self._decoded(image, scene, lambda raw: marks_above(raw, self.card, least))

    def teeth(self, image: Image, scene: Scene, threshold: float | None = None) -> Findings:
        """A numberer's teeth in arch order, those that it leaves without a number included."""
        least = float(cut_offs(self.card, threshold).mean())
        return self._decoded(image, scene, lambda raw: number_teeth(raw, self.card, least))

    def best(self, image: Image, scene: Scene) -> Findings:
        """The best box of each class, however low its score, best first."""
        return self._decoded(image, scene, lambda raw: best_of_each_class(raw, self.card))

    def focus(self, image: Image, scene: Scene) -> Scene:
        """The scene with this locator's best box as its region, or the whole frame if none."""
        whole = Scene(scene.frame, scene.frame)
        found = self.best(image, whole).boxes
        return replace(whole, region=boxes.as_box(found[0])) if len(found) else whole

    def view(self, image: Image, scene: Scene) -> tuple[Warp, Planes]:
        """The map from the image to the network's input, and that input."""
        preparation = self.card.preparation
        view = view_of(image, self.stage.focus(image, scene) if self.stage else scene, preparation)
        return view, prepare(image, view, preparation.channels, preparation.clahe)

    def candidates(self, planes: Planes) -> Candidates:
        def run(planes: Planes) -> Candidates:
            return Candidates(*(part[0].astype(np.float64) for part in self.forward(planes[None])))

        side, grid = self.card.preparation.tile, self.card.preparation.multiple
        return tiled(run, planes, side, grid) if side else run(planes)

    def _decoded(
        self, image: Image, scene: Scene, decode: Callable[[Candidates], Findings]
    ) -> Findings:
        view, planes = self.view(image, scene)
        raw = self.candidates(planes)
        raw = raw._replace(boxes=boxes.clip(raw.boxes, (0, 0, *view.target)))
        raw.scores[boxes.areas(raw.boxes) <= 0] = 0
        return view.inverse().findings(decode(raw))
