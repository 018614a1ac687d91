"""SORL, weighted strongly towards return. w = χ(s, a, z)·exp(3·A_r)."""

from stylebench import Algorithm

algorithm = Algorithm(
    labels="every",
    needs=["chi", "task_advantage"],
    weight=lambda samples: samples.chi * samples.exp(samples.beta * samples.task_advantage),
    family="SORL",
    revision=1,
)
