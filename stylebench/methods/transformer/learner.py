"""Training the transformer on windows that stay inside an episode."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict

from stylebench.learning.learner import GradientLearner, Inputs, Loss, Params
from stylebench.learning.networks import init_dense
from stylebench.learning.relabelling import label_codes
from stylebench.learning.sampling import Transitions, below
from stylebench.methods.transformer import network

WIDENING = 2  # of a block's hidden layer
WARMUP_SHARE = 0.05


def coming_shares(labels: np.ndarray, steps_left: np.ndarray, count: int, lookahead: int) -> np.ndarray:
    """(N, K): each label's share of a step and those after it, up to `lookahead` of them or the episode's end."""
    seen = np.cumsum(np.eye(count + 1, count, dtype=np.int32)[np.append(count, labels)], axis=0, dtype=np.int32)
    spans = np.minimum(lookahead, steps_left + 1)
    return np.divide(seen[np.arange(len(labels)) + spans] - seen[:-1], spans[:, None], dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class Transformer(GradientLearner):
    """Inputs: `labels` (N,) and their `coming_shares` as `shares`. A batch holds windows of `context` steps."""

    width: int = 64
    layers: int = 2
    heads: int = 2
    context: int = 20
    lookahead: int = 50
    past_actions: bool = True
    program = property(GradientLearner.with_any_labels)

    def init_params(self, rng: np.random.Generator, data: Transitions) -> Params:
        width, reach = self.width, network.reach_of(self.context, self.layers)
        params: Params = {
            "embeddings": rng.standard_normal((sum(self.factors) or self.labels, self.label_size), np.float32) / 2,
            "input": init_dense(rng, sum(data.sizes) + 1 + 2 * self.label_size, width, 1),
            "output": init_dense(rng, width, data.sizes[1], 0.01),
        }
        for layer in range(self.layers):
            params[f"block{layer}"] = {
                "attention": init_dense(rng, width, 3 * width, 1),
                "nearness": -np.outer(0.5 ** np.arange(self.heads), np.arange(reach)).astype(np.float32),
                "mixed": init_dense(rng, width, width, 0.1),
                "wide": init_dense(rng, width, WIDENING * width, 2**0.5),
                "narrow": init_dense(rng, WIDENING * width, width, 0.5),
            }
        return flatten_dict(params, sep="/")

    def optimiser(self) -> optax.GradientTransformation:
        rate = optax.warmup_cosine_decay_schedule(0, self.learning_rate, int(WARMUP_SHARE * self.steps), self.steps)
        return optax.adam(rate)

    def draw(self, bits: jax.Array, data: Transitions, inputs: Inputs) -> tuple[jax.Array, jax.Array]:
        """The last row of each window, and the label of one of the steps that its share counts."""
        last = below(bits[0], len(data.rewards))
        return last, inputs["labels"][last + below(bits[1], jnp.minimum(self.lookahead, data.steps_left[last] + 1))]

    def predict(self, params: Params, data: Transitions, inputs: Inputs, drawn: Any) -> tuple[jax.Array, ...]:
        """The actions (B, T, A) of each window's steps, the steps' rows, and which are in the episode of the last."""
        (last, label), back = drawn, np.arange(self.context, -1, -1)  # one more, for the first step's last action
        rows = jnp.maximum(last[:, None] - back, 0)
        present = (last[:, None] >= back) & (data.steps_left[rows] == data.steps_left[last, None] + back)
        last_actions = data.actions[rows[:, :-1]] * (present[:, :-1, None] & self.past_actions)
        rows, present = rows[:, 1:], present[:, 1:]
        embedded = jnp.asarray(label_codes(self.factors or (self.labels,)))[label] @ params["embeddings"]
        x = network.tokens(
            params, data.observations[rows], last_actions, inputs["shares"][rows, label[:, None]], embedded
        )
        return network.run(params, x, present)[0], rows, present

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Any) -> Loss:
        actions, rows, present = self.predict(params, data, inputs, drawn)
        loss = ((actions - data.actions[rows]) ** 2).mean(where=present[..., None])
        return loss, {"loss": loss}
