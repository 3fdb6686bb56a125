"""Statistics, tables, figures and the leaderboard, made from the database alone."""
