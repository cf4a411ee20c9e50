"""Measurements of speed and of error rates. Run each from the root of a clone, as `python -m benchmarks.NAME`."""
