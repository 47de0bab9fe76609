"""Generate synthetic scenes, questions and images."""
