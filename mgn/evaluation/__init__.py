"""Predicting over files, and scoring the predictions."""
