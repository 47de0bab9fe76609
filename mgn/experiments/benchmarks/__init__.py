"""One module for each part that `mgn bench` measures, with ``rows(data, quick) -> Iterator[Row]``."""
