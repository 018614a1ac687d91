"""cfql as a method. docs/expressive.md explains its settings."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from stylebench.learning.cost import pass_flops
from stylebench.learning.learner import Inputs, Params
from stylebench.methods.flow_q.learners import FlowQ, Teacher
from stylebench.methods.learned import Learned, label_fields, some_settings, training
from stylebench.methods.loading import Loaded
from stylebench.methods.settings import BaseSettings, Layers, Rate, Steps, Width
from stylebench.methods.training import Training
from stylebench.methods.trial import OfflineTrial


class Settings(BaseSettings):
    hidden: Layers
    critic_hidden: Layers
    label_size: Width
    batch_size: Width
    learning_rate: Rate
    flow_rate: Rate
    flow_steps: Steps
    euler_steps: int = Field(ge=1, le=100, strict=True)
    policy_steps: Steps
    discount: float = Field(ge=0, lt=1)
    polyak: float = Field(gt=0, le=1)
    closeness: float = Field(ge=0, le=1e6)


@dataclass(frozen=True, kw_only=True, eq=False)
class FlowQStage(Training):
    gives_policy, policy_kind = True, "flow_q"

    def inputs(self, data: Loaded) -> Inputs:
        actions = data.dataset.actions
        known = np.stack([actions.min(axis=0), actions.max(axis=0)])
        return self.needs["teacher"].folder.arrays() | {"labels": self.labels, "action_range": known}

    def result(self, exported: Params, data: Loaded) -> Params:
        return data.in_own_units(exported)


class ConditionedFlowQ(Learned):
    model = Settings
    presets = "cfql"

    def stage(self, trial: OfflineTrial) -> Training:
        shared = some_settings(trial, "hidden", "batch_size")
        flow = Teacher(**shared, **some_settings(trial, "euler_steps", steps="flow_steps", learning_rate="flow_rate"))
        own = some_settings(trial, "critic_hidden", "learning_rate", "discount", "polyak", "closeness")
        own["goal"] = trial.task.source.goal
        learner = FlowQ(steps=trial.run.settings["policy_steps"], **shared, **own, **label_fields(trial))
        inputs = trial.task.source.observation_size + trial.task.source.action_size
        policy, critic = (flow.batch_size * pass_flops(inputs, *each) for each in (flow.hidden, learner.critic_hidden))
        # It sees no labels, so all criteria share it.
        teacher = training(Training, trial, "flow", flow, 3 * policy, stepwise=True)
        kind, flops = f"{trial.run.algorithm} policy", 4 * policy + 12 * critic
        return training(FlowQStage, trial, kind, learner, flops, stepwise=True, needs={"teacher": teacher})
