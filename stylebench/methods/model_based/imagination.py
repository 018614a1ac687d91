"""What the ways of improving the policy share: imagined episodes that last, and what an imagined step earns."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.critics import DELAY_COST
from stylebench.learning.learner import Inputs, Learner, Metrics, Params
from stylebench.learning.sampling import Transitions
from stylebench.methods.model_based.cloning import Cloning
from stylebench.methods.model_based.dynamics import FARTHEST, Dynamics, Step
from stylebench.methods.model_based.networks import Networks, prompted, view

POLYAK, VALUE_RATE, CLASSIFIER_RATE = 0.1, 2e-3, 1e-3
LAST_RATE = 0.03  # as a share of the first
WORST = -2  # that a step can earn. A value that had no floor would diverge with the first rollout that did.
BEST = 1


class Imagining(NamedTuple):
    params: Params  # of the policy, the value and the classifier
    target: Params  # a slow copy of the value
    optimiser: Any
    states: jax.Array  # where each imagined episode stands
    memories: jax.Array  # the model's, of each
    prompts: jax.Array
    review: Params  # what the host last found: see `review.py`


@dataclass(frozen=True, kw_only=True)
class Imagination(Learner):
    """Inputs: Cloning's; the networks to `start` from; `prompts` (P, L) with their `odds`; the rows that are `resets`;
    the `reward_weight`; and the data's `state_range`, `memory_range`, `action_range` and `reward_range`, each
    (2, ...)."""

    dynamics: Dynamics
    cloning: Cloning
    episodes: int
    learning_rate: float
    discount: float
    action_noise: float
    disagreement_cost: float
    range_cost: float
    renewal: float  # the share of the episodes that each update begins anew
    reset_share: float
    shaping: float
    focus: float  # how much more often a prompt is practised if it always fails in imagination
    asks_criterion: bool
    goal: bool  # whether a termination is a success
    passes: ClassVar[int] = 1  # gradient steps in each update

    @property
    def networks(self) -> Networks:
        return self.cloning.networks

    def optimiser(self) -> optax.GradientTransformation:
        def adam(rate: float) -> optax.GradientTransformation:
            schedule = optax.cosine_decay_schedule(rate, self.passes * self.steps, LAST_RATE)
            return optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule))

        rates = {"policy": self.learning_rate, "value": VALUE_RATE, "classifier": CLASSIFIER_RATE}
        return optax.multi_transform({name: adam(rate) for name, rate in rates.items()}, {name: name for name in rates})

    def init(self, rng: np.random.Generator, data: Transitions, inputs: Inputs) -> Imagining:
        params = inputs["start"]
        optimiser = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(self.optimiser().init, params))
        rows: Any = rng.integers(len(data.rewards), size=self.episodes)
        states, memories = data.observations[rows], self.dynamics.recalled(inputs["model"], data, rows)
        prompts = inputs["prompts"][rng.choice(np.flatnonzero(inputs["odds"]), self.episodes)]
        return Imagining(params, params["value"], optimiser, states, memories, prompts, inputs["review"])

    def export(self, state: Imagining, data: Transitions, inputs: Inputs) -> Params:
        return {"networks": state.params, "review": state.review}

    def earned(self, state: Imagining, step: Step, prompts: jax.Array, inputs: Inputs) -> tuple[jax.Array, jax.Array]:
        """The reward, in units that keep a value near [-1, 1], and the chance of the prompted label."""
        views = view(step, inputs["model"])
        style, chance = self.networks.style(state.params["classifier"], views, prompts, self.shaping)
        low, high = inputs["reward_range"]
        task = (jnp.minimum(step.rewards, high) - low) / (high - low + 1e-6) * self.task_share(chance)
        outside = abs(step.next_states - jnp.clip(step.next_states, *inputs["state_range"])).sum(-1)
        outside += abs(step.memories - jnp.clip(step.memories, *inputs["memory_range"])).sum(-1)
        costs = self.disagreement_cost * step.disagreement + self.range_cost * outside
        weight = inputs["reward_weight"]
        if self.goal:
            costs += DELAY_COST
        return (1 - self.discount) * jnp.maximum((style + weight * task) / (1 + weight) - costs, WORST), chance

    def task_share(self, chance: jax.Array) -> jax.Array | float:
        """How much of a step's reward counts, given the chance that it is in style."""
        return 1

    def odds(self, state: Imagining, inputs: Inputs) -> jax.Array:
        """Of practising each prompt."""
        return inputs["odds"] * (1 + self.focus * (1 - prompted(state.review["alignments"], inputs["prompts"])))

    def reviewed(self, state: Imagining, inputs: Inputs) -> Metrics:
        singles = inputs["odds"][: state.prompts.shape[1]]
        return {"imagined_alignment": 100 * state.review["alignments"] @ singles / singles.sum()}

    def onward(self, step: Step, later: jax.Array) -> jax.Array:
        """What follows a step is worth `later`, unless it terminates. Nothing is worse than a fall, or beats a goal."""
        end = BEST if self.goal else WORST
        return self.discount * ((1 - step.ends) * jnp.clip(later, WORST, BEST) + step.ends * end)

    def label_loss(self, classifier: Params, review: Params, key: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        if not self.asks_criterion:
            return 0
        first, second, third = jax.random.split(key, 3)
        rows = jax.random.randint(first, [self.episodes], 0, len(data.rewards))
        imagined = jax.random.randint(second, [2 * self.episodes], 0, len(review["labels"]))
        views = jnp.concatenate([view(Step.of(data.rows(rows)), inputs["model"]), review["views"][imagined]])
        labels = jnp.concatenate([inputs["labels"][rows], review["labels"][imagined]])
        return self.cloning.label_loss(classifier, views, self.networks.codes(labels), third)

    def renewed(self, state: Imagining, last: Step, key: jax.Array, data: Transitions, inputs: Inputs) -> Imagining:
        """Most episodes go on from where they stand, so that the policy meets its own mistakes."""
        keys, count = jax.random.split(key, 4), [self.episodes]
        renewal, reset, switch = jax.random.uniform(keys[0], [3, *count])
        lost = (last.ends > 0.5) | (abs(last.next_states).max(-1) > FARTHEST - 1)
        new = ((renewal < self.renewal) | lost)[:, None]
        resets = jax.random.choice(keys[1], inputs["resets"], count)
        rows = jnp.where(reset < self.reset_share, resets, jax.random.randint(keys[2], count, 0, len(data.rewards)))
        odds = self.odds(state, inputs)
        prompts = jax.random.choice(keys[3], inputs["prompts"], count, p=odds / odds.sum())
        switched = new | (switch < self.renewal / 3)[:, None]
        return state._replace(
            states=jnp.where(new, data.observations[rows], last.next_states),
            memories=jnp.where(new, self.dynamics.recalled(inputs["model"], data, rows), last.memories),
            prompts=jnp.where(switched, prompts, state.prompts),
        )


@dataclass(frozen=True, kw_only=True)
class OneStep(Imagination):
    """Each update imagines anew, and takes one gradient step."""

    @abstractmethod
    def loss(self, params: Params, state: Imagining, key: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        """Of the policy and the value; and beside it, the last step of each episode and the metrics."""

    def update(self, state: Imagining, key: Any, data: Transitions, inputs: Inputs) -> tuple[Imagining, Metrics]:
        keys = jax.random.split(key, 3)

        def loss(params: Params) -> Any:
            own, rest = self.loss(params, state, keys[0], data, inputs)
            return own + self.label_loss(params["classifier"], state.review, keys[1], data, inputs), rest

        gradients, (last, metrics) = jax.grad(loss, has_aux=True)(state.params)
        updates, optimiser = self.optimiser().update(gradients, state.optimiser)
        params = optax.apply_updates(state.params, updates)
        target = optax.incremental_update(params["value"], state.target, POLYAK)
        renewed = self.renewed(state, last, keys[2], data, inputs)
        metrics |= self.reviewed(state, inputs)
        return renewed._replace(params=params, target=target, optimiser=optimiser), metrics
