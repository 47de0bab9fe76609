"""A photograph as an open scene: a detector from the hub, and a small network that weighs its scores."""
