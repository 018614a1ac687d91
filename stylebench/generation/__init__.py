"""Making datasets: recipes, the bodies' archetypes, and labelled copies."""
