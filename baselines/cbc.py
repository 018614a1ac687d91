"""Behaviour cloning, conditioned on each sample's own label."""

from stylebench import Algorithm

algorithm = Algorithm(labels="current", revision=1)
