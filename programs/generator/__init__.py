"""The seq2seq program generator: tensors in, ranked programs out."""
