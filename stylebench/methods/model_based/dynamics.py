"""The learned model: two networks that each predict a step's change of state, its reward and its termination."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stylebench.learning.learner import GradientLearner, Inputs, Metrics, Params
from stylebench.learning.networks import Mlp
from stylebench.learning.sampling import Transitions, below

MEMBERS = 2
FARTHEST = 20  # standard deviations. Far from the data a model can explode, so its states stop here.
HARD_ROWS, NEW_HARD_ROWS = 8192, 4  # how many are remembered, and how many of them each batch replaces


class Step(NamedTuple):
    states: jax.Array
    actions: jax.Array
    rewards: jax.Array
    next_states: jax.Array
    ends: jax.Array | float = 0.0  # the chance of a termination
    disagreement: jax.Array | float = 0.0
    memories: Any = None  # what the model carries on to the next step

    @classmethod
    def of(cls, batch: Transitions) -> "Step":
        return cls(batch.observations, batch.actions, batch.rewards, batch.next_observations)

    def last(self, next_states: jax.Array) -> "Step":
        """Of rollouts (steps, episodes) that led to these states. It ends wherever any step did."""
        return jax.tree.map(lambda rows: rows[-1], self)._replace(next_states=next_states, ends=jnp.max(self.ends, 0))

    def outcome(self, units: Inputs) -> jax.Array:
        """The change of state and the reward, standardised."""
        raw = jnp.concatenate([self.next_states - self.states, self.rewards[..., None]], axis=-1)
        return (raw - units["mean"]) / units["std"]


class Fitting(NamedTuple):
    params: Params
    optimiser: Any
    hard_rows: Any


@dataclass(frozen=True, kw_only=True)
class Dynamics(GradientLearner):
    """Inputs: the `mean` and `std` of outcomes, and the `early` rows of episodes.

    Launches and the rows that it predicts worst are rare, yet a policy depends on them. Each gets a share of a batch.
    """

    early_share: float
    hard_share: float
    # Whether the second network also sees the last step's change. The two then disagree wherever a state hides
    # something, such as a velocity beyond its sensor's limit.
    memory: bool
    learning_rate: float = 3e-3
    decay: bool = True

    def network(self, size: int) -> Mlp:
        return self.mlp(outputs=size + 2, smooth=True)

    def memory_size(self, size: int) -> int:
        return size if self.memory else 0

    def recalled(self, units: Inputs, data: Transitions, rows: Any) -> Any:
        """The standardised change that led to each row's state, or zeros at the start of an episode."""
        size, before = self.memory_size(data.sizes[0]), data.rows(rows - 1)
        changes = (before.next_observations - before.observations - units["mean"][:-1]) / units["std"][:-1]
        return changes[:, :size] * (before.steps_left > 0)[:, None]

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        network = self.network(data.sizes[0])
        widths = sum(data.sizes), sum(data.sizes) + self.memory_size(data.sizes[0])
        return {str(member): network.init_params(rng, width, output_gain=0.1) for member, width in enumerate(widths)}

    def init(self, rng: np.random.Generator, data: Transitions, inputs: Inputs) -> Any:
        params, _, optimiser = super().init(rng, data, inputs)
        return Fitting(params, optimiser, rng.integers(len(data.rewards), size=HARD_ROWS, dtype=np.int32))

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> Any:
        early = inputs["early"][below(bits[1], len(inputs["early"]))]
        is_early = jnp.arange(self.batch_size) >= self.batch_size * (1 - self.early_share)
        return jnp.where(is_early, early, below(bits[0], len(data.rewards))), below(bits[2], HARD_ROWS)

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Any:
        batch = data.rows(drawn)
        outputs = self._outputs(params, batch.observations, self.recalled(inputs, data, drawn), batch.actions)
        # The root keeps contacts, whose errors are large, from drowning all else.
        errors = jnp.sqrt(((outputs[..., :-1] - Step.of(batch).outcome(inputs)) ** 2).mean(-1) + 1e-4).mean(0)
        ends = optax.sigmoid_binary_cross_entropy(outputs[..., -1], batch.terminated).mean(0)
        return (errors + ends).mean(), errors + ends

    def update(self, state: Any, key: Any, data: Transitions, inputs: Inputs) -> tuple[Any, Metrics]:
        (rows, slots), hard = key, int(self.batch_size * self.hard_share)
        rows = rows.at[:hard].set(state.hard_rows[slots[:hard]])
        gradients, errors = jax.grad(self.loss, has_aux=True)(state.params, {}, data, inputs, rows)
        updates, optimiser = self.optimiser().update(gradients, state.optimiser)
        worst = rows[hard:][jax.lax.top_k(errors[hard:], min(NEW_HARD_ROWS, self.batch_size - hard))[1]]
        hard_rows = jax.lax.dynamic_update_slice(state.hard_rows, worst, [slots[-1]])
        return Fitting(optax.apply_updates(state.params, updates), optimiser, hard_rows), {
            "error": errors[hard:].mean()
        }

    def export(self, state: Any, data: Transitions, inputs: Inputs) -> Params:
        return {"members": state.params, "mean": inputs["mean"], "std": inputs["std"]}

    def predict(self, model: Params, states: jax.Array, memories: jax.Array, actions: jax.Array) -> Step:
        """By the members' mean. `model` is what `export` gave, and its `walls`."""
        first, second = self._outputs(model["members"], states, memories, actions)
        mean = (first + second) / 2
        outcome = mean[..., :-1] * model["std"] + model["mean"]
        disagreement = jnp.sqrt(((first - second)[..., :-1] ** 2).mean(-1) + 1e-6)
        next_states = jnp.clip(states + outcome[..., :-1], -FARTHEST, FARTHEST)
        fallen = ((next_states < model["walls"][0]) | (next_states > model["walls"][1])).any(-1)
        ends = jnp.where(fallen, 1, jax.nn.sigmoid(mean[..., -1]))
        memories = jnp.clip(mean[..., : memories.shape[-1]], -FARTHEST, FARTHEST)
        return Step(states, actions, outcome[..., -1], next_states, ends, disagreement, memories)

    def _outputs(self, params: Params, states: jax.Array, memories: jax.Array, actions: jax.Array) -> jax.Array:
        network = self.network(states.shape[-1])
        first = network.run(params["0"], jnp.concatenate([states, actions], axis=-1))
        second = network.run(params["1"], jnp.concatenate([states, memories, actions], axis=-1))
        return jnp.stack([first, second])


def walls(next_states: np.ndarray, fell: np.ndarray) -> np.ndarray:
    """The lowest and highest that each column may go, (2, D). A wall stands where only falls have gone further.

    From a few falls, a network learns those falls alone, and misses the other ways of reaching the same wall."""
    low = next_states[~fell].min(0, initial=np.inf)
    high = next_states[~fell].max(0, initial=-np.inf)
    under, over = (next_states[fell] < low).any(0), (next_states[fell] > high).any(0)
    return np.stack([np.where(under, low, -np.inf), np.where(over, high, np.inf)]).astype(np.float32)
