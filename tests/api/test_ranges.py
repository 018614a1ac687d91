"""scmb-ranges: one policy for any bins of a dataset's signals."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from user import CHEETAHS, CIRCLES, records, refused, run

import stylebench
from stylebench import Criterion, StylebenchError
from stylebench.methods.model_based.range_stages import ranges_about
from stylebench.methods.ranges import Signal, asked_prompt, label_prompts, signal_hash
from stylebench.tensors import load_tensors

COMMAND = f"evaluate --algo scmb-ranges --dataset {CHEETAHS} --preset smoke --jobs 1"
X, Y = (Criterion(name=name, labels=["a", "b"], signal=f"observations[{i}]", edges=[1]) for i, name in enumerate("xy"))
SIGNALS = [Signal(name=each.name, meaning_hash=signal_hash(each), low=0, high=4) for each in (X, Y)]


def test_bins_and_ranges_become_the_same_prompts():
    thirds = Criterion(name="thirds", labels=["a", "b", "c"], signal="observations[1]", edges=[1, 3.5])
    expected = [[0, 0, 0, 1, -2.5, -1], [0, 0, 0, 1, -1, 1.5], [0, 0, 0, 1, 1.5, 2.5]]
    assert label_prompts(SIGNALS, thirds).tolist() == expected
    assert [asked_prompt(SIGNALS, {"y": each}).tolist() for each in ((None, 1), (1, 3.5), (3.5, None))] == expected
    assert asked_prompt(SIGNALS, {"x": 2}).tolist() == pytest.approx([1, -0.175, 0.175, 0, 0, 0])


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [({"x": (5, 6)}, "only from 0 to 4"), ({"x": (2, 1)}, "must increase"), ({"z": 1}, "x, y"), ({"x": "a"}, "a pair")],
)
def test_a_range_that_cannot_be_asked_is_refused(ranges, cause):
    with pytest.raises(StylebenchError, match=cause):
        asked_prompt(SIGNALS, ranges)


def test_a_drawn_range_holds_its_value():
    rng = np.random.default_rng(0)
    values = rng.uniform(-2, 2, (1000, 5))
    asked, low, high = ranges_about(values, rng).reshape(1000, 5, 3).transpose(2, 0, 1)
    assert set(asked.sum(axis=1)) == {1, 2, 3}
    assert ((low <= values) & (values <= high))[asked == 1].all()


def test_no_edge_reaches_training(empty_cache):
    def weights(criterion):
        arrays = load_tensors(next(Path(f"results/policies/{CHEETAHS}/{criterion}").glob("*.safetensors")))[0]
        return {name: array for name, array in arrays.items() if name != "embeddings"}

    run(f"{COMMAND} --criterion speed")
    assert "To run: rollouts × 1." in run(f"{COMMAND} --criterion halfcheetah/fine_angle+speed --dry-run")
    run("cache clear stages")
    run(f"{COMMAND} --criterion halfcheetah/fine_angle")
    np.testing.assert_equal(weights("speed"), weights("fine_angle"))
    assert [record.sees for record in records()] == [["signals"]] * 2

    path = next(Path("results").rglob("speed/*.safetensors"))
    states = stylebench.load_dataset(CHEETAHS).observations[::500]
    by_label = stylebench.load_policy(path, criterion="halfcheetah/fine_angle+speed")(states, "down+slow")
    by_range = stylebench.load_policy(path)(states, {"speed": (None, 3.4), "angle": (0.1, 0.2)})
    np.testing.assert_allclose(by_label, by_range, atol=1e-6)


def test_render_and_export_take_ranges():
    run(f"{COMMAND} --criterion speed")
    path = next(Path("results").rglob("*.safetensors"))
    ranges = "--range speed=3.7,torso_height=:0.55 --range angle=-0.1:0.1"
    run(f"export {path} {ranges} --out policy.onnx")
    session, policy = onnxruntime.InferenceSession("policy.onnx"), stylebench.load_policy(path)
    states = stylebench.load_dataset(CHEETAHS).observations[:2]
    [actions] = session.run(None, {"observation": states, "label": np.arange(2)})
    prompts = {"speed": 3.7, "torso_height": (None, 0.55)}, {"angle": (-0.1, 0.1)}
    np.testing.assert_allclose(actions, list(map(policy, states, prompts)), atol=1e-4)

    run(f"render {path} {ranges} --steps 2 --size 64")
    with Image.open("render.gif") as film:
        assert film.size == (128, 64)
    assert "SIGNAL=LOW:HIGH, not 'speed=fast'" in refused(f"render {path} --range speed=fast")
    assert "twice" in refused(f"render {path} --range speed=1,speed=2")
    assert "scmb takes no ranges" in refused("export scmb/halfcheetah-vary-v0 --range speed=3 --out policy.onnx")


def test_a_dataset_whose_criteria_are_not_all_signals_is_declined():
    assert "scmb-ranges covers none" in refused(f"evaluate --algo scmb-ranges --dataset {CIRCLES}")
