"""What a GPU run relies on, checked on any device."""

import subprocess
import sys
from dataclasses import replace

import jax
import pytest
from toys import fit

from stylebench.learning import bench, loop
from stylebench.learning.cost import step_flops

SAMPLES = 300
STAGES = bench.every_stage(SAMPLES, steps=10, hidden=(8, 8), batch_size=16)


@pytest.mark.parametrize("name", ["style critic", "softmax", "policy, drawn by weight"])
def test_batched_equals_one_by_one(name):
    learner, inputs = STAGES[name]
    data = bench.random_data(SAMPLES)
    with jax.default_matmul_precision("highest"):
        together = fit(learner, data, inputs, seeds=(0, 1))
        alone = [fit(learner, data, inputs, seeds=[seed])[0] for seed in (0, 1)]
    for ours, theirs in zip(
        *(jax.tree.leaves([run.learned.params for run in runs]) for runs in (together, alone)), strict=True
    ):
        assert ours == pytest.approx(theirs, abs=1e-5)
    assert (jax.tree.leaves(together[0].learned.params)[0] != jax.tree.leaves(together[1].learned.params)[0]).any()


def test_a_run_learns_the_same_beside_one_with_more_labels_and_other_data():
    wide, inputs = STAGES["style critic"]
    narrow, data = replace(wide, labels=2), bench.random_data(SAMPLES)
    own, own_inputs = data._replace(actions=-data.actions), inputs | {"labels": inputs["labels"] % 2}
    states = [loop.initial_state(wide, 0, data, inputs), loop.initial_state(narrow, 0, own, own_inputs)]
    *_, (_, stacked, _) = loop.train(wide, loop.stack_data([data, own]), states, [inputs, own_inputs])
    batched, [alone] = loop.crop(loop.unstack(stacked)[1], states[1]), fit(narrow, own, own_inputs)
    assert narrow.program == wide.program
    for ours, theirs in zip(*(jax.tree.leaves(run.learned.params) for run in (batched, alone)), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)
    for name in ("style critic, with label heads", "policy, with a Q gradient"):
        assert replace(STAGES[name][0], labels=2).program != STAGES[name][0].program


@pytest.mark.parametrize("name", STAGES)
def test_lowers_for_cuda_as_one_loop_that_never_calls_the_host(name):
    learner, inputs = STAGES[name]
    data = bench.random_data(SAMPLES)
    state = loop.initial_state(learner, 0, data, inputs)
    batch = loop.stack([state] * 2), loop.stack([inputs] * 2)
    chunk = jax.export.export(loop.run_chunk, platforms=["cuda"])(learner, 10, data, *batch)
    table = jax.export.export(loop.export, platforms=["cuda"])(learner, state, data, inputs)
    assert chunk.platforms == table.platforms == ("cuda",)
    assert "stablehlo.while" in chunk.mlir_module()
    assert not any(word in chunk.mlir_module() for word in ("callback", "outfeed", "stablehlo.send"))


@pytest.mark.parametrize("name", ["task critic", "style critic", "mine", "policy"])
def test_counted_flops_agree_with_xlas_count(name):
    learner, inputs = bench.every_stage(SAMPLES)[name]
    data = bench.random_data(SAMPLES)
    state = loop.initial_state(learner, 0, data, inputs)
    drawn = learner.draw(jax.numpy.zeros((3, 256), "uint32"), data, inputs)
    gradient = jax.jit(jax.grad(learner.loss, has_aux=True))
    arguments = jax.device_put((state.learned.params, state.learned.target, data, inputs, drawn), jax.devices("cpu")[0])
    counted = gradient.lower(*arguments).cost_analysis()["flops"]
    assert 0.95 * counted < step_flops(learner, *data.sizes) <= counted


def test_the_benchmark_needs_only_the_learning_libraries():
    others = "filelock gymnasium minari mujoco pandas platformdirs pydantic safetensors typer torch"
    program = f"""
import sys
sys.modules.update(dict.fromkeys({others!r}.split()))
from stylebench.learning import bench
learner, inputs = bench.every_stage(100, hidden=(4,), batch_size=4)["policy"]
print(bench.time_stage("policy", learner, bench.random_data(100), inputs).stage)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "policy\n"
