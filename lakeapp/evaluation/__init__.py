"""Measure a lake's results against ground truth."""
