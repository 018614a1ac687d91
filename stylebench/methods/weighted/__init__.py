"""Weighted regression: the paper's ten columns, sciql-plus, and users' own weights."""
