"""Adapting Moonshine's published ONNX graphs as they are loaded. No weight changes its value."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_EMBEDDING = "model.decoder.embed_tokens.weight"


def encoder_graph(path: Path) -> bytes:
    model = onnx.load(path)
    _sign_weights(model.graph, [model.graph])
    return bytes(model.SerializeToString())


def decoder_graph(path: Path, layers: list[int]) -> bytes:
    """Its last outputs are the attention that each of these `layers` pays to the audio."""
    model = onnx.load(path)
    (choice,) = model.graph.node  # between a first step and one that has the keys of earlier ones
    branches = [attribute.g for attribute in choice.attribute]
    table = next(w for w in model.graph.initializer if w.name == f"{_EMBEDDING}_merged_0_quantized")
    model.graph.initializer.append(numpy_helper.from_array(numpy_helper.to_array(table).T, "head"))
    (zero,) = [w for w in model.graph.initializer if w.name == f"{_EMBEDDING}_merged_0_zero_point"]
    model.graph.initializer.append(
        numpy_helper.from_array(numpy_helper.to_array(zero), "head_zero")
    )
    for branch in branches:
        _multiply_head_in_integers(branch)
        branch.output.extend(
            _floats(f"/model/decoder/layers.{layer}/encoder_attn/Softmax_output_0")
            for layer in layers
        )
    choice.output.extend(f"attention.{layer}" for layer in layers)
    model.graph.output.extend(_floats(f"attention.{layer}") for layer in layers)
    _sign_weights(model.graph, branches)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return bytes(model.SerializeToString())


def _floats(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def _multiply_head_in_integers(graph: onnx.GraphProto) -> None:
    """As published, the 14 million output weights are turned into floats again for each token."""
    *nodes, head = [
        node for node in graph.node if not node.output[0].startswith(f"{_EMBEDDING}_transposed")
    ]
    inputs = [head.input[0], "head", f"{_EMBEDDING}_merged_0_scale", "head_zero"]
    nodes.append(
        helper.make_node("DynamicQuantizeMatMul", inputs, head.output, domain="com.microsoft")
    )
    graph.ClearField("node")
    graph.node.extend(nodes)


def _sign_weights(owner: onnx.GraphProto, users: list[onnx.GraphProto]) -> None:
    """Processors multiply unsigned by signed bytes much faster than unsigned by unsigned."""
    products = [
        node
        for graph in users
        for node in graph.node
        if node.op_type in ("MatMulInteger", "DynamicQuantizeMatMul")
    ]
    names = {node.input[index] for node in products for index in (1, 3)}
    for weights in owner.initializer:
        if weights.name in names and weights.data_type == TensorProto.UINT8:
            shifted = (numpy_helper.to_array(weights) ^ np.uint8(128)).view(np.int8)
            weights.CopyFrom(numpy_helper.from_array(shifted, weights.name))
