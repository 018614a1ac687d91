"""The paper's method: cloning, weighted towards actions that lead to the style. w = exp(β·A_λ)."""

from stylebench import Algorithm

algorithm = Algorithm(
    labels="relabelled",
    needs=["style_advantage"],
    weight=lambda samples: samples.exp(samples.beta * samples.style_advantage),
    family="SCIQL",
    revision=1,
)
