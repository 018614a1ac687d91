"""Conditioned cloning, weighted by pointwise mutual information: w = exp T(s, a, z)."""

from stylebench import Algorithm

algorithm = Algorithm(labels="current", needs=["density_ratio"], weight=lambda samples: samples.density_ratio)
