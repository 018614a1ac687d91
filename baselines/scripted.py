"""The ceiling, where an environment has one: a controller that is written for the criterion, and sees the prompt."""

from stylebench.envs.environment import find_environment
from stylebench.methods.reference import Reference

algorithm = Reference(
    policy=lambda cell: find_environment(cell.card.environment).controllers[cell.criterion.name],
    where=lambda card, criterion: (
        criterion.name in card.by_name.keys() & find_environment(card.environment).controllers
    ),
)
