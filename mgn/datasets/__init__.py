"""Readers and writers for the questions, scenes and region features of each dataset."""
