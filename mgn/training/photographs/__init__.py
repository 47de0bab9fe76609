"""Training the photograph parser."""
