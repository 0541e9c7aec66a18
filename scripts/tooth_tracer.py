"""A small network that traces the tooth in a box, learnt from the outlines of panoramic-teeth."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from cariesight.core import boxes
from cariesight.core.boxes import Floats
from cariesight.core.case import Case
from cariesight.core.image import Pixels
from cariesight.core.teeth import UPPER_ARCH
from cariesight.core.warp import Warp
from cariesight.imaging.reading import read_image
from cariesight.nets.backbones import Backbone
from cariesight.nets.necks import TopDown
from cariesight.training.anatomy import painted
from cariesight.training.appearance import random_factor
from cariesight.training.recipe import load_recipe

SIZE = (64, 96)
STEPS, BATCH, RATE = 1500, 16, 3e-3
# A label is painted finer than the network's input, so that its seam takes little off.
FINER = 4


def upright(pixels: Pixels, box: Floats, is_upper: bool, mirrored: bool = False) -> Warp:
    """Onto the network's input, with some surroundings and the crown at the top."""
    flips = np.where([mirrored, is_upper], -1, 1)
    zoom = flips * SIZE / (boxes.sides(box) * (1.4, 1.2))
    return Warp.about(pixels.shape[::-1], boxes.centres(box), zoom, 0, SIZE)


def cut(pixels: Pixels, view: Warp, gamma: float = 1) -> Tensor:
    # OpenCV counts from the middle of the first pixel.
    matrix = np.c_[view.matrix[:2, :2], view.points(np.array([0.5, 0.5])) - 0.5]
    levels = (cv2.warpAffine(pixels, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE) / 255) ** gamma
    return torch.tensor((levels - levels.mean()) / (levels.std() + 0.01)).float()[None]


class Tracer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(load_recipe("default").backbone, (4, 8, 16), 1, pretrained=True)
        self.neck = TopDown(self.backbone.widths, 32)
        self.head = nn.Sequential(nn.Conv2d(32, 16, 3, padding=1), nn.PixelShuffle(4))

    def forward(self, cuts: Tensor) -> Tensor:
        return self.head(self.neck(self.backbone(cuts))[0])[:, 0]

    @torch.no_grad()
    def trace(self, pixels: Pixels, box: Floats, is_upper: bool) -> Floats | None:
        """The tooth's polygon in the image, if there is one."""
        view = upright(pixels, box, is_upper)
        logits = self(cut(pixels, view)[None])[0].numpy()
        inside = cv2.GaussianBlur(cv2.resize(logits, None, fx=2, fy=2), (0, 0), 2) > 0
        found, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return view.inverse().points((max(found, key=len)[:, 0] + 0.5) / 2) if found else None


def trained_tracer(cases: Sequence[Case]) -> Tracer:
    """`cases` have grey 8-bit images, and outlines under FDI numbers."""
    torch.manual_seed(0)
    random, teeth = np.random.default_rng(0), []
    for case in cases:
        pixels, marked = read_image(case.path).pixels, case.findings
        rows = zip(marked.boxes, marked.outlines, marked.names, strict=True)
        teeth += [(pixels, box, outline, name in UPPER_ARCH) for box, outline, name in rows]

    def example(index: int) -> tuple[Tensor, Tensor]:
        pixels, box, outline, is_upper = teeth[index]
        loose = box + random.normal(0, (0.05, 0.03) * 2) * np.tile(boxes.sides(box), 2)
        view = upright(pixels, loose, is_upper, mirrored=random.random() < 0.5)
        finer = Warp.crop(SIZE, (0, 0, *SIZE), (FINER * SIZE[0], FINER * SIZE[1]))
        inside = cv2.resize(painted(outline, view.then(finer)), SIZE, interpolation=cv2.INTER_AREA)
        levels = cut(pixels, view, random_factor(1.8, random))
        return levels + random.uniform(0, 0.1) * torch.randn_like(levels), torch.tensor(
            inside
        ) / 255

    tracer = Tracer().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(tracer.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, STEPS, pct_start=0.1)
    for chosen in random.integers(len(teeth), size=(STEPS, BATCH)):
        cuts, truth = map(torch.stack, zip(*map(example, chosen), strict=True))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(tracer(cuts), truth).backward()
        optimizer.step()
        schedule.step()
    return tracer.eval()
