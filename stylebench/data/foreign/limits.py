"""How much data stylebench takes."""

from stylebench.errors import StylebenchError

MAX_STEPS = 10_000_000
MAX_STORED_EPISODES = 100_000  # HDF5 takes about 10 ms for each
MAX_VALUES = 1_000_000_000  # numbers, over all arrays


def check_size(source: str, steps: int = 0, episodes: int = 0, values: int = 0) -> None:
    sizes = (steps, MAX_STEPS, "steps"), (episodes, MAX_STORED_EPISODES, "episodes"), (values, MAX_VALUES, "values")
    for size, limit, unit in sizes:
        if size > limit:
            raise StylebenchError(f"{source} has {size:,} {unit}, and the limit is {limit:,}. Give a part of it.")
