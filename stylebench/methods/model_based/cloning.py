"""The supervised start: the label classifier, and a policy that clones the data under each step's own labels."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params
from stylebench.learning.sampling import Transitions, below
from stylebench.methods.model_based.dynamics import Step
from stylebench.methods.model_based.networks import Networks, view


@dataclass(frozen=True, kw_only=True)
class Cloning(GradientLearner):
    """Inputs: the `model`, `labels` (N, C), and `subsets` (S, L), each of which keeps one or two criteria's labels."""

    networks: Networks
    label_noise: float  # on what the classifier sees. It smooths the gradient, and rewards a margin.
    learning_rate: float = 3e-3
    decay: bool = True

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        return self.networks.init_params(rng, data.sizes[0])

    def keys(self, key: jax.Array, steps: int, data: Transitions, inputs: Inputs) -> Any:
        return jax.random.split(key, steps)

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        """Rows, and prompts that they meet."""
        rows, subsets = below(bits[0], len(data.rewards)), inputs["subsets"][below(bits[1], len(inputs["subsets"]))]
        return rows, self.networks.codes(inputs["labels"][rows]) * subsets

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Loss:
        first, second = jax.random.split(drawn)
        rows, prompts = self.draw(jax.random.bits(first, (2, self.batch_size)), data, inputs)
        batch = data.rows(rows)
        cloning = self.cloning_loss(params["policy"], batch, prompts)
        labelling = self.judging_loss(params["classifier"], view(Step.of(batch), inputs["model"]), rows, inputs, second)
        return cloning + labelling, {"cloning": cloning, "labelling": labelling}

    def judging_loss(self, params: Params, views: jax.Array, rows: jax.Array, inputs: Inputs, key: jax.Array) -> Any:
        return self.label_loss(params, views, self.networks.codes(inputs["labels"][rows]), key)

    def cloning_loss(self, policy: Params, batch: Transitions, prompts: jax.Array) -> jax.Array:
        return ((self.networks.act(policy, batch.observations, prompts) - batch.actions) ** 2).mean()

    def label_loss(self, classifier: Params, views: jax.Array, codes: jax.Array, key: jax.Array) -> jax.Array:
        return -jnp.sum(self.networks.classify(classifier, self.blurred(views, key)) * codes) / codes.sum()

    def blurred(self, views: jax.Array, key: jax.Array) -> jax.Array:
        return views + self.label_noise * jax.random.uniform(key, views.shape, minval=-(3**0.5), maxval=3**0.5)
