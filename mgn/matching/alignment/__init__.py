"""Matching two graphs without training."""
