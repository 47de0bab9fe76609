"""Training the models that judge captions."""
