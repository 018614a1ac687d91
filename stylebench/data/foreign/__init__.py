"""The one door for data that others made. It leaves in our form, or is refused by name."""
