"""The policy, the value and the label classifier. A prompt is a row of ones and zeros over all criteria's labels."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from stylebench.learning.learner import Params
from stylebench.learning.networks import Mlp
from stylebench.methods.model_based.dynamics import Step

Style = tuple[jax.Array, jax.Array]  # what a step earns for it, and the chance that it is the prompted one


@dataclass(frozen=True)
class Networks:
    counts: tuple[int, ...]  # of each criterion's labels
    action_size: int
    policy_hidden: tuple[int, ...]
    value_hidden: tuple[int, ...]
    classifier_hidden: tuple[int, ...]

    @property
    def _policy(self) -> Mlp:
        return Mlp(self.policy_hidden, self.action_size)

    @property
    def _value(self) -> Mlp:
        return Mlp(self.value_hidden, sum(self.counts))

    @property
    def _classifier(self) -> Mlp:
        return Mlp(self.classifier_hidden, sum(self.counts), smooth=True)

    def init_params(self, rng: np.random.Generator, size: int) -> Params:
        return {
            "policy": self._policy.init_params(rng, size + sum(self.counts), output_gain=0.01),
            "value": self._value.init_params(rng, size + sum(self.counts), output_gain=0.01),
            "classifier": self._classifier.init_params(rng, view_size(size, self.action_size)),
        }

    def act(self, params: Params, states: jax.Array, prompts: jax.Array) -> jax.Array:
        """Not yet clipped."""
        return self._policy.run(params, jnp.concatenate([states, prompts], axis=-1))

    def value(self, params: Params, states: jax.Array, prompts: jax.Array) -> jax.Array:
        return prompted(self._value.run(params, jnp.concatenate([states, prompts], axis=-1)), prompts)

    def classify(self, params: Params, views: jax.Array) -> jax.Array:
        """The log-probability of every label, within its criterion."""
        logits = self._classifier.run(params, views)
        return jnp.concatenate(
            [jax.nn.log_softmax(part) for part in jnp.split(logits, np.cumsum(self.counts)[:-1], axis=-1)], axis=-1
        )

    def style(self, params: Params, views: jax.Array, prompts: jax.Array, shaping: float) -> Style:
        log_chances = self.classify(params, views)
        chance = prompted(jnp.exp(log_chances), prompts)
        # The logarithm keeps a gradient where the chance is near 0.
        return chance - shaping * prompted(jnp.log1p(-log_chances), prompts), chance

    def codes(self, labels: jax.Array) -> jax.Array:
        """From each criterion's label (..., C) to a prompt that asks for them all."""
        return jnp.concatenate([jax.nn.one_hot(labels[..., i], n) for i, n in enumerate(self.counts)], axis=-1)


def view(step: Step, model: Params) -> jax.Array:
    """What the classifier sees of a step."""
    return jnp.concatenate([step.states, step.actions, step.next_states, step.outcome(model)], axis=-1)


def view_size(state_size: int, action_size: int) -> int:
    return 3 * state_size + action_size + 1


def prompted(columns: jax.Array, prompts: jax.Array) -> jax.Array:
    """The mean over the labels that a prompt asks for."""
    return (columns * prompts).sum(-1) / prompts.sum(-1)
