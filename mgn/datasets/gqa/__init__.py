"""The file formats of GQA (Hudson and Manning, 2019) and of related datasets."""
