"""sciql-plus that seeks the style within the task: w = exp(β·(A_r + sigmoid(A_r)·A_λ)), and no Q gradient."""

from stylebench.methods.weighted.algorithm import Plus

algorithm = Plus(
    labels="relabelled",
    needs=["style_advantage", "task_advantage"],
    weight=lambda s: s.exp(s.beta * s.gate(s.task_advantage, s.style_advantage)),
    settings={"q_gradient": 0, "task_weight": 1},
    family="SCIQL+",
)
