"""Cloning under every label, weighted by how well the step fits it. w = χ(s, a, z)."""

from stylebench.methods.weighted.algorithm import Untempered

algorithm = Untempered(labels="every", needs=["chi"], weight=lambda samples: samples.chi, family="SORL", revision=1)
