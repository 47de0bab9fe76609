"""Bytes, tables, images, atomic outputs, journals and model folders. Nothing here knows a data set."""
