"""Parsers that turn questions and captions into graphs."""
