"""Whole experiments and benchmarks, from data to a table."""
