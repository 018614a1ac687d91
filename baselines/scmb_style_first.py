"""scmb, trained on with some weight on the reward."""

from stylebench.methods.model_based.method import ModelBased

algorithm = ModelBased(rounds=2, revision=1)
