"""Training MGN: its data, the three stages of section 4.2.1, and the recipes."""
