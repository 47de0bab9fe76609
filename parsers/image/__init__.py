"""The image parser: pixels in, scenes out."""
