"""cflow: label-conditioned behaviour cloning by flow matching."""
