"""The files of CLEVR and its relatives."""
