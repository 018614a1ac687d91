"""Style-conditioned and model-based: one policy for every criterion, trained through learned dynamics."""

from stylebench.methods.model_based.method import ModelBased

algorithm = ModelBased(revision=1)
