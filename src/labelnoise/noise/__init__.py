"""Ways to make training labels wrong."""
