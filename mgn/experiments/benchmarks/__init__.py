"""One module for each benchmark of ``mgn bench``, with ``rows(data, quick) -> Iterator[Timing]``."""
