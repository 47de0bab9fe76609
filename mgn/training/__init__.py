"""Training: the engine, and each model's recipe."""
