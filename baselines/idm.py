"""The Intelligent Driver Model, a scripted driver whose time gap or speed the prompt sets."""

from stylebench.envs.driving import environment
from stylebench.envs.driving.drivers import TIME_GAPS, intelligent_driver
from stylebench.methods.reference import Reference

algorithm = Reference(
    policy=lambda trial: intelligent_driver(trial.task.criterion),
    where=lambda card, criterion: card.environment == environment.id and criterion.name in TIME_GAPS,
    revision=1,
)
