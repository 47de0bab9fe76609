"""Graph matching. Nothing here knows about CLEVR."""
