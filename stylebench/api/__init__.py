"""The public functions: a request becomes stages, and their outcomes become records."""
