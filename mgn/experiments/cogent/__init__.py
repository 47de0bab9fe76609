"""CLEVR-CoGenT: train on palette A, and test on A and B."""
