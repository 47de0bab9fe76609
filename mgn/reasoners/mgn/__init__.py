"""The Multimodal Graph Network (Saqur and Narasimhan, 2020)."""
