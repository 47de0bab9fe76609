"""What DEAL and MGN share: the concept encoders, the two losses on any encoder of tokens, and devices."""
