"""What every model's training runs on: the loop, checkpoints, schedules and processes."""
