"""SORL with β = 0: every label, weighted by χ(s, a, z)."""

from stylebench.methods.weighted.algorithm import Untempered

algorithm = Untempered(labels="every", needs=["chi"], weight=lambda samples: samples.chi, family="SORL", revision=1)
