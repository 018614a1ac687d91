"""Datasets: their cards, the Minari store, and the flat arrays that training reads."""
