"""Making datasets: recipes, the circle agent, the HalfCheetah archetypes, and labelled copies."""
