"""Proximal policy optimisation (Schulman et al., 2017) in the model. Unlike a gradient, it feels a fall."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from stylebench.learning.learner import Inputs, Metrics, Params
from stylebench.learning.sampling import Transitions, below
from stylebench.methods.model_based.dynamics import Step
from stylebench.methods.model_based.imagination import Imagination, Imagining

EPOCHS, MINIBATCHES = 2, 4
LAMBDA, CLIP = 0.9, 0.2
CLONED_ROWS = 128
HINDSIGHT = 100  # steps


class Samples(NamedTuple):
    states: jax.Array
    prompts: jax.Array
    actions: jax.Array  # as they were drawn, before any clipping
    log_densities: jax.Array
    advantages: jax.Array
    returns: jax.Array
    running: jax.Array  # 0 after an end


@dataclass(frozen=True, kw_only=True)
class Ppo(Imagination):
    horizon: int
    state_noise: float
    action_offset: float
    cloning_weight: float
    passes = EPOCHS * MINIBATCHES

    def update(self, state: Imagining, key: Any, data: Transitions, inputs: Inputs) -> tuple[Imagining, Metrics]:
        keys = jax.random.split(key, 3)
        samples, last, metrics = self._collect(state, keys[0], inputs)

        def improve(learned: Any, drawn: Any) -> Any:
            (params, optimiser), (steps, key) = learned, drawn
            minibatch = jax.tree.map(lambda rows: jnp.concatenate(rows[steps]), samples)
            gradients, value_loss = jax.grad(self._loss, has_aux=True)(params, minibatch, state, key, data, inputs)
            updates, optimiser = self.optimiser().update(gradients, optimiser)
            return (optax.apply_updates(params, updates), optimiser), value_loss

        # Each minibatch takes every few steps of all the episodes.
        steps = jnp.resize(jnp.arange(self.horizon), (-(-self.horizon // MINIBATCHES), MINIBATCHES)).T
        drawn = jnp.tile(steps, (EPOCHS, 1)), jax.random.split(keys[1], self.passes)
        (params, optimiser), value_losses = jax.lax.scan(improve, (state.params, state.optimiser), drawn)
        renewed = self.renewed(state, last, keys[2], data, inputs)
        metrics |= {"value_loss": value_losses.mean()} | self.reviewed(state, inputs)
        return renewed._replace(params=params, optimiser=optimiser), metrics

    def _collect(self, state: Imagining, key: jax.Array, inputs: Inputs) -> tuple[Samples, Step, Metrics]:
        keys, (low, high), networks = jax.random.split(key, 4), inputs["action_range"], self.networks
        # A model's errors last, where noise averages out. So each rollout's motors are all off by their own amounts.
        sizes = jax.random.uniform(keys[0], (self.episodes, 1), maxval=2 * self.action_offset)
        offsets = sizes * jax.random.normal(keys[1], (self.episodes, len(low)))

        def advance(carried: Any, noise: Any) -> Any:
            states, memories = carried
            actions = networks.act(state.params["policy"], states, state.prompts) + self.action_noise * noise[0]
            step = self.dynamics.predict(inputs["model"], states, memories, jnp.clip(actions + offsets, low, high))
            later = step.next_states + self.state_noise * noise[1] * inputs["model"]["std"][:-1]
            return (later, step.memories), (step._replace(actions=jnp.clip(actions, low, high)), actions)

        noise = [
            jax.random.normal(key, (self.horizon, *rows.shape))
            for key, rows in [(keys[2], offsets), (keys[3], state.states)]
        ]
        (states, _), (steps, actions) = jax.lax.scan(advance, (state.states, state.memories), noise)
        prompts = jnp.broadcast_to(state.prompts, (self.horizon, *state.prompts.shape))
        rewards, chances = self.earned(state, steps, prompts, inputs)
        values = networks.value(state.params["value"], steps.states, prompts)

        def back(later: jax.Array, earlier: Any) -> Any:
            reward, step, value = earlier
            worth = reward + self.onward(step, later)
            return LAMBDA * worth + (1 - LAMBDA) * value, worth

        last_values = networks.value(state.params["value"], states, state.prompts)
        returns = jax.lax.scan(back, last_values, (rewards, steps, values), reverse=True)[1]
        running = jnp.pad(jnp.cumprod(steps.ends < 0.5, axis=0)[:-1], [(1, 0), (0, 0)], constant_values=1)
        advantages = running * (returns - values - (returns - values).mean(where=running > 0))
        advantages /= advantages.std() + 1e-8
        samples = Samples(steps.states, prompts, actions, -(noise[0] ** 2).sum(-1) / 2, advantages, returns, running)
        metrics = {
            "chance": chances.mean(where=running > 0),
            "disagreement": steps.disagreement.mean(where=running > 0),
        }
        return samples, steps.last(states), metrics

    def _loss(
        self, params: Params, samples: Samples, state: Imagining, key: jax.Array, data: Transitions, inputs: Inputs
    ) -> tuple[jax.Array, jax.Array]:
        keys = jax.random.split(key)
        means = self.networks.act(params["policy"], samples.states, samples.prompts)
        log_densities = -(((samples.actions - means) / self.action_noise) ** 2).sum(-1) / 2
        ratios = jnp.exp(jnp.minimum(log_densities - samples.log_densities, 3))
        gains = jnp.minimum(ratios * samples.advantages, jnp.clip(ratios, 1 - CLIP, 1 + CLIP) * samples.advantages)
        overshoot = ((means - jnp.clip(means, *inputs["action_range"])) ** 2).mean()
        # The more that reward counts, the more there is to gain from the model's errors.
        weight = self.cloning_weight * (1 + inputs["reward_weight"])
        cloning = weight * self._cloning_loss(params, keys[0], data, inputs)
        values = self.networks.value(params["value"], samples.states, samples.prompts)
        value_loss = (samples.running * (values - samples.returns) ** 2).mean()
        labelling = self.label_loss(params["classifier"], state.review, keys[1], data, inputs)
        return overshoot + cloning - gains.mean() + value_loss + labelling, value_loss

    def _cloning_loss(self, params: Params, key: jax.Array, data: Transitions, inputs: Inputs) -> jax.Array:
        """Half of its rows come before the step whose style is their prompt, or nothing would guide the way there."""
        bits = jax.random.bits(key, (3, CLONED_ROWS))
        rows, prompts = self.cloning.draw(bits, data, inputs)
        back = below(bits[2], HINDSIGHT) * (jnp.arange(CLONED_ROWS) % 2)
        same_episode = (rows >= back) & (data.steps_left[rows - back] == data.steps_left[rows] + back)
        return self.cloning.cloning_loss(params["policy"], data.rows(rows - back * same_episode), prompts)
