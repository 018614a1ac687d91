"""Weighted regression: the paper's ten algorithms, sciql-plus, and users' own weights."""
