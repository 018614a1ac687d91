"""Stable-Baselines3's SAC with its update replayed as one CUDA graph.

The update is some 300 tiny kernels. Launched one by one from Python, they leave a GPU no faster than a CPU.
"""

from typing import Any

import torch
from stable_baselines3 import SAC
from stable_baselines3.common.utils import polyak_update

WARMUP_UPDATES = 3  # PyTorch needs a few plain ones before it can record


def update(model: Any, batch: Any) -> None:
    """One step of `SAC.train`, without its logging, which would wait for the device."""

    def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()

    actions, log_probs = model.actor.action_log_prob(batch.observations)
    temperature = model.log_ent_coef.detach().exp()
    descend(model.ent_coef_optimizer, -(model.log_ent_coef * (log_probs.detach() + model.target_entropy)).mean())
    with torch.no_grad():
        next_actions, next_log_probs = model.actor.action_log_prob(batch.next_observations)
        next_q = torch.minimum(*model.critic_target(batch.next_observations, next_actions))
        discounts = model.gamma if batch.discounts is None else batch.discounts
        backup = batch.rewards + (1 - batch.dones) * discounts * (next_q - temperature * next_log_probs[:, None])
    first, second = (torch.nn.functional.mse_loss(q, backup) for q in model.critic(batch.observations, batch.actions))
    descend(model.critic.optimizer, (first + second) / 2)
    q = torch.minimum(*model.critic(batch.observations, actions))
    descend(model.actor.optimizer, (temperature * log_probs[:, None] - q).mean())
    polyak_update(model.critic.parameters(), model.critic_target.parameters(), model.tau)


class GraphedSac(SAC):
    _graph: Any = None
    _batch: Any = None  # the tensors that the graph reads

    def train(self, gradient_steps: int, batch_size: int = 256) -> None:
        buffer: Any = self.replay_buffer
        for _ in range(gradient_steps):
            batch = buffer.sample(batch_size)
            if self._graph is None:
                self._record(batch)
            for slot, values in zip(self._batch, batch, strict=True):
                if slot is not None:
                    slot.copy_(values)
            self._graph.replay()

    def _record(self, batch: Any) -> None:
        torch.set_float32_matmul_precision("high")
        optimisers: list[Any] = [self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer]
        for optimiser in optimisers:
            optimiser.param_groups[0]["capturable"] = True
            for state in optimiser.state.values():
                state["step"] = state["step"].to(self.device)
        self._graph, self._batch, stream = torch.cuda.CUDAGraph(), batch, torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARMUP_UPDATES):
                update(self, batch)
        for optimiser in optimisers:
            optimiser.zero_grad()
        with torch.cuda.graph(self._graph, stream=stream):
            update(self, batch)
        torch.cuda.current_stream().wait_stream(stream)
