"""Reading people's own wording: which program is meant, and how far to trust it."""
