"""What a program means: scenes, the reference interpreter, traces and the batch engine."""
