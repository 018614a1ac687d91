"""SORL with β = 0: every label, weighted by χ(s, a, z)."""

from stylebench import Algorithm

algorithm = Algorithm(
    labels="every", needs=["chi"], weight=lambda samples: samples.chi, settings={"estimator": "softmax"}
)
