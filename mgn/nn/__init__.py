"""Neural components that DEAL and MGN share: concept encoders, DEAL's two losses, and device selection."""
