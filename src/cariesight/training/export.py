"""Between torch and ONNX: export, checked against torch, and the way back for fine-tuning."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from cariesight.core.errors import CariesightError
from cariesight.nets.contract import Network
from cariesight.runtime.model import Array, Forward
from cariesight.runtime.session import open_session

_SCORE_TOLERANCE = 1e-3
_BOX_TOLERANCE = 1e-2


def torch_forward(network: Network) -> Forward:
    """The network as the runtime calls it, so that validation measures what ships."""
    device = next(network.parameters()).device

    @torch.inference_mode()
    def forward(images: Array) -> tuple[Array, Array]:
        boxes, scores = network(torch.from_numpy(images).to(device))
        return boxes.cpu().numpy(), scores.cpu().numpy()

    return forward


def export(network: Network, channels: int) -> bytes:
    """An ONNX graph for any batch and image size. It rounds the network's kernels to 16 bits."""
    network.eval()
    for kernel in (parameter for parameter in network.parameters() if parameter.ndim > 1):
        kernel.data = kernel.data.half().float().contiguous()
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.zeros(1, channels, 64, 64),),
            stream,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            # Unfolded weights keep their names, so a bundle can be fine-tuned.
            do_constant_folding=False,
            input_names=["images"],
            output_names=["boxes", "scores"],
            dynamic_axes={
                "images": {0: "batch", 2: "height", 3: "width"},
                "boxes": {0: "batch", 1: "candidates"},
                "scores": {0: "batch", 1: "candidates"},
            },
        )
    model = onnx.load_from_string(stream.getvalue())
    _store_kernels_in_half(model.graph)
    graph: bytes = model.SerializeToString()
    check_parity(network, graph, channels)
    return graph


def check_parity(network: Network, graph: bytes, channels: int) -> None:
    images = np.random.default_rng(0).standard_normal((2, channels, 96, 160), dtype=np.float32)
    boxes, scores = open_session(graph, threads=1)(images)
    expected_boxes, expected_scores = torch_forward(network)(images)
    if not (
        np.allclose(scores, expected_scores, atol=_SCORE_TOLERANCE)
        and np.allclose(boxes, expected_boxes, rtol=_BOX_TOLERANCE, atol=0.5)
    ):
        raise CariesightError("ONNX Runtime disagrees with torch, so no bundle was written.")


def load_weights(network: Network, graph: bytes) -> float:
    """Take over every tensor that fits by name and shape; return the share that did."""
    own = network.state_dict()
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
