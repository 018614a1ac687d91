"""sciql-plus that seeks return within the style: w = exp(β·(A_λ + sigmoid(A_λ)·A_r))."""

from stylebench import Algorithm

algorithm = Algorithm(
    labels="relabelled",
    needs=["style_advantage", "task_advantage"],
    weight=lambda s: s.exp(s.beta * s.gate(s.style_advantage, s.task_advantage)),
    family="SCIQL+",
    presets="sciql_plus",
    revision=1,
)
