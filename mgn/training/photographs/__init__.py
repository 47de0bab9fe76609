"""The photograph parser's recipe."""
