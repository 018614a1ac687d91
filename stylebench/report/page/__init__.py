"""The leaderboard as one web page. Every figure is worked out here, and the script only shows and hides."""
