"""Pictures to scenes or regions, before any reasoner."""
