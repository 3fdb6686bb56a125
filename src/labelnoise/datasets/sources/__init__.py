"""The built-in datasets: one module for each family, with its files, terms and reader."""
