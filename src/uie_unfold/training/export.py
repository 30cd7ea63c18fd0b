"""Export a network to ONNX."""

import json
import logging
import warnings
from dataclasses import asdict

import onnx
import torch

from uie_unfold.models.model import FORMAT_KEY, FORMAT_VERSION, INPUT, OUTPUTS
from uie_unfold.network.unfolding import UnfoldingNetwork
from uie_unfold.training.config import TrainingConfig


def export_onnx(network: UnfoldingNetwork, config: TrainingConfig) -> bytes:
    """A model for one picture of the thumbnail's size or, without a head, of the training size."""
    side = config.network.head.thumbnail if config.network.head else config.size
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, side, side),),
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
    onnx.helper.set_model_props(model, notes)
    return model.SerializeToString()
