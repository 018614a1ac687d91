"""Labelling functions: a trajectory in, one label per transition out."""
