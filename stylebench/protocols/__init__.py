"""How a policy is prompted, disturbed and scored."""
