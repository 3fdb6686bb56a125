"""The figures of the two papers, drawn from the database alone."""
