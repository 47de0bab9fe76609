"""Models that say whether a caption is true (section 4.1)."""
