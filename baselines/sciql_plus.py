"""SCIQL with a head for each label, normalised advantages, features and a Q gradient: w = exp(β·A_λ)."""

from stylebench import Algorithm

algorithm = Algorithm(
    labels="relabelled",
    needs=["style_advantage"],
    weight=lambda samples: samples.exp(samples.beta * samples.style_advantage),
    family="SCIQL+",
    presets="sciql_plus",
    revision=1,
)
