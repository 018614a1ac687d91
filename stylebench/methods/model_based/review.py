"""Between updates, the host watches whole imagined episodes, and judges how well each label is obeyed."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.learning.learner import Inputs, Params
from stylebench.methods.loading import Loaded
from stylebench.methods.model_based.dynamics import Step
from stylebench.methods.model_based.imagination import Imagination
from stylebench.methods.model_based.networks import view
from stylebench.trajectory import Trajectory

EPISODES, STEPS = 4, 250  # for each label
KEPT = 32768  # imagined steps that the classifier learns from; each review replaces a quarter


def blank_review(labels: int, criteria: int, view_size: int, task_weight: float) -> Params:
    return {
        "views": np.zeros((KEPT, view_size), np.float32),
        "labels": np.zeros((KEPT, criteria), np.int8),
        "alignments": np.zeros(labels, np.float32),
        "task_weights": np.full(labels, task_weight, np.float32),
    }


@partial(jax.jit, static_argnums=0)
def imagine(learner: Imagination, params: Params, states: jax.Array, prompts: jax.Array, key: jax.Array, inputs: Inputs):
    """Steps (STEPS, episodes), what the classifier sees of them, and its log-probabilities."""

    def advance(states: jax.Array, noise: jax.Array) -> tuple[jax.Array, Step]:
        actions = jnp.clip(learner.networks.act(params["policy"], states, prompts) + noise, *inputs["action_range"])
        step = learner.dynamics.predict(inputs["model"], states, actions)
        return jnp.clip(step.next_states, -20, 20), step

    # Every other episode is noisy, so that the classifier sees both sides of a label's edge.
    scales = learner.action_noise * (jnp.arange(len(states)) % 2)[:, None]
    noise = scales * jax.random.normal(key, (STEPS, len(states), inputs["action_range"].shape[1]))
    steps = jax.lax.scan(advance, states, noise)[1]
    views = view(steps, inputs["model"])
    return steps, views, learner.networks.classify(params["classifier"], views)


def true_labels(
    steps: Step, criteria: Sequence[Criterion], data: Loaded, observations_of: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """(STEPS, episodes, criteria), by the criteria's own functions."""
    states = data.states.restore(np.concatenate([steps.states, steps.next_states[-1:]]))
    actions, rewards = data.actions.restore(steps.actions), steps.rewards / data.reward_scale
    episodes = (Trajectory(observations_of(states[:, i]), actions[:, i], rewards[:, i]) for i in range(states.shape[1]))
    return np.array([[criterion(episode) for criterion in criteria] for episode in episodes]).transpose(2, 0, 1)
