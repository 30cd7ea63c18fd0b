"""Export a network to ONNX."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from uie_unfold.estimation.model import (
    CONFIG_KEY,
    FORMAT_KEY,
    FORMAT_VERSION,
    INPUT,
    KIND_KEY,
    OUTPUTS,
    Kind,
    Model,
)
from uie_unfold.render.cells import FEATURES
from uie_unfold.render.networks import OUTPUT
from uie_unfold.render.noise import NUMBERS
from uie_unfold.training.config import TrainingConfig

HALF = ".half"  # ends the name of a tensor that is stored in half precision
_LARGE = 256  # numbers in a tensor


def as_model(network: nn.Module, config: TrainingConfig) -> Model:
    """Run by PyTorch, on the network's device.

    It takes the thumbnail's size or, without a head, the smallest size that it was trained at.
    """
    device = next(network.parameters()).device

    @torch.no_grad()
    def run(batch: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        result = network(torch.from_numpy(batch).to(device))
        return [getattr(result, name).cpu().numpy() for name in outputs]

    head = config.network.head
    kind: Kind = "pixels" if head is None else "curves" if head.curves else "matrices"
    return Model(run, kind, head.thumbnail if head else config.sizes[0])


def traced(
    module: nn.Module,
    inputs: dict[str, Tensor],
    outputs: Sequence[str],
    free: dict[str, dict[int, str]] | None = None,
) -> onnx.ModelProto:
    """`free` names the inputs' axes that may have any length."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=free and tuple(map(free.get, inputs)),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return model


def _halve(graph: onnx.GraphProto) -> None:
    """Store the large weights in half precision. They are widened again when loaded."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) >= _LARGE:
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, name + HALF))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def _cleaning_onnx(network: nn.Module, config: TrainingConfig) -> bytes:
    """For pictures of any size. Half precision would let an even colour into its first filters."""
    inputs = {"cells": torch.zeros(1, FEATURES, 34, 50)}
    if config.task == "grain":
        inputs = {"luma": torch.zeros(1, 1, 68, 100), "spectrum": torch.zeros(1, NUMBERS)}
    model = traced(network, inputs, [OUTPUT], {next(iter(inputs)): {2: "height", 3: "width"}})
    onnx.helper.set_model_props(model, {CONFIG_KEY: json.dumps(asdict(config))})
    return model.SerializeToString()


def export_onnx(network: nn.Module, config: TrainingConfig, *, half: bool = False) -> bytes:
    """`as_model`, as a file for ONNX Runtime."""
    if config.task != "color":
        return _cleaning_onnx(network, config)
    described = as_model(network, config)
    model = traced(network, {INPUT: torch.zeros(1, 3, described.side, described.side)}, OUTPUTS)
    if half:
        _halve(model.graph)
    notes = {FORMAT_KEY: str(FORMAT_VERSION), CONFIG_KEY: json.dumps(asdict(config))}
    onnx.helper.set_model_props(model, notes | {KIND_KEY: described.kind})
    return model.SerializeToString()
