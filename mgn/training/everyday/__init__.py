"""The `everyday` model: its labels, its paraphrases and its recipe."""
