"""A benchmark for text classification with wrong labels."""
