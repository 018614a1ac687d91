"""`stylebench bench`: how fast each step of the benchmark runs on this machine."""
