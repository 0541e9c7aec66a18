"""Two processes on loopback against one. `torchrun` runs this file as their script."""

import json
import math
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock, patch

import pytest
import torch
from safetensors.torch import load_file, save_file

import cariesight
from cariesight.core.errors import UsageError
from cariesight.nets.contract import Batch
from cariesight.training import loop
from cariesight.training.budget import Budget
from cariesight.training.checkpoint import Checkpoint
from cariesight.training.networks import build_network
from cariesight.training.processes import Team
from cariesight.training.recipe import load_recipe

SMALL = {"backbone": "test_resnet", "width": 16, "depth": 1, "head_depth": 1, "class_term": True}
DESIGNS = {
    "default": {},
    "photo-caries": SMALL | {"auxiliary_head": True},
    **dict.fromkeys(["panoramic-teeth", "locator", "mouth-yolov3", "retinanet-r50"], SMALL),
    **dict.fromkeys(["efficientdet-d0", "yolov5-m", "yolov7-l", "yolov7-w"], SMALL),
}
OBJECTS = {"uneven": [2, 1, 0, 1], "one-without": [2, 1, 0, 0]}
# With a constant rate, the first steps of a longer run are a shorter one.
RUN = {"freeze_norms": True, "optimizer": "sgd", "schedule": "constant", "batch": 4, "steps": 4}
RUN |= {"validations": 1}


def gradients(name, folder):
    """Of one step of the loop on each batch, from this process's part of it."""
    recipe = load_recipe(name).changed(
        DESIGNS[name] | {"channels": 1, "freeze_norms": True, "steps": len(OBJECTS)}
    )
    rows, found = Team.here().part_of(4), {}
    torch.manual_seed(0)
    network = build_network(recipe, 2, pretrained=False)
    images = torch.randn(4, 1, 64, 128)
    marks = torch.tensor([[8.0, 10, 48, 42], [70, 20, 84, 33]]) + torch.rand(4, 2, 4)
    batches = []
    for counts in OBJECTS.values():
        shown = torch.arange(2) < torch.tensor(counts)[:, None]
        labels, ignored = torch.arange(2).where(shown, -1), torch.zeros_like(shown)
        batches.append(Batch(images[rows], marks[rows], labels[rows], ignored[rows], None))

    def stepped(progress, *_):
        own = [one.grad.flatten() for one in network.parameters() if one.grad is not None]
        found[list(OBJECTS)[progress.step - 1]] = torch.cat(own)

    still = recipe.changed({"optimizer": "sgd", "learning_rate": 1e-20})
    trainer = loop.Trainer(network, Budget(still, 1), {}, 0)
    with patch.object(loop, "_LARGEST_GRADIENT", math.inf):  # Clipping would hide a wrong scale.
        trainer.fit(batches, lambda _: 0, folder / "unused", Mock(stepped=stepped))
    return found


def in_each_process(folder, labels, settings):
    for name in DESIGNS:
        if found := gradients(name, folder):
            save_file(found, folder / name)
    cariesight.train("default", labels, folder / "run", settings=settings)
    with pytest.raises(UsageError, match="other seed"):
        cariesight.train("default", labels, folder / "run", settings=settings | {"seed": 1})


@pytest.fixture(scope="module")
def pair(labels, tiny, tmp_path_factory):
    """What two processes left, having taken over a run that one began."""
    folder = tmp_path_factory.mktemp("pair")
    cariesight.train("default", labels, folder / "run", settings=tiny | RUN | {"steps": 2})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    script = [__file__, folder, labels, json.dumps(tiny | RUN)]
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("GLOO_SOCKET_IFNAME", "lo")
        environment.setenv("CUDA_VISIBLE_DEVICES", "")
        subprocess.run([*torchrun, *script], check=True, timeout=900)
    return folder


on_linux_cpus = pytest.mark.skipif(
    sys.platform != "linux" or torch.cuda.is_available(), reason="compares CPUs, over Linux's lo"
)


@on_linux_cpus
@pytest.mark.parametrize("name", DESIGNS)
def test_two_processes_give_the_gradients_of_one(pair, name, tmp_path):
    divided, whole = load_file(pair / name), gradients(name, tmp_path)
    for batch in OBJECTS:
        assert (divided[batch] - whole[batch]).norm() < 1e-4 * whole[batch].norm()


@on_linux_cpus
def test_a_run_goes_on_with_more_processes_as_it_would_have_alone(pair, labels, tiny, tmp_path):
    cariesight.train("default", labels, tmp_path, settings=tiny | RUN)
    alone, divided = (
        Checkpoint.read(folder / "checkpoint.safetensors") for folder in (tmp_path, pair / "run")
    )
    assert divided.progress.step == 4
    torch.testing.assert_close(divided.groups["network"], alone.groups["network"])
    assert len(list((pair / "run" / "curves").iterdir())) == 2  # One for each sitting.
    assert not list((pair / "run").glob("*.tmp"))


def test_a_batch_must_divide_evenly():
    assert Team(rank=1, size=3).part_of(6) == slice(2, 4)
    with pytest.raises(UsageError, match="multiple of 3"):
        Team(rank=1, size=3).part_of(16)


if __name__ == "__main__":
    in_each_process(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]))
