"""Training DEAL from answers alone."""
