"""What comes through the door, and whether it is what its environment would have given."""

from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.envs.rollout import make_batch
from stylebench.errors import StylebenchError
from stylebench.progress import notice
from stylebench.trajectory import Trajectory

REPLAYED = 50  # steps


@dataclass(frozen=True)
class Recording:
    source: str  # a Minari id, or a file
    trajectories: list[Trajectory]
    spec: EnvSpec  # where policies are scored
    made_in: EnvSpec
    authors: str = ""

    def reference_returns(self, low: float | None, high: float | None) -> tuple[float, float]:
        """The worst and the best episode stand in for those that are missing."""
        returns = [float(trajectory.rewards.sum()) for trajectory in self.trajectories]
        found = min(returns) if low is None else low, max(returns) if high is None else high
        if not (np.isfinite(found).all() and found[0] < found[1]) or np.isclose(*found, rtol=1e-6, atol=0):
            raise StylebenchError(
                f"the reference returns of {self.source} come out as {found[0]:g} and {found[1]:g}, which make no "
                "scale. Give --reference-returns LOW HIGH."
            )
        if None in (low, high):
            short = max(map(len, self.trajectories)) < (self.spec.max_episode_steps or 0)
            cut = short and not any(trajectory.terminated for trajectory in self.trajectories)
            other = self.made_in.kwargs != self.spec.kwargs or self.made_in.id != self.spec.id
            doubt = " They come from shorter episodes than policies will run." if cut else ""
            doubt += " They come from another environment than policies will run in." if other else ""
            notice(
                f"{self.source} lacks reference returns, so its worst and best episodes stand in: {found[0]:g} and "
                f"{found[1]:g}.{doubt} --reference-returns LOW HIGH sets them."
            )
        return found

    def compare_with_environment(self) -> None:
        """Replay some steps, where the environment can begin in a stored state, and say if they go otherwise."""
        rng = np.random.default_rng(0)
        episodes = [self.trajectories[index] for index in rng.integers(len(self.trajectories), size=REPLAYED)]
        steps = [episode.cut(t, t + 1) for episode in episodes for t in [rng.integers(len(episode))]]
        before, after = np.stack([step.observations for step in steps], axis=1).astype(np.float64)
        rewards = np.concatenate([step.rewards for step in steps]).astype(np.float64)
        errors = {"observations": np.inf, "rewards": np.inf}  # if the simulator refuses the states
        with closing(make_batch(self.made_in, range(REPLAYED))) as batch, suppress(StylebenchError):
            if "start" not in batch.abilities:
                return
            batch.start(before)
            earned, *_ = batch.step(np.concatenate([step.actions for step in steps]).astype(np.float32))
            errors["observations"] = _relative(batch.observations - after, after - before)
            errors["rewards"] = _relative(earned - rewards, rewards - rewards.mean())
        for name in [name for name, error in errors.items() if error > 0.3][:1]:
            notice(
                f"Warning: the {name} of {self.source} are not what {self.made_in.id} gives when its steps are "
                "replayed. Labels and scores may mean little. Check the environment, the columns and their scale."
            )


def _relative(errors: np.ndarray, changes: np.ndarray) -> float:
    return float(np.abs(errors).mean() / (np.abs(changes).mean() + 1e-4))
