"""Running algorithms: the plan, the stage cache, executors, evaluation and result records."""
