"""Training the image parser."""
