"""SCIQL that seeks the style within the task: w = exp(β·(A_r + sigmoid(A_r)·A_λ))."""

from stylebench import Algorithm

algorithm = Algorithm(
    labels="relabelled",
    needs=["style_advantage", "task_advantage"],
    weight=lambda s: s.exp(s.beta * s.gate(s.task_advantage, s.style_advantage)),
    family="SCIQL",
    revision=1,
)
