"""What the stages of scmb-ranges give their learners: the signals' values and drawn ranges, and never a bin."""

from dataclasses import dataclass

import numpy as np

from stylebench.engine.cache import Arrays
from stylebench.errors import StylebenchError
from stylebench.learning.learner import Inputs
from stylebench.learning.loop import State
from stylebench.methods.loading import Loaded
from stylebench.methods.model_based.stages import AscentStage, CloningStage
from stylebench.methods.policy import Policy, make_policy
from stylebench.methods.ranges import NARROW, OPEN, REACH, Signal, label_prompts, signal_hash

PRACTISED, CLONED = 2**14, 2**18  # how many prompts are drawn
RARE = 0.01  # of the data, at each end of a signal
SIGNALS_AT_ONCE = 0.3, 0.35, 0.35  # the shares of prompts that ask for one, two and three
NARROWEST, WIDEST = 2 * NARROW, 2.2  # of the ranges, when scaled
OPEN_SHARE = 0.4


@dataclass(frozen=True, kw_only=True, eq=False)
class RangeCloningStage(CloningStage):
    """Its `criteria` are without their bins."""

    def judged(self, data: Loaded) -> Inputs:
        values = self._values(data)
        signals = self.signals(np.quantile(values, [RARE, 1 - RARE], axis=0))
        scaled = np.stack([signal.scaled(column) for signal, column in zip(signals, values.T, strict=True)], axis=1)
        rng = np.random.default_rng([self.trial.run.seed, 3])
        rows = rng.integers(len(values), size=CLONED, dtype=np.int32)
        cloned = {"cloned_rows": rows, "cloned_prompts": ranges_about(scaled[rows], rng)}
        limits = np.array([[signal.low, signal.high] for signal in signals], np.float32).T
        return cloned | {"signals": scaled.astype(np.float32), "signal_limits": limits}

    def signals(self, limits: np.ndarray) -> tuple[Signal, ...]:
        """From their lowest and highest values, (2, S)."""
        signals = []
        for criterion, (low, high) in zip(self.criteria, limits.T.astype(np.float32), strict=True):
            if low == high:
                raise StylebenchError(f"the signal of {criterion.name} is nearly always {low:g}, so it has no ranges.")
            signals.append(Signal(name=criterion.name, meaning_hash=signal_hash(criterion), low=low, high=high))
        return tuple(signals)

    def _values(self, data: Loaded) -> np.ndarray:
        episodes = list(data.dataset.episodes())
        return np.stack([np.concatenate(list(map(each.values, episodes))) for each in self.criteria], axis=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class RangeAscentStage(RangeCloningStage, AscentStage):
    unseen_share: float  # of the prompts, whose values no step of the data need have together
    revised_every = 0

    def practice(self, data: Loaded, inputs: Inputs) -> Inputs:
        rng = np.random.default_rng([self.trial.run.seed, 4])
        centres = rng.choice(inputs["signals"], PRACTISED)
        unseen = rng.random(PRACTISED) < self.unseen_share
        centres[unseen] = rng.uniform(-REACH, REACH, centres[unseen].shape)
        odds = np.full(PRACTISED, 1 / PRACTISED, np.float32)
        review = {"signal_limits": inputs["signal_limits"]}  # which its result then holds
        return {"prompts": ranges_about(centres, rng), "odds": odds, "review": review}

    def revise(self, state: State, data: Loaded, inputs: Inputs) -> State:
        return state

    def policy(self, result: Arrays) -> Policy:
        signals = self.signals(result["review/signal_limits"])
        embeddings = label_prompts(signals, self.trial.task.criterion)
        return make_policy(self.trial, self.layers(result) | {"embeddings": embeddings}, signals=signals)


def ranges_about(centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Prompts (P, 3 S) for a few of the signals each, whose ranges hold these scaled values (P, S)."""
    counts = 1 + rng.choice(len(SIGNALS_AT_ONCE), len(centres), p=SIGNALS_AT_ONCE)
    asked = rng.random(centres.shape).argsort(axis=1) < counts[:, None]
    centres = centres.clip(-REACH, REACH)
    widths = np.exp(rng.uniform(np.log(NARROWEST), np.log(WIDEST), centres.shape))
    low = centres - widths * rng.random(centres.shape)
    high = low + widths
    is_open = rng.random(centres.shape) < OPEN_SHARE
    low, high = np.where(is_open & (low + high < 0), -OPEN, low), np.where(is_open & (low + high >= 0), OPEN, high)
    prompts = np.stack([np.ones_like(low), low, high], axis=-1).clip(-OPEN, OPEN) * asked[..., None]
    return prompts.reshape(len(prompts), -1).astype(np.float32)
