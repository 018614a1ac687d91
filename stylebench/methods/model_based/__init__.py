"""scmb: one policy for all of a dataset's criteria, trained through a learned model of its dynamics."""
