"""A user's own training function, in any framework."""
