"""Sharing long work between processes or machines, through joblib."""
