"""MGN as it was published: words mean equal labels, and the matching is only an input to the generator."""
