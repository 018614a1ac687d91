"""Weighted regression that also climbs a frozen style critic: a behaviour-regularised Q gradient."""

from dataclasses import dataclass

import jax.numpy as jnp

from stylebench.learning.critics import StyleCritic
from stylebench.learning.learner import Inputs, Learner, Loss, Params
from stylebench.learning.regression import Drawn, Regression
from stylebench.learning.sampling import Transitions


@dataclass(frozen=True, kw_only=True)
class GuidedRegression(Regression):
    """Minimises E[w · (‖π(s, z) - a‖² - gain(z) · min Q(s, π(s, z), z))].

    More inputs: `critic`, the parameters of its Q pair; `gains` (K,); and `action_range` (2, A), beyond which the
    critic has seen nothing and is not asked.
    """

    critic: StyleCritic
    program = Learner.program

    def loss(self, params: Params, target: Params, data: Transitions, inputs: Inputs, drawn: Drawn) -> Loss:
        rows, label, weights = drawn
        batch = data.rows(rows)
        actions = self.network(data).run(params["mean"], batch.observations, label)
        distances = ((actions - batch.actions) ** 2).sum(-1)
        proposed = batch._replace(actions=jnp.clip(actions, *inputs["action_range"]))
        q = jnp.minimum(*self.critic.q_pair(inputs["critic"], proposed, label))
        loss = (weights * (distances - inputs["gains"][label] * q)).mean()
        return loss, {"distance": (weights * distances).mean(), "q": q.mean()}
