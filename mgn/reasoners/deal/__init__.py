"""DEAL: a Transformer over words and regions that answers without a program."""
