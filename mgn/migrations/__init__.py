"""Model folders and runs of older formats, and the parts that only they need."""
