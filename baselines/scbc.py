"""Behaviour cloning, conditioned on the label of a later step."""

from stylebench import Algorithm

algorithm = Algorithm(labels="future", revision=1)
