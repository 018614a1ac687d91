"""The floor: uniformly random actions, whatever the prompt."""

from stylebench.harness.algorithm import Reference

algorithm = Reference(
    policy=lambda criterion, space, rng: (
        lambda states, _: rng.uniform(space.low, space.high, (len(states), *space.shape))
    )
)
