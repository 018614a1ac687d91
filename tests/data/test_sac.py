from dataclasses import replace
from pathlib import Path

import minari
import numpy as np
import pytest
from user import CHEETAHS, refused, run

import stylebench
from stylebench.envs.halfcheetah import environment as cheetah
from stylebench.generation import actors
from stylebench.generation.demonstrators import demonstrate
from stylebench.generation.sac_recipe import load_recipe
from stylebench.tensors import load_tensors

pytest.importorskip("stable_baselines3", reason="needs the sac extra")
import torch
from stable_baselines3 import SAC

from stylebench.generation import sac

RECIPE = load_recipe()
TINY = RECIPE.sac.model_copy(
    update={"environments": 8, "buffer_size": 800, "warmup_steps": 16, "checkpoint_updates": 4}
)
RUNNER = sac.Phase("runner", cheetah.id, Path("runner.pt"), seed=0, updates=8)


@pytest.mark.parametrize("name", RECIPE.archetypes)
def test_the_numpy_actor_acts_as_stable_baselines3_does(name):
    model = sac.new_model(RUNNER, TINY)
    weights, _ = load_tensors(actors.shipped_folder() / f"{name}.safetensors")
    model.actor.load_state_dict({key: torch.tensor(array) for key, array in weights.items()})
    observations = stylebench.load_dataset(CHEETAHS).observations[::20]
    torch.manual_seed(0)
    noise = torch.randn(len(observations), 6).numpy()
    torch.manual_seed(0)
    for deterministic in (False, True):
        ours = actors.load_actor(name)(observations, noise * (not deterministic))
        assert ours == pytest.approx(model.predict(observations, deterministic=deterministic)[0], abs=1e-4)


@pytest.mark.parametrize("settings", [{}, {"backup_steps": 3, "target_entropy": 9.0}])
def test_the_compiled_update_is_stable_baselines3s(settings):
    def untrained(**more):
        model = sac.new_model(RUNNER, TINY.model_copy(update={"hidden": 16} | settings | more)).learn(16)
        model.set_random_seed(1)
        return model

    def flat(*networks):
        return np.concatenate([np.ravel(weights[name]) for weights in networks for name in sorted(weights)])

    ours = untrained(observation_spreads=[16] * 17)
    for _ in range(3):
        ours.train(1)
    theirs = untrained()
    theirs.replay_buffer.observations /= 16
    theirs.replay_buffer.next_observations /= 16
    SAC.train(theirs, 3, 256)
    networks = (network.state_dict() for network in (theirs.actor, theirs.critic, theirs.critic_target))
    state = ours.state
    assert flat(state.actor.weights, state.critic.weights, state.target) == pytest.approx(flat(*networks), abs=1e-5)
    assert state.log_temperature.weights.item() == pytest.approx(theirs.log_ent_coef.item(), abs=1e-5)
    seen = ours.replay_buffer.observations[0]
    assert ours.predict(seen, deterministic=True)[0] == pytest.approx(
        theirs.predict(seen / 16, deterministic=True)[0], abs=1e-5
    )


def test_a_resumed_phase_equals_an_uninterrupted_one():
    resumed = replace(RUNNER, checkpoint=Path("resumed.pt"))
    for phase in (RUNNER, replace(resumed, updates=4), resumed):
        sac.train(phase, TINY)
    whole, pieced = (sac.actor_weights(sac.read_checkpoint(phase.checkpoint)) for phase in (RUNNER, resumed))
    assert all((whole[name] == pieced[name]).all() for name in whole)


def test_a_break_in_the_buffer_is_a_truncation_so_that_no_backup_crosses_it():
    sac.train(RUNNER, TINY.model_copy(update={"backup_steps": 3, "hidden": 8}))
    saved = sac.read_checkpoint(RUNNER.checkpoint)
    rows = {name: tensor[: saved["position"]].numpy() for name, tensor in saved["buffer"].items()}
    breaks = (rows["next_observations"][:-1] != rows["observations"][1:]).any(-1)
    assert breaks.any()
    assert breaks.tolist() == rows["dones"][:-1].tolist() == rows["timeouts"][:-1].tolist()
    assert sac.actor_weights(saved)["mu.weight"].shape == (6, 8)


def test_rewards_worked_by_hand():
    observation, action = np.zeros(17), np.ones(6)  # 0.7 m high and level; the action costs 0.6
    earned = np.array(3 - 0.6)
    rewards = {name: each.reward(cheetah, observation, action, earned) for name, each in RECIPE.archetypes.items()}
    assert rewards["height-upright"] == rewards["angle-flat"] == pytest.approx(4 - 0.6)
    assert rewards["height-normal"] == pytest.approx(4 * np.exp(-3.125) - 0.6)
    assert rewards["speed-medium"] == pytest.approx(5 - 2 - 0.6)


def test_a_posture_with_a_pace_earns_less_on_either_side_of_it():
    paced = RECIPE.archetypes["angle-flat"].model_copy(update={"pace": 2})
    rewards = paced.reward(cheetah, np.zeros((3, 17)), np.zeros((3, 6)), np.array([1.5, 2, 3]))
    assert rewards.tolist() == [2.5, 3, 2]


@pytest.mark.parametrize(("runner", "handover"), [("runner_updates = 4", 4), ("", 0)])
def test_the_command_trains_and_exports(runner, handover, empty_cache):
    settings = "\n".join(f"{key} = {value}" for key, value in TINY.model_dump(exclude_none=True).items())
    goal = f'criterion = "speed"\nlabel = 0\ntarget = 1.5\nspecialise_updates = 4\nhandover_updates = {handover}'
    Path("tiny.toml").write_text(f"seed = 0\n{runner}\n[sac]\n{settings}\n[archetypes.speed-slow]\n{goal}")
    run("archetypes train --recipe tiny.toml --device cpu --out mine")
    assert "speed-slow" in run("archetypes report slow --folder mine --episodes 1")


def test_an_expert_is_published_for_minari_and_never_replaced_unasked(empty_store):
    command = "expert InvertedPendulum-v5 --updates 4 --episodes 3"
    assert run(command) == "invertedpendulum-expert-v0\n"
    dataset = minari.load_dataset("invertedpendulum-expert-v0")
    env, episode = dataset.recover_environment(), dataset[2]
    replayed = [env.reset(seed=2)[0], *(env.step(action)[0] for action in episode.actions)]
    assert (dataset.total_episodes, episode.observations.tolist()) == (3, np.array(replayed).tolist())
    assert "--force" in refused(command)
    run(f"{command} --episodes 2 --force --out mine")
    dataset = minari.load_dataset("invertedpendulum-expert-v0")
    [again] = demonstrate(actors.load_actor("invertedpendulum-expert-v0", Path("mine")), env.spec, [1])
    assert (dataset.total_episodes, dataset[1].actions.tolist()) == (2, again.actions.tolist())
    assert "flat Box" in refused("expert CartPole-v1")
