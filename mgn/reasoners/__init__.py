"""Models that answer questions, behind one protocol."""
