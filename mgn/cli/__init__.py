"""The command line. It parses options and prints; the work is done by the layers below."""
