"""What comes through the door, and whether it is what its environment would have given."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np
from gymnasium.envs.registration import EnvSpec

from stylebench.data.foreign.rules import check_episodes
from stylebench.envs.environment import find_environment
from stylebench.envs.horizon import episode_steps
from stylebench.envs.rollout import actions_of, make_batch
from stylebench.errors import StylebenchError
from stylebench.progress import notice
from stylebench.trajectory import Trajectory

REPLAYED = 50  # steps
# Gymnasium's bodies that terminate only when they are no longer healthy.
HEALTH_RULES = re.compile(r"gymnasium\.envs\.mujoco\.(ant|hopper|humanoid|walker2d|inverted_(double_)?pendulum)_v\d+")


@dataclass(frozen=True)
class Recording:
    source: str  # a Minari id, or a file
    trajectories: list[Trajectory]
    spec: EnvSpec  # where policies are scored
    made_in: EnvSpec
    authors: str = ""

    def checked(self, meaning: str | None, keep_jumps: bool) -> tuple["Recording", str | None]:
        """Once it meets the rules, with what its terminations mean. `meaning` is what the user says of that."""
        check_episodes(self.source, self.trajectories, self.made_in, keep_jumps)
        meaning = meaning or _declared_meaning(self.spec) or self._evident_meaning()
        if meaning == "either":
            notice(f"{self.source}: {sum(each.succeeded for each in self.trajectories):,} episodes succeed.")
        if meaning == "timeout":
            return replace(self, trajectories=[replace(each, terminated=False) for each in self.trajectories]), meaning
        return self, meaning

    def _evident_meaning(self) -> str | None:
        ended = [len(each) for each in self.trajectories if each.terminated]
        if not ended:
            return None
        if len(ended) == len(self.trajectories) > 1 and min(ended) == episode_steps(self.spec):
            notice(f"{self.source}: every episode terminates at step {ended[0]:,}, so that end counts as a timeout.")
            return "timeout"
        raise StylebenchError(
            f"{len(ended):,} of the {len(self.trajectories):,} episodes of {self.source} terminate, and "
            f"{self.spec.id} does not say what that means. Give --terminations failure if it is a fall, "
            "--terminations success if it is a goal, or --terminations timeout if it is neither."
        )

    def reference_returns(self, low: float | None, high: float | None) -> tuple[float, float]:
        """The worst and the best whole episode stand in for those that are missing."""
        horizon, longest = episode_steps(self.spec), max(map(len, self.trajectories))
        returns = [float(trajectory.rewards.sum()) for trajectory in self._whole_episodes(horizon, longest)]
        found = min(returns) if low is None else low, max(returns) if high is None else high
        if not (np.isfinite(found).all() and found[0] < found[1]) or np.isclose(*found, rtol=1e-6, atol=0):
            raise StylebenchError(
                f"the reference returns of {self.source} come out as {found[0]:g} and {found[1]:g}, which make no "
                "scale. Give --reference-returns LOW HIGH."
            )
        if None in (low, high):
            cut = longest < horizon - 1 and not any(trajectory.terminated for trajectory in self.trajectories)
            other = self.made_in.kwargs != self.spec.kwargs or self.made_in.id != self.spec.id
            doubt = " They come from shorter episodes than policies will run." if cut else ""
            doubt += " They come from another environment than policies will run in." if other else ""
            notice(
                f"{self.source} lacks reference returns, so its worst and best episodes stand in: {found[0]:g} and "
                f"{found[1]:g}.{doubt} --reference-returns LOW HIGH sets them."
            )
        return found

    def _whole_episodes(self, horizon: int, longest: int) -> list[Trajectory]:
        """A flat file's last row may only have given the final observation, so one step may be missing."""
        if longest >= horizon - 1:
            return [each for each in self.trajectories if each.terminated or len(each) >= horizon - 1]
        *others, last = self.trajectories  # all were cut earlier, so only the last can be unfinished
        return self.trajectories if last.terminated or len(last) >= longest - 1 else others

    def compare_with_environment(self) -> None:
        """Replay some steps, where the environment can begin in a stored state, and say if they go otherwise."""
        rng = np.random.default_rng(0)
        episodes = [self.trajectories[index] for index in rng.integers(len(self.trajectories), size=REPLAYED)]
        steps = [episode.cut(t, t + 1) for episode in episodes for t in [rng.integers(len(episode))]]
        before, after = np.stack([step.observations for step in steps], axis=1).astype(np.float64)
        rewards = np.concatenate([step.rewards for step in steps]).astype(np.float64)
        errors = {"observations": np.inf, "rewards": np.inf}  # if the simulator refuses the states
        ended: np.ndarray | bool = False
        with closing(make_batch(self.made_in, range(REPLAYED))) as batch, suppress(StylebenchError):
            if "start" not in batch.abilities:
                notice(
                    f"{self.made_in.id} cannot begin in a stored state, so no step was replayed, and it is not checked "
                    f"that the columns and the rewards of {self.source} are that environment's."
                )
                return
            batch.start(before)
            actions = np.concatenate([step.actions for step in steps])
            earned, ended, _ = batch.step(actions_of(self.made_in).taken(actions))
            errors["observations"] = _relative(batch.observations - after, after - before)
            errors["rewards"] = _relative(earned - rewards, rewards - rewards.mean())
        wrong = [name for name, error in errors.items() if error > 0.3]
        if not wrong and np.sum(ended & ~np.array([step.terminated for step in steps])) > REPLAYED / 10:
            raise StylebenchError(
                f"{self.source} goes on where {self.made_in.id} terminates when its steps are replayed. End each "
                "episode there, or give an --env that does not terminate."
            )
        if wrong:
            notice(
                f"Warning: the {wrong[0]} of {self.source} are not what {self.made_in.id} gives when its steps are "
                "replayed. Labels and scores may mean little. Check the environment, the columns and their scale."
            )


def _declared_meaning(spec: EnvSpec) -> str | None:
    """A wrapper from elsewhere may end an episode for a reason of its own."""
    member = find_environment(spec)
    module = str(spec.entry_point).partition(":")[0]
    wrapped = any(not each.entry_point.startswith(("gymnasium.", "stylebench.")) for each in spec.additional_wrappers)
    return member.terminations or ("failure" if HEALTH_RULES.fullmatch(module) and not wrapped else None)


def _relative(errors: np.ndarray, changes: np.ndarray) -> float:
    return float(np.abs(errors).mean() / (np.abs(changes).mean() + 1e-4))
