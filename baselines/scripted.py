"""The ceiling, where an environment has one: a controller that is written for the criterion, and sees the prompt."""

from stylebench.envs.environment import find_environment
from stylebench.methods.reference import Reference


def controllers(card):
    """A user's criterion may take a shipped one's name, so only those on the card count."""
    return {name: each for name, each in find_environment(card.environment).controllers.items() if name in card.by_name}


algorithm = Reference(
    policy=lambda trial: controllers(trial.task.card)[trial.task.criterion.name],
    where=lambda card, criterion: criterion.name in controllers(card),
    revision=1,
)
