import math
from dataclasses import replace

import numpy as np
import pytest
import torch

import cariesight
from cariesight.core.errors import UsageError
from cariesight.core.warp import Warp
from cariesight.labels.reading import read_labels
from cariesight.labels.shapes import rectangle
from cariesight.nets.anatomy import AnatomyHead
from cariesight.training.anatomy import painted
from cariesight.training.data import readable
from tests.nets.test_contract import batch_of
from tests.training.test_sampling import PLAIN, TRIANGLE, batches, example


def test_teeth_that_touch_are_kept_apart():
    halves = (*rectangle(5, 5, 20, 30), *rectangle(20, 5, 35, 30))
    row = painted(halves, Warp.crop((40, 40), (0, 0, 40, 40), (40, 40)))[15]
    assert row[[0, 12, 20, 28, 39]].tolist() == [0, 255, 0, 255, 0]


@pytest.mark.parametrize("mosaic", [0, 1])
def test_the_map_follows_its_pixels_and_is_unknown_without_outlines(tmp_path, mosaic):
    settings = PLAIN | {"anatomy": "tooth", "patch": 128, "mosaic": mosaic, "on_object": 1}
    bare = example(tmp_path)
    assert batches([bare], **settings)[0].anatomy.unique().tolist() == [-1]
    batch = batches([replace(bare, anatomy=(TRIANGLE,))], **settings)[0]
    shown = batch.images[:, 0, ::2, ::2][batch.anatomy > 0.9]
    assert len(shown) > 1000
    assert (shown < -2).float().mean() > 0.98


def test_the_loss_passes_over_what_is_unknown():
    head, batch = AnatomyHead(3, 4), batch_of(0)
    torch.nn.init.constant_(head.paint.bias, math.log(3))  # Three chances in four.
    batch.anatomy = torch.tensor([[[1.0, 0], [-1, -1]]])
    loss = head.losses([torch.zeros(1, 3, 1, 1)], batch)["anatomy"]
    assert loss.item() == pytest.approx(-(math.log(3 / 4) + math.log(1 / 4)) / 4)


def test_the_class_is_learnt_but_never_reported(labels, tiny, tmp_path):
    def outlined(case):
        outlines = tuple(rectangle(*box) for box in case.findings.boxes)
        return replace(case, readings={"a": replace(case.findings, outlines=outlines)})

    def train(data, name):
        settings = tiny | {"steps": 2, "anatomy": name}
        return cariesight.train("default", data, tmp_path / name, settings=settings)

    plain = readable(read_labels(labels))
    bundle = train(plain.with_cases(map(outlined, plain.cases)), "Enamel")
    assert np.setdiff1d(plain.classes, bundle.card.classes).tolist() == ["enamel"]
    assert b"auxiliary" not in bundle.graph()
    with pytest.raises(UsageError, match="needs outlines"):
        train(plain, "dentine")
    with pytest.raises(UsageError, match="one of several classes"):
        train(plain, "tooth")
