"""The training engine that all models share: the loop, checkpoints, schedules and processes."""
