"""Several detectors as one. Each keeps its own crop and scale; their findings are fused."""

from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.card import ModelCard
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.imaging.prepare import Scene
from cariesight.runtime.calibration import LOWEST_SCORE
from cariesight.runtime.decoding import cut_offs, rivals
from cariesight.runtime.model import Model


@dataclass(frozen=True, eq=False)
class Ensemble:
    card: ModelCard
    members: tuple[Model, ...]

    def find(self, image: Image, scene: Scene, threshold: float | None = None) -> Findings:
        """Like `Model.find`. A score is the members' mean, with 0 from one that saw nothing."""
        classes = self.card.classes
        opinions = [one.find(image, scene, LOWEST_SCORE).among(classes) for one in self.members]
        owners = np.repeat(np.arange(len(opinions)), [len(one) for one in opinions])
        places = np.concatenate([one.boxes for one in opinions])
        labels = np.concatenate([one.labels for one in opinions])
        scores = np.concatenate([one.scores for one in opinions if one.scores is not None])
        outlines = [shape for one in opinions for shape in one.outlines or ((),) * len(one)]

        rows, shapes = [], []
        for group in rivals(self.card):
            among = np.flatnonzero(np.isin(labels, group))
            for same in boxes.nms_groups(places[among], scores[among], self.card.nms_iou):
                # Each member votes once, with its best finding there.
                voters = among[same][np.sort(np.unique(owners[among[same]], return_index=True)[1])]
                votes = scores[voters]
                label = np.bincount(labels[voters], votes).argmax()
                rows.append((*votes @ places[voters] / votes.sum(), votes.sum(), label))
                shapes.append(next(filter(None, (outlines[voter] for voter in voters)), ()))
        table = np.array(rows).reshape(-1, 6)
        fused = Findings(
            table[:, :4],
            table[:, 5].astype(np.int64),
            classes,
            image.size,
            scores=table[:, 4] / len(opinions),
            outlines=tuple(shapes) if any(outlines) else None,
        )
        return fused.ranked(cut_offs(self.card, threshold))
