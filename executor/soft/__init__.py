"""The soft executor: programs on probabilities, in batches and with gradients."""
