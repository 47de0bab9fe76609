"""Whether a caption is true: by its program, by the paper's classifier, or by its baselines (section 4.1)."""
