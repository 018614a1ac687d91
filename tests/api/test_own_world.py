"""Goals, discrete actions, nested observations and infos."""

from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import onnxruntime
import pytest
from corridor import Corridor
from user import refused, run, table, told

import stylebench
from stylebench.envs.nested import flat_rows, keys_of, space_as_json, space_from_json

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAME, UP, DOWN, ON = "corridor-v0", 1, 2, 3


def card(name, signal):
    Path(f"{name}.toml").write_text(f"labels = ['down', 'up']\nsignal = '{signal}'\nedges = [0]")
    return f"{name}.toml"


@pytest.fixture(autouse=True)
def _logs(empty_store):
    env, rng = minari.DataCollector(gym.make("Corridor-v0"), record_infos=True), np.random.default_rng(0)
    for episode in range(30):
        env.reset(seed=episode)
        action = (UP, DOWN)[episode % 2]
        while not any(env.step(action)[2:4]):
            action = rng.choice([(UP, DOWN)[episode % 2], ON], p=[0.3, 0.7])
    env.create_dataset("mine/corridor-v0")
    lane = card("lane", 'observations["place"][1]')
    run(f"annotate mine/corridor-v0 --name {NAME} --criterion {lane} --terminations success")


def test_a_policy_that_never_arrives_ranks_last():
    def arrives(seen, labels):
        return np.where(seen[:, 1] == 0, 2 - labels, ON)

    for name, policy, success in (("arrives", arrives, 100), ("parks", lambda seen, labels: 2 - labels, 0)):
        assert stylebench.evaluate_policy(policy, NAME, "lane", name=name)["success"].tolist() == [success] * 2
    # Its first step is on the edge, which counts as up. It arrives in 6 steps, and the other waits for 20.
    ranked = table("ranking").set_index("algorithm")[["alignment", "success"]].to_numpy()
    assert ranked == pytest.approx(np.array([[100 * 11 / 12, 100], [0, 0]]), abs=1e-3)
    assert table("goals")[["success", "alignment"]].to_numpy()[1].tolist() == [0, 100 * 39 / 40]
    with pytest.raises(stylebench.StylebenchError, match=r"whole number from 1 to 3, not 0\.5"):
        stylebench.evaluate_policy(lambda seen, labels: labels + 0.5, NAME, "lane", name="between")


def test_discrete_actions_go_from_the_logs_to_onnx():
    budget = "--preset smoke --set critic_steps=5000 --set policy_steps=1000"
    said = told(f"evaluate --algo sciql --algo random --dataset {NAME} {budget} --protocol all")
    assert "noise on corridor-v0, lane: its actions are discrete" in said
    scores = table("goals").set_index("algorithm").loc["sciql"]
    assert scores["success"] == 100 and scores["alignment"] > 85
    [path] = Path("results").rglob("*.safetensors")
    policy, env = stylebench.load_policy(path), stylebench.StyleWrapper(gym.make("Corridor-v0"), "lane.toml", "down")
    seen = env.reset(seed=0)[0]["observation"]
    assert policy(seen, "down") == DOWN
    assert [env.step(DOWN)[-1]["label"] for _ in range(2)] == [1, 0]
    run(f"export {path} --out lane.onnx")
    states = stylebench.load_dataset(NAME).observations
    labels = np.arange(len(states)) % 2
    [actions] = onnxruntime.InferenceSession("lane.onnx").run(None, {"observation": states, "label": labels})
    assert actions.dtype == np.int64 and (actions == policy(states, labels)).all()
    assert run(f"render {path} --size 64") == "render.gif\n"


def test_what_needs_continuous_actions_declines_by_name():
    for name in ("scmb", "cflow", "cfql", "cdt", "sciql-plus"):
        assert f"{name} needs continuous actions" in refused(f"evaluate --algo {name} --dataset {NAME}")
    assert "need continuous actions" in refused(f"imitate --algo bco --dataset {NAME} --criterion lane --label up")


def test_a_criterion_reads_the_infos_that_data_and_rollouts_both_have():
    data = stylebench.load_dataset(NAME, card("drift", 'infos["drift"]'))
    assert (data.labels["drift"] == (data.actions != DOWN)).all()
    scores = stylebench.evaluate_policy(lambda seen, labels: 2 - labels, NAME, "drift.toml", name="mine")
    assert scores["alignment"].tolist() == [100, 100]
    guess = stylebench.Criterion(name="guess", labels=["a", "b"], function=lambda e: e.infos.get("mood", 0 * e.rewards))
    with pytest.raises(stylebench.StylebenchError, match="reads the info 'mood'"):
        stylebench.evaluate("random", NAME, guess)
    for signal, cause in (('observations["plaec"][0]', "Did you mean place"), ('observations["place"]', "2 columns")):
        assert cause in refused(f"evaluate --algo cbc --dataset {NAME} --criterion {card('bad', signal)}")


def test_nested_observations_are_flattened_as_gymnasium_does():
    space = space_from_json(space_as_json(Corridor.observation_space))
    assert keys_of(space) == {"place": (0, 2), "lights/0": (2, 5), "lights/1": (5, 7)}
    space.seed(0)
    batch = gym.vector.utils.batch_space(space, 9)
    rows = batch.sample()
    expected = [gym.spaces.flatten(space, each) for each in gym.vector.utils.iterate(batch, rows)]
    np.testing.assert_array_equal(flat_rows(space, rows), expected)


def test_a_flat_file_may_have_an_array_for_each_key():
    data = stylebench.load_dataset(NAME)
    rows = {"actions": data.actions, "rewards": data.rewards, "terminals": data.terminations}
    for name in ("observations", "next_observations"):
        flat = getattr(data, name)
        rows |= {f"{name}/place": flat[:, :2], f"{name}/lights/0": flat[:, 2:5].argmax(1)}
        rows[f"{name}/lights/1"] = flat[:, 5:]
    np.savez("rows.npz", **rows)
    run("import rows.npz --name again-v0 --env Corridor-v0 --criterion lane.toml --terminations success")
    np.testing.assert_array_equal(stylebench.load_dataset("again-v0").next_observations, data.next_observations)
