"""Dataset-independent input and output: text, tables, images, atomic writes, journals and model folders."""
