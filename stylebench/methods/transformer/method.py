"""cdt as a method. docs/expressive.md explains its settings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from stylebench.learning.learner import Inputs, Params
from stylebench.methods.learned import Learned, label_fields, some_settings, training
from stylebench.methods.loading import Loaded
from stylebench.methods.settings import BaseSettings, Rate, Steps, Width
from stylebench.methods.training import Training
from stylebench.methods.transformer.learner import WIDENING, Transformer, coming_shares
from stylebench.methods.trial import OfflineTrial


class Settings(BaseSettings):
    width: Width
    layers: int = Field(ge=1, le=12, strict=True)
    heads: Width
    context: int = Field(ge=1, le=200, strict=True)
    past_actions: bool
    lookahead: Steps
    prompt_quantile: float = Field(ge=0, le=1)
    label_size: Width
    windows: Width
    learning_rate: Rate
    policy_steps: Steps

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.heads:
            raise ValueError("`heads` must divide `width`")
        return self


@dataclass(frozen=True, kw_only=True, eq=False)
class TransformerStage(Training):
    gives_policy, policy_kind = True, "transformer"
    prompt_quantile: float

    def inputs(self, data: Loaded) -> Inputs:
        shares = coming_shares(self.labels, data.steps_left, self.learner.labels, self.learner.lookahead)
        return {"labels": self.labels, "shares": shares}

    def result(self, exported: Params, data: Loaded) -> Params:
        """A label is prompted with a share that the data reaches, since some labels never last."""
        whole = data.steps_left + 1 >= min(self.learner.lookahead, data.steps_left.max() + 1)
        own = (shares[whole & (self.labels == label)] for label, shares in enumerate(self.inputs(data)["shares"].T))
        prompted = [np.quantile(shares, self.prompt_quantile) if len(shares) else 1 for shares in own]
        fixed = {"context": np.array([self.learner.context]), "past_actions": np.array([self.learner.past_actions])}
        return exported | data.states.stored() | fixed | {"prompted_shares": np.array(prompted, np.float32)}


class ConditionedTransformer(Learned):
    model = Settings
    presets = "cdt"

    def stage(self, trial: OfflineTrial) -> Training:
        sizes = some_settings(trial, "width", "layers", "heads", "context", "past_actions", "lookahead")
        budget = some_settings(trial, "learning_rate", steps="policy_steps", batch_size="windows")
        learner, prompt = Transformer(**sizes, **budget, **label_fields(trial)), some_settings(trial, "prompt_quantile")
        flops = 6 * learner.batch_size * learner.context * learner.layers * (4 + 2 * WIDENING) * learner.width**2
        return training(TransformerStage, trial, f"{trial.run.algorithm} policy", learner, flops, prompt, **prompt)
