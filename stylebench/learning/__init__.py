"""The learning core. It needs only JAX, Flax, Optax and numpy, and knows no environment, file or dataset.

Shapes: N samples in the dataset, B in a batch, K labels.
"""
