"""From a user's own labelled file to its suspect labels and a model."""
