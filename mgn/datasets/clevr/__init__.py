"""The file formats of CLEVR and of the datasets derived from it."""
