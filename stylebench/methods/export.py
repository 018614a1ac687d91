"""A policy as an ONNX file, which runs without Python. Needs the `onnx` extra."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from stylebench.envs.nested import keys_of, space_from_json
from stylebench.errors import StylebenchError
from stylebench.files import write_bytes
from stylebench.methods.graph import Graph, Traced
from stylebench.methods.policy import Policy

OPSET, IR_VERSION = 17, 8  # which runtimes since 2022 read
BATCH = 2  # of the example that is traced


def export_policy(policy: Policy, out: Path) -> None:
    card, graph = policy.card, Graph()
    if card.kind:
        raise StylebenchError(
            f"{card.algorithm} is a {card.kind} policy, which samples or keeps a history. Only a plain network can be "
            "exported, such as those of the paper's ten, sciql-plus and scmb."
        )
    observation = Traced(graph, "observation", np.zeros((BATCH, policy.observation_size), np.float32))
    label = Traced(graph, "label", np.zeros(BATCH, np.int64))
    try:
        action = policy.with_arrays(lambda array: graph.constant(array, _onnx_type(array))).forward(observation, label)
    except (TypeError, AttributeError) as error:
        raise StylebenchError(f"the features {card.features} cannot be written in ONNX: {error}.") from None
    graph.nodes.append(helper.make_node("Identity", [action.name], ["action"]))
    used = {name for node in graph.nodes for name in node.input}
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            f"{card.algorithm} for {card.criterion}",
            [_declared("observation", observation), _declared("label", label)],
            [_declared("action", action)],
            [constant for constant in graph.constants if constant.name in used],
        ),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="stylebench",
    )
    about = {"algorithm": card.algorithm, "dataset": card.dataset, "criterion": card.criterion}
    about |= {"labels": json.dumps(card.labels), "prompts": json.dumps(policy.prompts)}
    if card.observation_space:
        about["observation_keys"] = json.dumps(keys_of(space_from_json(card.observation_space)))
    helper.set_model_props(model, about)
    onnx.checker.check_model(model, full_check=True)
    write_bytes(out, model.SerializeToString())


def _onnx_type(array: np.ndarray) -> type:
    return np.int64 if array.dtype.kind in "iu" else np.float32


def _declared(name: str, value: Traced) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(value.example.dtype)
    return helper.make_tensor_value_info(name, kind, ["batch", *value.example.shape[1:]])
