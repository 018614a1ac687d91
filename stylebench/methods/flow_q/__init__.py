"""cfql: Flow Q-Learning (Park, Li and Levine, 2025) on the style reward."""
