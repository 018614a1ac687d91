"""scmb, prompted with ranges of the signals: it answers any bins of those, with no further training."""

from stylebench.methods.model_based.range_method import Ranges

algorithm = Ranges(revision=1)
