"""The batch engine: compiled loops for the operations that have a kernel."""
