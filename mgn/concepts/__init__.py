"""DEAL's encoders of words and regions, and its two losses, which work on any encoder of tokens."""
