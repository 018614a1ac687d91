"""The state-only track: learning a style online, from demonstrations that hold no actions and no rewards."""
