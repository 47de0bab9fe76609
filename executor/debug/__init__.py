"""Debugging tools: why a program failed, its trace, and where two runs diverge."""
