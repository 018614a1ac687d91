"""cflow as a method. docs/expressive.md explains its settings."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from stylebench.learning.cost import pass_flops
from stylebench.learning.flows import Flow
from stylebench.learning.learner import Inputs, Params
from stylebench.methods.learned import Learned, label_fields, some_settings, training
from stylebench.methods.loading import Loaded
from stylebench.methods.settings import BaseSettings, Layers, Rate, Steps, Width
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial


class Settings(BaseSettings):
    hidden: Layers
    label_size: Width
    batch_size: Width
    learning_rate: Rate
    flow_steps: Steps
    euler_steps: int = Field(ge=1, le=100, strict=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class FlowStage(Training):
    gives_policy, policy_kind = True, "flow"

    def inputs(self, data: Loaded) -> Inputs:
        return {"labels": self.labels}

    def result(self, exported: Params, data: Loaded) -> Params:
        return data.in_own_units(exported) | {"euler_steps": np.array([self.learner.euler_steps])}


class ConditionedFlow(Learned):
    model = Settings
    presets = "cflow"

    def stage(self, trial: OfflineTrial) -> Training:
        fields = some_settings(trial, "hidden", "batch_size", "learning_rate", "euler_steps", steps="flow_steps")
        flow = Flow(**fields, **label_fields(trial))
        inputs = trial.task.source.observation_size + trial.task.source.action_size
        flops = 3 * flow.batch_size * pass_flops(inputs, *flow.hidden)
        return training(FlowStage, trial, f"{trial.run.algorithm} policy", flow, flops, stepwise=True)
