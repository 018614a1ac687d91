"""Methods: the interface, what its members share, and a folder for each."""
