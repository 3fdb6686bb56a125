"""The harness: settings, planning a grid, one run, executors and the command line."""
