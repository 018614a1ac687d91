"""scmb-style-first, trained on with most of the weight on the reward."""

from stylebench.methods.model_based.method import ModelBased

algorithm = ModelBased(rounds=3, revision=1)
