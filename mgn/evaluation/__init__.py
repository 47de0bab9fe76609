"""Run models over question files, and score their predictions."""
