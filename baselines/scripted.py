"""A ceiling for Circle2d: a controller that is written for each criterion, and sees the prompt."""

from stylebench.envs import circle2d, circle2d_controllers
from stylebench.harness.algorithm import Reference

algorithm = Reference(
    policy=lambda criterion, space, rng: circle2d_controllers.BY_CRITERION[criterion.name],
    covers=lambda card, criterion: (
        card.environment == circle2d.ENV_ID
        and criterion.name in card.by_name.keys() & circle2d_controllers.BY_CRITERION
    ),
)
