"""The benchmarks of ``mgn bench``. Each module defines ``rows(data, quick) -> Iterator[Timing]``."""
