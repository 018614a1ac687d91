"""Running a graph of stages: the cache, batches, local workers and Slurm. It knows nothing of RL."""
