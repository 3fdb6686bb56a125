"""The catalogue of datasets, and the downloads, readers and splits behind it."""
