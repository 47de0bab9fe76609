"""Perception: turning pictures into scenes or region features for a reasoner."""
