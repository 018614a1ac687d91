"""Behaviour cloning. It never sees a label."""

from stylebench import Algorithm

algorithm = Algorithm(labels="none", revision=1)
