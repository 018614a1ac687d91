"""Conditioned cloning, weighted by pointwise mutual information: w = exp T(s, a, z)."""

from stylebench.methods.weighted.algorithm import Untempered

algorithm = Untempered(
    labels="current", needs=["density_ratio"], weight=lambda samples: samples.density_ratio, revision=1
)
