"""Divisors of losses that hold however a batch is divided among processes."""

import torch
from torch import Tensor, distributed


def pooled(count: Tensor, least: float = 1) -> Tensor:
    """This process's part of the whole batch's `count`, which is taken to be at least `least`.

    Gradients are averaged over processes, so sums divided by this give those of the whole batch.
    Every process must make the same calls in the same order, with or without objects. Each has
    the same number of images of the same size, so a mean over images or pixels needs no pooling.
    """
    total = count.detach().to(torch.float32, copy=True)
    if _processes() > 1:
        distributed.all_reduce(total)
    return total.clamp(min=least) / _processes()


def whole_batch(local: Tensor) -> int:
    """The number of images in all processes, from a tensor with a row for each of this one's."""
    return len(local) * _processes()


def _processes() -> int:
    joined = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if joined else 1
