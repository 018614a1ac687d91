"""Users' Python: finding it, noticing when it changes, and sending it to another process."""
