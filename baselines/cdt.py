"""A Decision Transformer, prompted with a label and with a high share of the coming steps that have it."""

from stylebench.methods.transformer.method import ConditionedTransformer

algorithm = ConditionedTransformer(revision=1)
