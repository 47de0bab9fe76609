"""A ray tracer for CLEVR scenes that needs no Blender."""
