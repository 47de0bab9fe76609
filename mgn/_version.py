"""The version, in a module that imports nothing, so that any layer can read it."""

__version__ = "0.2.0"
