"""Between torch and ONNX: export, checked against torch, and the way back for fine-tuning."""

import io
import warnings
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from cariesight.core.boxes import Bools
from cariesight.core.errors import CariesightError
from cariesight.nets.contract import Network
from cariesight.runtime.model import Array, Forward
from cariesight.runtime.session import open_session

# Relative and absolute, for boxes, scores and masks.
_TOLERANCES = ((1e-2, 0.5), (0, 1e-3), (0, 1e-2))
# Where a network suppresses candidates itself, rounding may settle a near tie either way.
_MOST_STRAYS, _STRAY_SHARE = 5, 0.1


def shipped(tensors: Iterable[tuple[str, Tensor]]) -> dict[str, Tensor]:
    """A network's named tensors, without those of parts that only help it to train."""
    return {name: tensor for name, tensor in tensors if ".auxiliary" not in f".{name}"}


def torch_forward(network: Network) -> Forward:
    """The network as the runtime calls it, so that validation measures what ships."""
    device = next(network.parameters()).device

    @torch.inference_mode()
    def forward(images: Array) -> tuple[Array, ...]:
        return tuple(part.cpu().numpy() for part in network(torch.from_numpy(images).to(device)))

    return forward


def export(network: Network, channels: int) -> bytes:
    """An ONNX graph for any batch and image size. It rounds the network's kernels to 16 bits."""
    network.eval()
    for kernel in (parameter for parameter in network.parameters() if parameter.ndim > 1):
        kernel.data = kernel.data.half().float().contiguous()
    stream, example = io.BytesIO(), torch.zeros(1, channels, 128, 128)
    with torch.no_grad():
        outputs = network(example)._fields
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            stream,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            # Unfolded weights keep their names, so a bundle can be fine-tuned.
            do_constant_folding=False,
            input_names=["images"],
            output_names=list(outputs),
            dynamic_axes={
                "images": {0: "batch", 2: "height", 3: "width"},
                **{name: {0: "batch", 1: "candidates"} for name in outputs},
            },
        )
    model = onnx.load_from_string(stream.getvalue())
    _store_kernels_in_half(model.graph)
    graph: bytes = model.SerializeToString()
    check_parity(network, graph, channels)
    return graph


def check_parity(network: Network, graph: bytes, channels: int) -> None:
    """Both must give the same candidates, in any order, at another size than was traced."""
    images = np.random.default_rng(0).standard_normal((2, channels, 128, 192), dtype=np.float32)
    found, expected = open_session(graph, threads=1)(images), torch_forward(network)(images)
    if [part.shape for part in found] != [part.shape for part in expected] or not all(
        _agree([part[image] for part in found], [part[image] for part in expected])
        for image in range(len(images))
    ):
        raise CariesightError("ONNX Runtime disagrees with torch, so no bundle was written.")


def _agree(found: Sequence[Array], expected: Sequence[Array]) -> bool:
    def twins(wanted: Sequence[Array]) -> Bools:
        close = [
            np.isclose(own, other, *tolerance).reshape(len(own), -1).all(axis=1)
            for own, other, tolerance in zip(found, wanted, _TOLERANCES, strict=False)
        ]
        return np.asarray(np.all(close, axis=0))

    moved = np.flatnonzero(~twins(expected))
    strays = (row for row in moved if not twins([part[row] for part in expected]).any())
    allowed = min(_MOST_STRAYS, int(_STRAY_SHARE * len(found[0])))
    return next(islice(strays, allowed, None), None) is None


def load_weights(network: Network, graph: bytes) -> float:
    """Take over every tensor that fits by name and shape; return the share that did."""
    own = shipped(network.state_dict().items())
    stored = {
        tensor.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(graph).graph.initializer
    }
    fitting = {n: t for n, t in stored.items() if n in own and t.shape == own[n].shape}
    network.load_state_dict(fitting, strict=False)
    return sum(t.numel() for t in fitting.values()) / sum(t.numel() for t in own.values())


def _store_kernels_in_half(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime widens the kernels again as it loads them."""
    for tensor in graph.initializer:
        if len(tensor.dims) > 1 and tensor.data_type == onnx.TensorProto.FLOAT:
            name, half = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
