"""SCIQL with a head for each label, normalised advantages, features and a Q gradient: w = exp(β·A_λ)."""

from stylebench import Algorithm
from stylebench.harness.settings import read_changes

algorithm = Algorithm(
    labels="relabelled",
    needs=["style_advantage"],
    weight=lambda samples: samples.exp(samples.beta * samples.style_advantage),
    settings=read_changes("sciql_plus"),
)
