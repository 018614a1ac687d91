"""ONNX Runtime against the numpy policy."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from user import CHEETAHS, CIRCLES, refused, run

import stylebench


def check(source, dataset, criterion=None):
    run(f"export {source} --out policy.onnx" + (f" --criterion {criterion}" if criterion else ""))
    policy, session = stylebench.load_policy(source, criterion), onnxruntime.InferenceSession("policy.onnx")
    about = session.get_modelmeta().custom_metadata_map
    names = np.resize(json.loads(about["prompts"]), 100)
    labels = np.array([json.loads(about["labels"]).index(name) for name in names])
    states = stylebench.load_dataset(dataset).observations[5::37][:100]
    [actions] = session.run(["action"], {"observation": states, "label": labels})
    assert actions.dtype == np.float32
    np.testing.assert_allclose(actions, policy(states, names), atol=1e-3)
    return actions


@pytest.mark.parametrize(
    ("name", "dataset", "criterion"),
    [
        ("scmb/circle2d-navigate-v0", CIRCLES, "radius"),
        ("scmb-style-first/halfcheetah-vary-v0", CHEETAHS, "speed+angle"),
    ],
)
def test_a_pretrained_policy(name, dataset, criterion):
    assert abs(check(name, dataset, criterion)).max() == 1  # some are clipped


def test_policies_with_features_and_without_labels_and_the_kinds_that_are_refused():
    run(f"evaluate --algo bc --algo cflow --dataset {CHEETAHS} --criterion speed --preset smoke --set features=true")
    check(next(Path().rglob("bc-*.safetensors")), CHEETAHS)
    assert "cflow is a flow policy" in refused(f"export {next(Path().rglob('cflow-*.safetensors'))} --out flow.onnx")
    assert "End it with .onnx" in refused("export scmb/circle2d-navigate-v0 --out policy.pt")
    assert not Path("flow.onnx").exists()
