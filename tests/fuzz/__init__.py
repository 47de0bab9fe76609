"""Targets that the seeded tests and the fuzzer share. `tests.fuzz.run` says what a target is."""
