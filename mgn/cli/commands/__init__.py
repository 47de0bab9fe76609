"""One module for each command, which it exposes under the name ``command``."""
