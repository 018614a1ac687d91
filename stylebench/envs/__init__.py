"""Environments, and the one loop that rolls many episodes out at once."""
