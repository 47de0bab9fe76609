"""Questions and captions to graphs."""
