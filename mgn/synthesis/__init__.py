"""Making scenes, questions and images."""
