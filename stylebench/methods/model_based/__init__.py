"""scmb: a policy that is trained through a learned model of the dynamics. docs/scmb.md describes it."""
