"""Export a network to ONNX."""

import json
import logging
import warnings
from dataclasses import asdict

import numpy as np
import onnx
import torch
from torch import nn

from uie_unfold.models.model import (
    FORMAT_KEY,
    FORMAT_VERSION,
    INPUT,
    KIND_KEY,
    OUTPUTS,
    Kind,
    Model,
)
from uie_unfold.training.config import TrainingConfig


def as_model(network: nn.Module, config: TrainingConfig) -> Model:
    """Run by PyTorch. It takes the thumbnail's size or, without a head, the training size."""

    @torch.no_grad()
    def run(batch: np.ndarray, outputs: list[str]) -> list[np.ndarray]:
        result = network(torch.from_numpy(batch))
        return [getattr(result, name).numpy() for name in outputs]

    head = config.network.head
    kind: Kind = "pixels" if head is None else "curves" if head.curves else "matrices"
    return Model(run, kind, head.thumbnail if head else config.size)


def export_onnx(network: nn.Module, config: TrainingConfig) -> bytes:
    """`as_model`, as a file for ONNX Runtime."""
    described = as_model(network, config)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, described.side, described.side),),
            input_names=[INPUT],
            output_names=OUTPUTS,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    notes = {FORMAT_KEY: str(FORMAT_VERSION), "uie-unfold.config": json.dumps(asdict(config))}
    onnx.helper.set_model_props(model, notes | {KIND_KEY: described.kind})
    return model.SerializeToString()
