"""Environments: the interface, a folder for each member, and the one loop that rolls episodes out."""
