"""One ONNX graph from a picture to the enhanced picture, for programs in other languages."""

import numpy as np
import onnx
import torch
from onnx import compose, helper, numpy_helper
from torch import Tensor, nn

from uie_unfold.estimation.model import INPUT, OUTPUTS, Model
from uie_unfold.network.whole import enlarge, shrink
from uie_unfold.training.export import HALF, traced

OUTPUT = "enhanced"
_MISFUSED = ("Conv", "ConvTranspose", "Erf", "HardSigmoid")


class _Before(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        picture = image.float()[None].permute(0, 3, 1, 2) / 255
        return picture, shrink(picture, self.model.side, self.model.sampled_side, self.model.kind)


class _After(_Before):
    def forward(self, picture: Tensor, thumbnail: Tensor, output: Tensor) -> Tensor:  # type: ignore[override]
        result = enlarge(picture, thumbnail, output, self.model.kind)
        return (255 * result + 0.5).permute(0, 2, 3, 1).squeeze(0).to(torch.uint8)


def _suit_opencv(graph: onnx.GraphProto) -> None:
    """The same arithmetic, in a form that OpenCV 5 runs correctly.

    It needs weights as constants. And it fuses some operators with what follows them, and then
    crashes or gives wrong values; a reshape that changes nothing keeps them apart.
    """
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    stored["same shape"], nodes = np.zeros(4, np.int64), []
    for node in graph.node:
        if node.op_type == "Cast" and node.input[0].endswith(HALF):
            stored[node.output[0]] = stored[node.input[0]].astype(np.float32)
            continue
        nodes.append(node)
        if node.op_type in _MISFUSED:
            result, node.output[0] = node.output[0], f"{node.output[0]}.alone"
            nodes.append(helper.make_node("Reshape", [node.output[0], "same shape"], [result]))
    used = {name for node in nodes for name in node.input}
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(v, n) for n, v in stored.items() if n in used)


def standalone(serialized: bytes, model: Model) -> bytes:
    """An exported model, between the steps that shrink a picture for it and apply its answer."""
    network, sides = onnx.load_from_string(serialized), {0: "height", 1: "width"}
    image = torch.zeros(301, 403, 3, dtype=torch.uint8)
    before = traced(_Before(model), {INPUT: image}, ["picture", "thumbnail"], {INPUT: sides})
    picture, thumbnail = _Before(model)(image)
    output = torch.from_numpy(model.network(thumbnail.numpy(), [OUTPUTS[-1]])[0])
    given = {"picture": picture, "thumbnail": thumbnail, "output": output}
    after = traced(_After(model), given, [OUTPUT], {"picture": {2: "height", 3: "width"}})
    inner = compose.add_prefix(network, "network/")
    joined = {"network/" + INPUT: "thumbnail", "after/output": "network/" + OUTPUTS[-1]}
    joined |= {
        "after/picture": "picture",
        "after/thumbnail": "thumbnail",
        "after/" + OUTPUT: OUTPUT,
    }
    graph = before.graph
    for part in (inner.graph, compose.add_prefix(after, "after/").graph):
        for node in part.node:
            for names in (node.input, node.output):
                names[:] = [joined.get(name, name) for name in names]
        graph.node.extend(part.node)
        graph.initializer.extend(part.initializer)
    del graph.output[:], graph.value_info[:]
    graph.output.append(
        helper.make_tensor_value_info(OUTPUT, onnx.TensorProto.UINT8, [*sides.values(), 3])
    )
    _suit_opencv(graph)
    onnx.checker.check_model(before)
    return before.SerializeToString()
