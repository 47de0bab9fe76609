"""Text and pixels to graphs."""
