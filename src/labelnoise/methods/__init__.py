"""One method a file, and the toolkit that they share."""
